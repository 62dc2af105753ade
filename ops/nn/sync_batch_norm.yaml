# The steps of `nn.SyncBatchNorm`, between which the ranks exchange statistics. None has a CPU kernel.

- op: batch_norm_stats
  dtypes: [float]
  expect: {input: "[_, channels, ..]"}
  shape: "[channels]"
  dtype: input.dtype().widened()
  returns: {mean: {}, invstd: {}}
  widen: true
  lower: |
    let (variance, mean) = reduction::variance_and_mean(input, &other_axes(input.rank(), &[1]), Some(0.into()));
    (cast(mean, input.dtype()), cast(rsqrt(variance + eps), input.dtype()))
  reference: torch.native_batch_norm(input, None, None, None, None, True, 0, eps)[1:]
  samples: ["f32[2,3,4], 0.1"]

- op: batch_norm_gather_stats_with_counts
  dtypes: [float]
  ignore: [input]
  expect: {mean: "[ranks, channels]", invstd: "[ranks, channels]", counts: "[ranks]", running_mean: "[channels]", running_var: "[channels]"}
  require:
    - that: mean.dtype().is_float()
      else: The statistics must be floats.
  mutates: [running_mean, running_var]
  shape: "[channels]"
  dtype: mean.dtype()
  returns: {mean: {}, invstd: {}}
  without: [batch_norm_gather_stats_with_counts.out]
  lower: |
    let counts = reshape(cast(counts, mean.dtype()), &[ranks, 1]);
    let total = sum_over(counts, &[0]);
    let pooled = |x: Value| sum_over(select(gt(counts, 0), x * counts, 0), &[0]);
    let centre = pooled(mean) / total;
    let squares = pooled(pow(cast(invstd, mean.dtype()), -2) - eps + pow(mean - centre, 2));
    let moved = |old: Value, new| cast(cast(old, mean.dtype()) * (1 - momentum) + new * momentum, old.dtype());
    (centre, rsqrt(squares / total + eps), running_mean.map(|old| moved(old, centre)), running_var.map(|old| moved(old, squares / (total - 1))))
  reference: |
    ((centre := counts @ mean / counts.sum()),
     ((squares := counts @ (invstd**-2 - eps + (mean - centre)**2)) / counts.sum() + eps).rsqrt(),
     running_mean.lerp_(centre, momentum), running_var.lerp_(squares / (counts.sum() - 1), momentum))[:2]
  samples: ["f32[1,3], f32[2,3], f32[2,3] in 0.5..2, f32[3], f32[3], 0.1, 0.01, f32[2]=[4,6]"]

- op: batch_norm_gather_stats
  mutates: [running_mean, running_var]
  decompose: batch_norm_gather_stats_with_counts(input, mean, invstd, running_mean, running_var, momentum, eps, new_full(mean, [size(mean, 0)], count))
  reference: |
    ((centre := mean.mean(0)), ((variance := (invstd**-2 - eps + (mean - centre)**2).mean(0)) + eps).rsqrt(),
     running_mean.lerp_(centre, momentum), running_var.lerp_(variance / (1 - 1 / (count * len(mean))), momentum))[:2]
  samples: ["f32[1,3], f32[2,3], f32[2,3] in 0.5..2, f32[3], f32[3], 0.1, 0.01, 4"]

- op: batch_norm_elemt
  expect: {input: "[n, c, ..size]", mean: "[c]", invstd: "[c]", weight: "[c]", bias: "[c]"}
  ignore: [eps]
  dtypes: [float]
  shape: "[n, c, ..size]"
  strides: batch_norm_strides(input)
  widen: true
  lower: |
    let along = |x| broadcast_along(cast(x, input.dtype()), &input.sizes(), &[1]);
    with_bias(loss::weighted_by((input - along(mean)) * along(invstd), weight.map(along)), bias.map(along))
  reference: torch.batch_norm(input, weight, bias, mean, invstd**-2, False, 0, 0, False)
  samples: ["f32[2,3,2], f32[3], f32[3], f32[3], f32[3] in 0.5..2, 0.1", "f64[2,3], None, None, f64[3], f64[3] in 0.5..2, 0.1"]

- template: backward_step
  dtypes: [float]
  same_dtype: [input, grad_out]
  expect: {input: "[n, c, ..size]", grad_out: "[n, c, ..size]", mean: "[c]", invstd: "[c]", weight: "[c]"}
  require:
    - that: mean.dtype() == input.dtype().widened() && invstd.dtype() == mean.dtype()
      else: "`mean` and `invstd` must be f32, or f64 for an input of f64."
    - statistics_dtype(input, &[weight])
  widen: true

- op: batch_norm_backward_reduce
  use: backward_step
  shape: "[c]"
  dtype: mean.dtype()
  returns:
    sum_dy: {when: input_g}
    sum_dy_xmu: {when: input_g}
    grad_weight: {when: weight_g, dtype: "weight.unwrap_or(mean).dtype()"}
    grad_bias: {when: bias_g, dtype: "weight.unwrap_or(mean).dtype()"}
  without: [batch_norm_backward_reduce.out]
  lower: |
    let gradient = ChannelGradient::new(grad_out, input, None, [mean, invstd]);
    let sums = gradient.sums();
    [sums, gradient.of_parameters(sums)].concat()
  reference: |
    (grad_out.sum(0), (grad_out * (input - mean)).sum(0),
     *aten.native_batch_norm_backward(grad_out, input, weight, None, None, mean, invstd, True, 0, [False, True, True])[1:])
  samples: ["f32[4,3], f32[4,3], f32[3], f32[3] in 0.5..2, f32[3], True, True, True"]

- op: batch_norm_backward_elemt
  use: backward_step
  expect: {sum_dy: "[c]", sum_dy_xmu: "[c]"}
  shape: "[n, c, ..size]"
  strides: batch_norm_strides(input)
  lower: |
    let wide = |x| cast(x, mean.dtype());
    let total = sum_over(wide(raveled(count)), &[0]);
    ChannelGradient::new(grad_out, input, weight.map(wide), [mean, invstd]).of_input([sum_dy, sum_dy_xmu].map(wide), total)
  reference: (grad_out - sum_dy / count.sum() - (input - mean) * invstd**2 * sum_dy_xmu / count.sum()) * invstd * weight
  samples: ["f32[4,3], f32[4,3], f32[3], f32[3] in 0.5..2, f32[3], f32[3], f32[3], i32[2]=[4,5]"]
