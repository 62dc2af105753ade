# The gradients of the norms.

- op: native_batch_norm_backward
  dtypes: [float]
  same_dtype: [input, grad_out]
  expect: {input: "[n, c, ..size]", grad_out: "[n, c, ..size]"}
  let:
    statistics: if train { [save_mean, save_invstd] } else { [running_mean, running_var] }
    parameter_dtype: statistics_dtype(input, &[weight, statistics[0], statistics[1]])
  require:
    - require_per_channel(c, &[weight])
    - require_statistics(c, statistics)
  returns:
    grad_input: {shape: "[n, c, ..size]", strides: batch_norm_strides(input), when: "output_mask[0]"}
    grad_weight: {shape: "[c]", dtype: parameter_dtype, when: "output_mask[1]"}
    grad_bias: {shape: "[c]", dtype: parameter_dtype, when: "output_mask[2]"}
  widen: true
  lower: |
    let given = if train { [save_mean, save_invstd] } else { [running_mean, running_var] };
    batch_norm_gradients([grad_out, input], weight, given, train, eps)
  samples:
    - f32[2,3,4,2], f32[2,3,4,2], f32[3], f32[3], f32[3], f32[3], f32[3] in 0.1..2, True, 1e-5, [True,True,True]
    - f32[2,3,2,2], f32[2,3,2,2].channels_last(), f32[3], f32[3], f32[3] in 0.1..2, f32[0], f32[0], False, 1e-2, [True,True,True]
    - f64[4,3], f64[3,4].permute(1,0), None, None, None, f64[3], f64[3] in 0.1..2, True, 1e-5, [True,False,False]
    - bf16[4,3,2], bf16[4,3,2], f32[3], None, None, f32[3], f32[3] in 0.1..2, True, 1e-5, [True,True,True]
    - f32[1].expand(2,3,2), f32[2,3,2], f32[3], None, None, f32[3], f32[3] in 0.1..2, True, 1e-5, [False,True,True]
  rejects:
    - f32[2,3], f32[2,3], f64[3], None, None, f32[3], f32[3], True, 1e-5, [True,True,True]

- op: batch_norm_backward
  ignore: [reserve]
  decompose: native_batch_norm_backward(grad_out, input, weight, running_mean, running_var, save_mean, save_var, update, eps, output_mask)
  samples:
    - f32[2,3,2], f32[2,3,2], f32[3], None, None, f32[3], f32[3] in 0.1..2, True, 1e-5, [True,True,True], u8[0]
    - f32[2,3], f32[2,3], f32[3], f32[3], f32[3] in 0.1..2, None, None, False, 1e-5, [True,False,True], u8[0]

- op: native_layer_norm_backward
  dtypes: [float]
  same_dtype: [input, grad_out]
  expect:
    input: "[..b, ..normalized_shape]"
    grad_out: "[..b, ..normalized_shape]"
    weight: "[..normalized_shape]"
    bias: "[..normalized_shape]"
  let:
    layer: Vec::from_iter(b.len()..input.rank())
    parameter_dtype: statistics_dtype(input, &[weight, bias, Some(mean), Some(rstd)])
  require:
    - that: "!normalized_shape.is_empty()"
      else: "`normalized_shape` must have at least one size."
    - require_statistics(element_count(b), [Some(mean), Some(rstd)])
  returns:
    grad_input: {shape: "[..b, ..normalized_shape]", when: "output_mask[0]"}
    grad_weight: {shape: normalized_shape, dtype: parameter_dtype, when: "output_mask[1]"}
    grad_bias: {shape: normalized_shape, dtype: parameter_dtype, when: "output_mask[2]"}
  widen: true
  lower: layer_norm_gradients([grad_out, input], &layer, weight, [mean, rstd])
  samples:
    - f32[2,3,5], f32[2,3,5], [5], f32[2,3,1], f32[2,3,1] in 0.1..2, f32[5], f32[5], [True,True,True]
    - f32[2,3,2,2], f32[2,3,2,2].channels_last(), [2,2], f32[2,3,1,1], f32[2,3,1,1] in 0.1..2, None, f32[2,2], [True,False,True]
    - bf16[2,4], bf16[2,4], [4], f32[2,1], f32[2,1] in 0.1..2, f32[4], f32[4], [True,False,False]
    - f64[5], f64[5], [5], f64[1], f64[1]=2, None, None, [True,False,False]
    - f32[0,2], f32[0,2], [2], f32[0,1], f32[0,1], f32[2], f32[2], [True,True,True]
  rejects:
    - f32[2,3], f32[2,3], [2], f32[2,1], f32[2,1], None, None, [True,False,False]

