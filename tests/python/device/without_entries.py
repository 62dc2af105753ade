"""A call of each op that PyTorch or the bridge carries out, and the registry has no entry for."""

import torch

aten = torch.ops.aten


def calls(device):
    """Each op's arguments, by its name. Those in a dict are given by name."""

    def x(*sizes, dtype=torch.float32):
        return torch.rand(sizes).to(device, dtype)

    def ints(*elements):
        return torch.tensor(elements).to(device)

    def zeros(*sizes):
        return torch.zeros(sizes, dtype=torch.int64).to(device)

    def sparse():
        return torch.eye(2).to_sparse().to(device)

    def leaf():
        return x(2).requires_grad_()

    def packed(gates, state):
        weights = [x(gates, 2), x(gates, 1)]
        return x(3, 2), torch.tensor([2, 1]), state, weights, False, 1, 0.0, False, False

    def cell(gates):
        return x(2, gates), x(2, gates)

    image, kernel, window, source = x(1, 1, 3, 3), x(1, 1, 2, 2), ([1, 1], [0, 0], [1, 1]), x(4)
    of_one_tensor = """
        _cast_Byte _cast_Char _cast_Double _cast_Float _cast_Half _cast_Int _cast_Long _cast_Short
        _choose_qparams_per_tensor _debug_has_internal_overlap _is_zerotensor _version
        chalf data dense_dim dim get_device is_complex is_conj
        is_contiguous is_distributed is_floating_point is_inference is_leaf is_neg is_pinned
        is_signed norm_except_dim numel output_nr requires_grad_ retains_grad set set_
        storage_offset
    """
    of_two_tensors = """
        _has_compatible_shallow_copy_type _has_same_storage_numel _new_zeros_with_same_feature_meta
        _propagate_xla_data infinitely_differentiable_gelu_backward is_set_to
        matrix_exp_backward result_type.Tensor set.source_Tensor set_.source_Tensor set_data
        shallow_copy_data_ to_dense_backward
    """
    of_a_sparse_tensor = """
        _dimI _dimV _indices _nnz _sparse_sum _to_dense _values coalesce indices is_coalesced
        sparse_dim values
    """
    parts, coo = (ints(1, 0)[None], x(2)), {"layout": torch.sparse_coo, "device": device}
    return {
        **{name: (sparse(),) for name in of_a_sparse_tensor.split()},
        "_coalesce": (sparse()._coalesced_(False),),
        "_coalesced_": (sparse(), True),
        "_embedding_bag_sparse_backward": (
            *(x(1, 3), ints(1, 0), ints(0), ints(0, 0), ints(2)),
            *(2, False, 1, None, 0),
        ),
        "_gather_sparse_backward": (x(3), 0, ints(2, 0), x(2)),
        "_sparse_coo_tensor_unsafe": (*parts, [2], coo),
        "_sparse_coo_tensor_with_dims": (1, 0, [2], coo),
        "_sparse_coo_tensor_with_dims_and_tensors": (1, 0, [2], *parts, coo),
        "_validate_sparse_coo_tensor_args": (*parts, [2]),
        "copy_sparse_to_sparse_": (sparse(), sparse()),
        "embedding_sparse_backward": (x(2, 3), ints(1, 0), 2, 0, False),
        "resize_as_sparse_": (sparse(), sparse()),
        "sparse_coo_tensor.indices": (*parts, coo),
        "sparse_coo_tensor.indices_size": (*parts, [2], coo),
        "sparse_coo_tensor.size": ([2], coo),
        "sparse_mask": (x(2, 2), sparse()),
        "sparse_resize_": (sparse(), [3, 3], 2, 0),
        "sparse_resize_and_clear_": (sparse(), [3], 1, 0),
        **{name: (x(2, 2),) for name in of_one_tensor.split()},
        **{name: (x(2, 2), x(2, 2)) for name in of_two_tensors.split()},
        "_add_batch_dim": (x(2), 0, 0),
        "_autocast_to_full_precision": (x(2), True, True),
        "_autocast_to_reduced_precision": (x(2), True, True, torch.half, torch.bfloat16),
        "_backward": (leaf().sum(), []),
        "_batch_norm_impl_index": (x(3, 2), None, None, None, None, True, 0.1, 1e-5, False),
        "_batch_norm_impl_index_backward": (
            *(0, x(3, 2), x(3, 2), x(2), None, None, x(2), x(2)),
            *(True, 1e-5, [True] * 3, x(0)),
        ),
        "_convolution.deprecated": (image, kernel, None, *window, False, [0, 0], 1, *[False] * 3),
        "_convolution_double_backward": (
            *(image, kernel, None, kernel, kernel, image, *window),
            *(False, [0, 0], 1, [True] * 3),
        ),
        "_convolution_mode": (image, kernel, None, [1, 1], "valid", [1, 1], 1),
        "_dim_arange": (x(2), 0),
        "_fused_rms_norm": (x(2, 3), [3], None, None),
        "_make_dual": (x(2), x(2), 0),
        "_pack_padded_sequence_backward": (x(3, 1), [2, 2, 1], torch.tensor([2, 1]), False),
        "_pad_enum": (x(2), [1, 1], 3),
        "_pad_packed_sequence": (x(3, 1), torch.tensor([2, 1]), False, 0, 2),
        "_print": ("",),
        "_remove_batch_dim": (x(2), 0, 3, 0),
        "_scaled_dot_product_attention_math": (x(2, 2), x(2, 2), x(2, 2)),
        "_thnn_differentiable_gru_cell_backward": (x(2, 1), *cell(3), x(2, 1), None, None),
        "_thnn_differentiable_lstm_cell_backward": (*cell(1), *cell(4), None, None, *cell(1)),
        "_thnn_fused_lstm_cell_backward": (*cell(1), *cell(1), x(2, 4), True),
        "_to_cpu": ([x(2)],),
        "_unpack_dual": (x(2), 0),
        "_weight_norm_differentiable_backward": (x(2, 3), x(2, 3), x(2, 1), x(2, 1), 0),
        "_wrapped_linear_prepack": (x(2, 2), x(), zeros(), x(2)),
        "_wrapped_quantized_linear_prepacked": (x(2, 2), x(), zeros(), x(2), x(), zeros(), 2),
        "affine_grid_generator_backward": (x(1, 2, 2, 2), [1, 1, 2, 2], False),
        "can_cast": (torch.half, torch.int8),
        "conv_tbc_backward": (x(2, 1, 1), x(3, 1, 1), x(2, 1, 1), x(1), 0),
        "cummaxmin_backward": (x(2), x(2), ints(0, 0), 0),
        "cumprod_backward": (x(2), x(2), 0, x(2)),
        "embedding_backward": (x(2, 3), ints(1, 0), 2, -1, False, False),
        "fake_quantize_per_channel_affine_cachemask_backward": (x(2), x(2) > 0),
        "fake_quantize_per_tensor_affine_cachemask_backward": (x(2), x(2) > 0),
        "flatten_dense_tensors": ([x(2), x(2)],),
        "gather_backward": (x(2), x(3), 0, ints(2, 0), False),
        "get_gradients": (0,),
        "gru.data": packed(3, x(1, 2, 1)),
        "index_select_backward": (x(2), [3], 0, ints(2, 0)),
        "inner.out": (x(2), x(2), {"out": x()}),
        "is_contiguous.memory_format": (x(2), torch.contiguous_format),
        "is_vulkan_available": (),
        "lstm.data": packed(4, [x(1, 2, 1), x(1, 2, 1)]),
        "masked_select_backward": (x(2), x(2), x(2) >= 0),
        "nanquantile.out": (x(3), x(), {"out": x()}),
        "promote_types": (torch.half, torch.int8),
        "quantile.out": (x(3), x(), {"out": x()}),
        "record_stream": (x(2), torch.Stream(device)),
        "result_type.Scalar": (x(2), 1),
        "result_type.Scalar_Scalar": (1, 1.5),
        "result_type.Scalar_Tensor": (1, x(2)),
        "retain_grad": (leaf() * 2,),
        "rnn_relu.data": packed(1, x(1, 2, 1)),
        "rnn_tanh.data": packed(1, x(1, 2, 1)),
        "set.source_Storage": (x(2), source.untyped_storage()),
        "set.source_Storage_storage_offset": (x(2), source.untyped_storage(), 1, [3]),
        "set_.source_Storage": (x(2), source.untyped_storage()),
        "set_.source_Storage_storage_offset": (x(2), source.untyped_storage(), 1, [3]),
        "set_.source_Tensor_storage_offset": (x(2), source, 1, [3]),
        "size.int": (x(2), 0),
        "stride.int": (x(2), 0),
        "svd.U": (x(2, 2), {"U": x(2, 2), "S": x(2), "V": x(2, 2)}),
        "trace_backward": (x(), [2, 2]),
        "unflatten_dense_tensors": (x(4), [x(2), x(2)]),
        "value_selecting_reduction_backward": (x(2), 0, ints(1, 0), [2, 2], False),
    }
