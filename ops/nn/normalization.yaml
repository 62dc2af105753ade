# Batch, instance, layer, group and RMS norms.

- op: native_batch_norm
  dtypes: [float]
  expect: {input: "[n, c, ..size]"}
  require:
    - that: "!training || input.numel() > 0"
      else: Training needs an input with at least one element.
    - require_per_channel(c, &[weight, bias, running_mean, running_var])
    - require_running([running_mean, running_var], training)
  let:
    saved_dtype: statistics_dtype(input, &[weight, bias, running_mean, running_var])
  returns:
    output: {shape: "[n, c, ..size]", strides: batch_norm_strides(input)}
    mean: {shape: "if training { [c] } else { [0] }", dtype: saved_dtype}
    inverse_deviation: {shape: "if training { [c] } else { [0] }", dtype: saved_dtype}
  mutates: {running_mean: training, running_var: training}
  widen: true
  lower: |
    ChannelNorm::new(input, [weight, bias], [running_mean, running_var], eps, saved_dtype)
        .over_batch(training, momentum)
  samples:
    - f32[2,3,4,2], f32[3], f32[3], f32[3], f32[3] in 0.1..2, True, 0.1, 1e-5
    - f32[2,3,2,2].channels_last(), f32[3], f32[3], f32[3], f32[3] in 0.1..2, False, 0.1, 1e-3
    - f32[2,4,3].permute(0,2,1), None, None, None, None, True, 0.1, 1e-5
    - f32[1,2,2,3].permute(0,3,1,2), None, f32[3], f32[3], f32[3] in 0.1..2, False, 0.1, 1e-5
    - bf16[4,3,2], f32[3], f32[3], f32[3], f32[3] in 0.1..2, True, 0.3, 1e-5
    - f16[4,3], f16[3], None, f16[3], f16[3] in 0.1..2, True, 0.1, 1e-5
    - bf16[2,3,2], bf16[3], bf16[3], bf16[3], bf16[3] in 0.1..2, False, 0.1, 1e-5
    - f64[6,2] in 1000..1001, None, None, f64[2], f64[4].slice(0,0,4,2), True, 1, 1e-5
    - f64[1,2], None, None, f64[2], f64[2], True, 0.1, 1e-5
    - f32[2,1]=1, None, None, None, None, True, 0.1, 0
    - f32[0,3,2], None, None, f32[3], f32[3], False, 0.1, 1e-5
  rejects:
    - f32[0,3], None, None, None, None, True, 0.1, 1e-5
    - f32[2,3], None, None, f32[3], None, True, 0.1, 1e-5
    - f64[2,3], f32[3], None, None, None, True, 0.1, 1e-5
    - i64[2,3], None, None, None, None, True, 0.1, 1e-5

- op: _native_batch_norm_legit
  decompose: native_batch_norm(input, weight, bias, running_mean, running_var, training, momentum, eps)
  samples:
    - f32[4,3,2], f32[3], f32[3], f32[3], f32[3] in 0.1..2, True, 0.1, 1e-5
    - f32[4,3], None, None, f32[3], f32[3] in 0.1..2, False, 0.1, 1e-5
  rejects: ["f32[3], None, None, f32[3], f32[3], True, 0.1, 1e-5"]

- op: _native_batch_norm_legit.no_stats
  decompose: native_batch_norm(input, weight, bias, None, None, training, momentum, eps)
  samples: ["f32[4,3,2], f32[3], f32[3], True, 0.1, 1e-5", "f32[1,3,2,2].channels_last(), None, None, True, 0.1, 1e-5"]
  rejects: ["f32[0,3], None, None, True, 0.1, 1e-5"]

# PyTorch's `out=` kernel is right only for a contiguous input, so these forms have their own samples.
- template: batch_norm_out
  decompose: |
    let results = native_batch_norm(input, weight, bias, running_mean, running_var, training, momentum, eps);
    (written_to(out, results.0), written_to(save_mean, results.1), written_to(save_invstd, results.2))
  samples:
    - f32[4,3,2], f32[3], f32[3], f32[3], f32[3] in 0.1..2, True, 0.1, 1e-5, out=f32[0], save_mean=f32[0], save_invstd=f32[0]
    - f32[4,3], None, None, f32[3], f32[3] in 0.1..2, False, 0.1, 1e-5, out=f32[4,3], save_mean=f32[0], save_invstd=f32[0]

- op: native_batch_norm.out
  use: batch_norm_out
  mutates: {running_mean: training, running_var: training}

