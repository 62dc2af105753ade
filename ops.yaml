# The registry's root. docs/registry.md describes the language.
version: 1
name: opwright
pytorch: 2.16.0

families: [ops/*.yaml]

# Arguments that no entry needs to read: there is one device, with one random stream, and every
# tensor on it is strided.
ignore: [device, layout, pin_memory, non_blocking, generator]

# Ops that are left out on purpose. An op with an entry is never excluded.
excluded:
  - reason: It makes or takes a sparse tensor, and every tensor on the device is strided.
    ops:
      - "*sparse*"
      - "*coalesce*"
      - "*_indices_from_*"
      - "*col_indices*"
      - "*row_indices*"
      - "_cslt_*"
      - "_dim[IV]"
      - "_indices*"
      - "_nnz"
      - "_spdiags*"
      - "_spsolve"
      - "_values*"
      - "hspmm*"
      - "indices*"
      - "smm"
      - "sspaddmm*"
      - "values*"
  - reason: It makes or takes a tensor of a quantized dtype.
    ops:
      - "_empty_*affine_quantized*"
      - "_make_per_*_quantized_tensor*"
      - "dequantize*"
      - "empty_quantized*"
      - "int_repr*"
      - "q_*"
      - "qscheme"
      - "quantize*"
  - reason: It makes or takes a nested tensor.
    ops: ["_nested_*", "*jagged*", "nested_*", "to_padded_tensor*"]
  - reason: It belongs to one vendor's library.
    ops: ["*cudnn*", "*cufft*", "*fbgemm*", "*miopen*", "*mkldnn*", "*mps_*", "*_mps*", "*nnpack*", "_triton_*"]
  - reason: It exists only to test PyTorch itself.
    ops: ["_test_*", "_foobar*"]