- op: _fused_rms_norm_backward
  dtypes: [float]
  same_dtype: [input, grad_out, weight]
  expect: {input: "[..b, ..normalized_shape]", grad_out: "[..b, ..normalized_shape]", weight: "[..normalized_shape]"}
  require:
    - that: "!normalized_shape.is_empty() && output_mask.len() == 2"
      else: "`normalized_shape` must have at least one size, and `output_mask` two flags."
    - that: rstd.dtype().is_float() && rstd.numel() == element_count(b)
      else: "`rstd` must be that of the forward call."
  returns:
    grad_input: {shape: "[..b, ..normalized_shape]", when: "output_mask[0]"}
    grad_weight: {shape: normalized_shape, when: "output_mask[1] && weight.is_some()"}
  widen: true
  lower: rms_norm_gradients([grad_out, input], b.len(), weight, rstd)
  reference: torch._decomp.decompositions._fused_rms_norm_backward(grad_out, input, normalized_shape, rstd, weight, output_mask)
  samples:
    - f32[2,3,5], f32[2,3,5], [5], f32[2,3,1] in 0.1..2, f32[5], [True,True]
    - f64[2,2,3], f64[2,2,3], [2,3], f64[2,1,1] in 0.1..2, None, [True,False]
    - bf16[4], bf16[4], [4], f32[1] in 0.1..2, bf16[4], [False,True]

- op: native_group_norm_backward
  dtypes: [float]
  same_dtype: [input, grad_out]
  expect: {grad_out: "[..input.sizes()]"}
  require:
    - that: group > 0 && C > 0 && C % group == 0
      else: The channels must divide into the groups.
    - that: HxW > 0 && N * C * HxW == input.numel()
      else: The input must have `N * C * HxW` elements, and only `N` can be 0.
    - require_per_channel(C, &[weight])
    - require_statistics(N * group, [Some(mean), Some(rstd)])
  let:
    parameter_dtype: statistics_dtype(input, &[weight, Some(mean), Some(rstd)])
  returns:
    grad_input: {shape: input.sizes(), strides: "suggested_strides(out, input)", when: "output_mask[0]"}
    grad_weight: {shape: "[C]", dtype: parameter_dtype, when: "output_mask[1]"}
    grad_bias: {shape: "[C]", dtype: parameter_dtype, when: "output_mask[2]"}
  widen: true
  lower: group_norm_gradients([grad_out, input], [N, group, C / group, HxW], weight, [mean, rstd])
  samples:
    - f32[2,6,2,2], f32[2,6,2,2], f32[2,3], f32[2,3] in 0.1..2, f32[6], 2, 6, 4, 3, [True,True,True]
    - f32[2,4,3,2].channels_last(), f32[2,4,3,2].channels_last(), f32[2,2], f32[2,2] in 0.1..2, None, 2, 4, 6, 2, [True,False,False]
    - bf16[2,4,3], bf16[2,4,3], f32[2,1], f32[2,1] in 0.1..2, f32[4], 2, 4, 3, 1, [True,True,True]
    - f64[3,4], f64[3,4], f64[3,2], f64[3,2] in 0.1..2, f64[4], 3, 4, 1, 2, [False,True,True]
  rejects:
    - f32[2,4,3], f32[2,4,3], f32[2,3], f32[2,2], None, 2, 4, 3, 2, [True,False,False]