- op: _native_batch_norm_legit.out
  use: batch_norm_out

- op: _native_batch_norm_legit.no_stats_out
  decompose: native_batch_norm::out(input, weight, bias, None, None, training, momentum, eps, out, save_mean, save_invstd)
  samples: ["f32[4,3,2], f32[3], f32[3], True, 0.1, 1e-5, out=f32[0], save_mean=f32[0], save_invstd=f32[0]"]

- op: batch_norm_update_stats
  mutates: [running_mean, running_var]
  decompose: |
    let mean = native_batch_norm(input, None, None, running_mean, running_var, true, momentum, 0.0).1;
    let others: Vec<i64> = (0..input.rank() as i64).filter(|&axis| axis != 1).collect();
    (mean, to::dtype(var::correction(to::dtype(input, input.dtype().widened()), others, correction = 0), mean.dtype()))
  samples: ["f32[4,3,2], f32[3], f32[3] in 0.1..2, 0.1", "f64[4,2], None, None, 0.1", "bf16[4,2], f32[2], f32[2], 0.3"]

- op: _native_batch_norm_legit_no_training
  decompose: native_batch_norm(input, weight, bias, running_mean, running_var, false, momentum, eps)
  samples:
    - f32[2,3,2,2].channels_last(), f32[3], f32[3], f32[3], f32[3] in 0.1..2, 0.1, 1e-5
    - f16[2,3], None, None, f32[3], f32[3] in 0.1..2, 0.1, 1e-5
  rejects: ["f32[2,3], None, None, f64[3], f64[3], 0.1, 1e-5"]

- op: _native_batch_norm_legit_functional
  decompose: |
    let (new_mean, new_var) = (clone(running_mean), clone(running_var));
    let (output, mean, inverse_deviation) =
        native_batch_norm(input, weight, bias, new_mean, new_var, training, momentum, eps);
    (output, mean, inverse_deviation, new_mean, new_var)
  samples:
    - f32[4,3,2], f32[3], f32[3], f32[3], f32[3] in 0.1..2, True, 0.1, 1e-5
    - f32[4,3], None, None, f32[3], f32[3] in 0.1..2, False, 0.1, 1e-5
  rejects: ["f32[0,3], None, None, f32[3], f32[3], True, 0.1, 1e-5"]

- op: batch_norm
  ignore: [cudnn_enabled]
  mutates: [running_mean, running_var]
  decompose: |
    if input.numel() == 0 {
        clone(input)
    } else {
        native_batch_norm(input, weight, bias, running_mean, running_var, training, momentum, eps).0
    }
  samples:
    - f32[2,3,2,2], f32[3], f32[3], f32[3], f32[3] in 0.1..2, True, 0.1, 1e-5, True
    - f32[2,3,2,2].channels_last(), f32[3], f32[3], f32[3], f32[3] in 0.1..2, False, 0.1, 1e-5, True
    - f32[0,3,2], f32[3], f32[3], f32[3], f32[3], True, 0.1, 1e-5, True
  rejects:
    - f32[2,3], f32[4], None, None, None, True, 0.1, 1e-5, True
    - f32[2,3], None, None, None, None, False, 0.1, 1e-5, True

- op: instance_norm
  ignore: [cudnn_enabled]
  dtypes: [float]
  expect: {input: "[n, c, ..size]"}
  let:
    saved_dtype: statistics_dtype(input, &[weight, bias, running_mean, running_var])
    # The mean over an empty batch is NaN, but empty instances change nothing.
    updates: use_input_stats && (input.numel() > 0 || n == 0)
  require:
    - require_per_channel(c, &[weight, bias, running_mean, running_var])
    - require_running([running_mean, running_var], use_input_stats)
  shape: "[n, c, ..size]"
  mutates: {running_mean: updates, running_var: updates}
  widen: true
  lower: |
    ChannelNorm::new(input, [weight, bias], [running_mean, running_var], eps, saved_dtype)
        .over_instances(use_input_stats, momentum)
  samples:
    - f32[2,3,2,3].channels_last(), f32[3], f32[3], None, None, True, 0.1, 1e-5, True
    - f32[2,3,5], None, None, f32[3], f32[3] in 0.1..2, True, 0.2, 1e-5, True
    - f32[2,3,5], f32[3], None, f32[3], f32[3] in 0.1..2, False, 0.1, 1e-5, True
    - bf16[2,2,6], f32[2], f32[2], None, None, True, 0.1, 1e-5, True
    - f32[0,2,3], None, None, f32[2], f32[2], True, 0.1, 1e-5, True
    - f32[2,2,0], None, None, f32[2], f32[2], True, 0.1, 1e-5, True
  rejects:
    - f32[2,3,4], None, None, None, None, False, 0.1, 1e-5, True
    - f32[2,3,4], f32[2], None, None, None, True, 0.1, 1e-5, True

