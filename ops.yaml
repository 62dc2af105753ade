# The registry's root. docs/registry.md describes the language.
version: 1
name: opwright
pytorch: 2.16.0

# A folder for each domain. A family's Rust is in the file of the same name beside it.
families:
  - ops/pointwise/*.yaml   # arithmetic, comparisons, special functions
  - ops/reduction/*.yaml   # sums, extremes, scans, sorts, histograms
  - ops/view/*.yaml        # reshapes, permutations, slices
  - ops/rearrange/*.yaml   # cat, repeat, flip, tril, diag
  - ops/indexing/*.yaml    # index, gather, scatter, nonzero
  - ops/factory/*.yaml     # new tensors, copies, conversions
  - ops/random/*.yaml      # distributions, stateless keys, Sobol
  - ops/scalar/*.yaml      # item, sizes, assertions
  - ops/nn/*.yaml          # convolutions, pools, norms, attention, RNNs, embeddings
  - ops/loss/*.yaml        # cross entropy, MSE, margins, CTC
  - ops/linalg/*.yaml      # products, norms, factorizations
  - ops/fft/*.yaml         # Fourier transforms, signal windows
  - ops/optimizer/*.yaml   # fused steps, foreach, the gradient scaler
  - ops/quantization/*.yaml  # fake quantization, observers, PT2E, weights of four bits

# Arguments that no entry needs to read: there is one device, with one random stream, and every
# tensor that reaches an entry is strided.
ignore: [device, layout, pin_memory, non_blocking, generator]

# Ops that have no entry, and yet run on the device under Python with no fallback. An archive cannot call them.
python:
  - reason: &records It is about storages, streams or autograd's records, which PyTorch and the bridge keep.
    ops: [
      _add_batch_dim, _backward, _debug_has_internal_overlap, _is_zerotensor, _remove_batch_dim, _unpack_dual,
      _version, data, is_inference, is_leaf, output_nr, requires_grad_, retain_grad, retains_grad,
      set_.source_Tensor_storage_offset, set_data]
  - reason: *records
    bridge: bookkeeping
    ops: [
      _has_same_storage_numel, _make_dual, _new_zeros_with_same_feature_meta, is_pinned, is_set_to,
      set, set.source_Storage, set.source_Storage_storage_offset, set.source_Tensor, set_.source_Storage,
      set_.source_Tensor, shallow_copy_data_]
  - {reason: *records, bridge: set_empty, ops: [set_]}
  - {reason: *records, bridge: set_storage, ops: [set_.source_Storage_storage_offset]}
  - {reason: *records, bridge: record_stream, ops: [record_stream]}
  - {reason: *records, bridge: shallow_copy, ops: [_has_compatible_shallow_copy_type]}
  - reason: It takes no tensor, so PyTorch carries it out.
    ops: [_print]
  - reason: PyTorch answers it from metadata.
    ops: [
      can_cast, dim, get_device, is_complex, is_conj, "is_contiguous*", is_distributed, is_floating_point,
      is_neg, is_signed, is_vulkan_available, numel, promote_types, "result_type.*", size.int, storage_offset,
      stride.int]
  - reason: PyTorch expands it into ops that have entries.
    ops: [
      "_autocast_to_*", "_batch_norm_impl_index*", "_cast_*", _choose_qparams_per_tensor,
      _convolution.deprecated, _convolution_double_backward, _convolution_mode, _dim_arange, _fused_rms_norm,
      _pack_padded_sequence_backward, _pad_enum, _pad_packed_sequence, _scaled_dot_product_attention_math,
      "_thnn_differentiable_*", _thnn_fused_lstm_cell_backward, _to_cpu, _weight_norm_differentiable_backward,
      affine_grid_generator_backward, conv_tbc_backward, cummaxmin_backward, cumprod_backward,
      embedding_backward, "fake_quantize_*_cachemask_backward", flatten_dense_tensors, gather_backward,
      gru.data, index_select_backward, infinitely_differentiable_gelu_backward, inner.out, lstm.data,
      masked_select_backward, matrix_exp_backward, nanquantile.out, norm_except_dim, quantile.out,
      rnn_relu.data, rnn_tanh.data, svd.U, to_dense_backward, trace_backward, unflatten_dense_tensors,
      value_selecting_reduction_backward]
  - reason: &sparse It is about sparse COO tensors, whose indices and values are tensors on the device.
    ops: [
      _coalesced_, "_dim[IV]", _embedding_bag_sparse_backward, _gather_sparse_backward, _indices, _nnz,
      _sparse_coo_tensor_unsafe, _sparse_coo_tensor_with_dims, _sparse_coo_tensor_with_dims_and_tensors,
      _sparse_sum, _to_dense, _validate_sparse_coo_tensor_args, _values, coalesce, copy_sparse_to_sparse_,
      indices, is_coalesced, resize_as_sparse_, "sparse_coo_tensor.indices*", sparse_coo_tensor.size,
      sparse_mask, sparse_resize_, sparse_resize_and_clear_, values]
  - {reason: *sparse, bridge: bookkeeping, ops: [dense_dim, sparse_dim]}
  - {reason: *sparse, bridge: sparse_add, ops: [add.out]}
  - {reason: *sparse, bridge: sparse_coalesce, ops: [_coalesce]}
  - {reason: *sparse, bridge: embedding_rows, ops: [embedding_sparse_backward]}

# Ops that are left out on purpose. An op with an entry is never excluded.
excluded:
  - reason: It serves sparse tensors, and is not among the ops that sparse gradients need.
    ops:
      - "*sparse*"
      - "*coalesce*"
      - "*col_indices*"
      - "*row_indices*"
      - "_cslt_*"
      - "_indices*"
      - "_spdiags*"
      - "_spsolve"
      - "_values*"
      - "hspmm*"
      - "indices*"
      - "smm"
      - "sspaddmm*"
      - "values*"
  - reason: It serves tensors of a quantized dtype, which the device lacks.
    ops:
      - "_empty_*affine_quantized*"
      - "_make_per_*_quantized_tensor*"
      - "dequantize*"
      - "empty_quantized*"
      - "int_repr*"
      - "q_*"
      - "qscheme"
      - "quantize*"
  - reason: It serves nested tensors, which the device lacks.
    ops: ["_nested_*", "*jagged*", "nested_*", "to_padded_tensor*"]
  - reason: It belongs to one vendor's library.
    ops: ["*cudnn*", "*cufft*", "*fbgemm*", "*miopen*", "*mkldnn*", "*mps_*", "*_mps*", "*nnpack*", "_triton_*"]
  - reason: It makes or takes a tensor that holds the address of a weight which FBGEMM has packed.
    ops: [_wrapped_linear_prepack, _wrapped_quantized_linear_prepacked]
  - reason: It is a hook that PyTorch leaves unimplemented, and calls only for a backend that chooses it for attention.
    ops: ["_scaled_dot_product_fused_attention_overrideable*"]
  - reason: It reads the records of distributed autograd, and takes no tensor.
    ops: [get_gradients]
  - reason: It exists only to test PyTorch itself.
    ops: ["_test_*", "_foobar*"]
  - reason: It makes or takes a tensor of a float8 or float4 dtype.
    ops: ["_quantize_tensor*", "_scaled_addmm*", "_scaled_grouped_mm*", "_scaled_mm*", "*flash_attention*.quantized"]
  - reason: It makes or takes a tensor of complex halves.
    ops: [chalf]
  - reason: It is one vendor's own kernel, with no counterpart on the CPU.
    ops: [_fill_mem_eff_dropout_mask_, _mixed_dtypes_linear, _weight_int4pack_mm_with_scales_and_zeros]
  - reason: PyTorch calls it only for nested, MKL-DNN or MPS tensors.
    ops: ["linear_backward*", "matmul_backward*", "max_pool2d_backward*"]
  - reason: PyTorch has it only for sparse tensors.
    ops: ["native_norm*"]
  - reason: It is a hook for a backend that has no `copy_` or `resize_` of its own.
    ops: ["_copy_from*", "_propagate_xla_data", "_resize_output*"]
  - reason: It is an `out=` form that no Python function or gradient of PyTorch calls.
    ops: [
      _amp_foreach_non_finite_check_and_unscale.out, _amp_update_scale.out, _batch_norm_with_update.out,
      "_fused_ada*out", _fused_moving_avg_obs_fq_helper.out, "_fused_sgd.*out", _native_multi_head_attention.out,
      _new_zeros_with_same_feature_meta.out, _pack_padded_sequence.out, _slow_conv2d_backward.grad_input,
      _to_dense.out, adaptive_avg_pool3d_backward.grad_input, batch_norm_backward_reduce.out,
      batch_norm_gather_stats_with_counts.out, binary_cross_entropy_backward.grad_input, huber_loss_backward.out,
      mse_loss_backward.grad_input, normal.out, "set.*out", smooth_l1_loss_backward.grad_input,
      soft_margin_loss_backward.grad_input]