- template: over_last_axes
  dtypes: [float]
  expect: {input: "[..b, ..normalized_shape]", weight: "[..normalized_shape]"}
  require:
    - that: "!normalized_shape.is_empty()"
      else: "`normalized_shape` must have at least one size."
  let:
    layer: Vec::from_iter(b.len()..input.rank())
  widen: true

- op: native_layer_norm
  use: over_last_axes
  expect: {bias: "[..normalized_shape]"}
  let:
    ones: vec![1_i64; normalized_shape.len()]
    saved_dtype: statistics_dtype(input, &[weight, bias])
  returns:
    output: {shape: "[..b, ..normalized_shape]"}
    mean: {shape: "[..b, ..ones]", dtype: saved_dtype}
    inverse_deviation: {shape: "[..b, ..ones]", dtype: saved_dtype}
  lower: normalize_layers(input, &layer, weight, bias, eps)
  samples:
    - f32[2,3,5], [5], f32[5], f32[5], 1e-5
    - f32[2,3,2,2].channels_last(), [2,2], None, f32[2,2], 1e-2
    - bf16[2,300], [300], f32[300], f32[300], 1e-5
    - f16[3,4], [4], f16[4], None, 1e-5
    - f64[5] in 1000..1001, [5], None, None, 1e-12
    - f32[2,2]=[1,nan,3,3], [2], None, None, 1e-5
    - f32[2,0], [0], None, None, 1e-5
    - f32[0,2], [2], f32[2], f32[2], 1e-5
  rejects:
    - f32[2,3], [2], None, None, 1e-5
    - f32[2,3], [], None, None, 1e-5
    - f32[2,3], [3], f32[1,3], None, 1e-5
    - f32[2,3], [3], f64[3], None, 1e-5

- op: layer_norm
  ignore: [cudnn_enable]
  decompose: native_layer_norm(input, normalized_shape, weight, bias, eps).0
  samples: ["f32[2,3,5], [5], f32[5], f32[5]", "bf16[4,2,3].permute(1,2,0), [3,4], eps=0.1"]
  rejects: ["f32[3], [2,3]", "i64[2,3], [3]"]

- op: native_group_norm
  dtypes: [float]
  expect: {weight: "[C]", bias: "[C]"}
  require:
    - that: group > 0 && C > 0 && C % group == 0
      else: The channels must divide into the groups.
    - that: HxW > 0 && N * C * HxW == input.numel()
      else: The input must have `N * C * HxW` elements, and only `N` can be 0.
  let:
    saved_dtype: statistics_dtype(input, &[weight, bias])
  returns:
    output: {shape: input.sizes(), strides: "suggested_strides(out, input)"}
    mean: {shape: "[N, group]", dtype: saved_dtype}
    inverse_deviation: {shape: "[N, group]", dtype: saved_dtype}
  widen: true
  lower: normalize_groups(input, [N, group, C / group, HxW], weight, bias, eps)
  samples:
    - f32[2,6,2,2], f32[6], f32[6], 2, 6, 4, 3, 1e-5
    - f32[2,4,3,2].channels_last(), None, f32[4], 2, 4, 6, 2, 1e-2
    - bf16[2,4,3], f32[4], f32[4], 2, 4, 3, 1, 1e-5
    - f64[3,4], f64[4], None, 3, 4, 1, 2, 1e-5
    - f32[0,4,3], None, None, 0, 4, 3, 2, 1e-5
  rejects:
    - f32[2,4,3], None, None, 2, 4, 3, 3, 1e-5
    - f32[2,4,3], None, None, 2, 4, 2, 2, 1e-5
    - f32[2,4,3], f32[2], None, 2, 4, 3, 2, 1e-5

- op: group_norm
  ignore: [cudnn_enabled]
  expect: {input: "[batch, channels, ..]"}
  let: {places: "count_along(input, &other_axes(input.rank(), &[0, 1]))"}
  decompose: native_group_norm(input, weight, bias, batch, channels, places, num_groups, eps).0
  samples: ["f32[2,6,2,2].channels_last(), 3, f32[6], f32[6]", "f16[2,5,4].permute(0,2,1), 2", "f32[3,4], 1, eps=0.1"]
  rejects: ["f32[4], 2", "f32[2,4], 0"]

- op: rms_norm
  use: over_last_axes
  shape: "[..b, ..normalized_shape]"
  strides: suggested_strides(out, input)
  lower: normalize_rms(input, &layer, weight, eps)
  samples:
    - f32[2,3,5], [5], f32[5], 1e-2
    - f32[2,5,4].permute(0,2,1), [4,5]
    - f32[2,3,2,2].channels_last(), [2], f32[2]
    - bf16[2,300], [300], f32[300]
    - f16[2,2] in 200..400, [2], f16[2]
    - bf16[1]=0.001, [1]
    - f64[2]=[1e-8,0], [2]
    - f32[2,0], [0]
  rejects: ["f32[2,3], [2]", "f32[2,3], [3], f32[2]", "i64[2,3], [3]"]

- op: _weight_norm_interface
  dtypes: [float]
  widen: true
  let: {others: "linalg::axes_of_weight(v, g, dim)"}
  returns:
    weight: {shape: v.sizes()}
    norms: {shape: g.sizes(), dtype: g.dtype().widened()}
  lower: |
    let norms = reshape(linalg::norm_over(v, 2.0, &others), &g.sizes());
    (v * (g / norms), norms)
  samples: ["f32[3,2,2], f32[3,1,1]", "f64[2,3], f64[1,3], 1", "bf16[2,3], bf16[2,1]"]

- op: _weight_norm_interface_backward
  dtypes: [float]
  widen: true
  same_dtype: [saved_v, grad_w]
  expect: {grad_w: "[..saved_v.sizes()]", saved_norms: "[..saved_g.sizes()]"}
  let: {others: "linalg::axes_of_weight(saved_v, saved_g, dim)"}
  require:
    - that: saved_norms.dtype() == saved_v.dtype().widened()
      else: The norms must have the dtype that the forward pass gives them.
  returns: {grad_v: {shape: saved_v.sizes()}, grad_g: {shape: saved_g.sizes()}}
  lower: |
    let grad_g = reshape(sum_over(grad_w * saved_v, &others), &saved_g.sizes()) / saved_norms;
    (saved_g / saved_norms * (grad_w - saved_v * grad_g / saved_norms), grad_g)
  samples:
    - f32[3,2,2], f32[3,2,2], f32[3,1,1], f32[3,1,1] in 1..2, 0
    - f64[2,3], f64[2,3], f64[1,3], f64[1,3] in 1..2, 1
    - bf16[3,4], bf16[3,4], bf16[3,1], f32[3,1] in 1..2, 0
    - f16[2,3], f16[2,3], f16[1,3], f32[1,3] in 1..2, 1
  rejects: ["bf16[3,4], bf16[3,4], bf16[3,1], bf16[3,1], 0"]

- op: _weight_norm
  decompose: |
    let others: Vec<i64> = (0..v.rank() as i64).filter(|&axis| axis != dim).collect();
    let norms = if others.is_empty() { abs(v) } else { linalg_vector_norm(v, 2, others, true) };
    mul::Tensor(v, div::Tensor(g, norms))
  samples: ["f32[3,2,2], f32[3,1,1]", "f32[2,3,2], f32[1,3,1], 1", "f64[2,3], f64[], -1"]

- op: _batch_norm_no_update
  decompose: |
    let (output, mean, inverse_deviation) =
        native_batch_norm(input, weight, bias, running_mean, running_var, false, momentum, eps);
    (output, mean, inverse_deviation, new_empty(input, [0], dtype = u8))
  samples: &running ["f32[4,3,2], f32[3], f32[3], f32[3], f32[3] in 0.1..2, 0.1, 1e-5"]

- op: _batch_norm_with_update
  without: [_batch_norm_with_update.out]
  decompose: |
    let (output, mean, inverse_deviation) =
        native_batch_norm(input, weight, bias, running_mean, running_var, true, momentum, eps);
    (output, mean, inverse_deviation, new_empty(input, [0], dtype = u8))
  samples: *running

- op: _batch_norm_with_update_functional
  decompose: |
    let (next_mean, next_variance) = (clone(running_mean), clone(running_var));
    let (output, mean, inverse_deviation, reserve) =
        _batch_norm_with_update(input, weight, bias, next_mean, next_variance, momentum, eps);
    (output, mean, inverse_deviation, reserve, next_mean, next_variance)
  samples: *running
