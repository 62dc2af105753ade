# The gradients of pools.

# `d` is the number of spatial axes.
- template: pool_backward
  dtypes: [float]
  same_dtype: [self, grad_output]
  expect: {self: "[n?, c, ..size[d]]", grad_output: "[n?, c, ..pooled]"}
  require:
    - require_nonempty_planes(self, d)
  shape: "[n?, c, ..size]"
  strides: pool_strides(out, self, d)

- template: max_pool_backward
  use: pool_backward
  expect: {indices: "i64[n?, c, ..pooled]"}
  let:
    pooled: pooled_size(size, kernel_size, stride, padding, dilation, ceil_mode)
  lower: Pool::sliding(size, kernel_size, stride, padding, dilation, ceil_mode).max_gradient(grad_output, indices, out)

- op: max_pool2d_with_indices_backward
  use: max_pool_backward
  with: {d: 2}
  samples:
    - f32[2,3,2,2], f32[2,3,4,4], 3, 2, 1, 1, False, i64[2,3,2,2] in 0..16
    - f32[2,3,2,1], f32[2,3,3,2].channels_last(), 2, [], 0, 1, True, i64[2,3,2,1] in 0..6
    - bf16[1,2,2], bf16[1,3,3], 2, 1, 0, 1, False, i64[1,2,2]=[4,4,4,8]
    - f32[1,4,1], f32[1,3,2], 2, 1, 1, [1,3], False, i64[1,4,1]=[2,2,4,5]
    - f32[0,2,1,1], f32[0,2,2,2], 2, 2, 0, 1, False, i64[0,2,1,1]
  rejects: ["f32[1,2,2], f32[1,2,2], 2, 2, 0, 1, False, i64[1,2,2]=0"]

- op: max_pool3d_with_indices_backward
  use: max_pool_backward
  with: {d: 3}
  samples:
    - f32[2,2,1,2,2], f32[2,2,2,3,3].channels_last(), 2, 1, 0, 1, False, i64[2,2,1,2,2] in 0..18
    - f64[2,1,1,2], f64[2,2,2,4], 2, 2, 0, 1, False, i64[2,1,1,2] in 0..16
  rejects: ["f32[1,1,1,1], f64[1,2,2,2], 2, 2, 0, 1, False, i64[1,1,1,1]=0"]

- template: adaptive_max_pool_backward
  use: pool_backward
  expect: {grad_output: "[n?, c, ..pooled[d]]", indices: "i64[n?, c, ..pooled]"}
  lower: add_in_planes(grad_output, indices, d, out)

- op: adaptive_max_pool2d_backward
  use: adaptive_max_pool_backward
  with: {d: 2}
  samples: ["f32[2,2,2,3], f32[2,2,3,2].channels_last(), i64[2,2,2,3] in 0..6", "f64[2,1,1], f64[2,3,3], i64[2,1,1] in 0..9"]
  rejects: ["f32[1,1], f32[2,2], i64[1,1]=0"]

- op: adaptive_max_pool3d_backward
  use: adaptive_max_pool_backward
  with: {d: 3}
  strides: contiguous
  samples: ["f32[2,2,1,2,3], f32[2,2,2,3,2].channels_last(), i64[2,2,1,2,3] in 0..12", "f64[2,1,1,1], f64[2,2,2,2], i64[2,1,1,1] in 0..8"]
  rejects: ["f32[1,1,1,1], f64[1,2,2,2], i64[1,1,1,1]=0"]

- template: fractional_max_pool_backward
  use: pool_backward
  ignore: [kernel_size, output_size]
  expect: {indices: "i64[n?, c, ..pooled]"}
  let:
    pooled: fractional_size(size, kernel_size, output_size)
  strides: contiguous
  lower: add_in_planes(grad_output, indices, d, out)

- op: fractional_max_pool2d_backward
  use: fractional_max_pool_backward
  with: {d: 2}
  samples: ["f32[2,2,2,3], f32[2,2,3,4].channels_last(), 2, [2,3], i64[2,2,2,3] in 0..12", "f64[1,1,2], f64[1,3,3], 2, [1,2], i64[1,1,2]=4"]
  rejects: ["f32[1,2,2], f32[1,3,3], 2, [1,2], i64[1,2,2]=0"]

- op: fractional_max_pool3d_backward
  use: fractional_max_pool_backward
  with: {d: 3}
  samples: ["f32[2,2,1,2,1], f32[2,2,3,4,3], 2, [1,2,1], i64[2,2,1,2,1] in 0..36"]
  rejects: ["f32[1,2,1,1], f32[1,3,3,3], 2, 1, i64[1,2,1,1]=0"]

- template: avg_pool_backward
  use: pool_backward
  dtypes: [float, i64]
  let:
    pooled: pooled_size(size, kernel_size, stride, padding, &[1], ceil_mode)
  require:
    - {that: divisor_override != Some(0), else: The divisor must not be zero.}
  lower: |
    Pool::sliding(size, kernel_size, stride, padding, &[1], ceil_mode)
        .mean_gradient(grad_output, count_include_pad, divisor_override)?

- op: avg_pool2d_backward
  use: avg_pool_backward
  with: {d: 2}
  samples:
    - f32[2,3,2,2], f32[2,3,4,5].channels_last(), 2, [], 0, False, True, None
    - f32[1,2,4,3], f32[1,2,6,5], 3, 2, 1, True, True, None
    - f32[2,4,3], f32[2,6,5], [3,2], 2, 1, True, False, None
    - f64[1,2,2]=[inf,1,nan,2], f64[1,5,5], 2, 3, 0, False, True, -3
    - i64[1,3,3], i64[1,4,4], 2, 1, 0, False, True, None
    - f32[0,2,1,1], f32[0,2,2,2], 2, 2, 0, False, True, None
  rejects: ["f32[1,2,2], f32[1,2,2], 2, 2, 0, False, True, None", "f32[1,1,1], f32[1,2,2], 2, 2, 0, False, True, 0"]

- op: avg_pool3d_backward
  use: avg_pool_backward
  with: {d: 3}
  strides: contiguous
  samples:
    - f32[2,2,1,2,2], f32[2,2,2,4,4].channels_last(), 2, 2, 0, False, True, None
    - f32[1,3,3,3], f32[1,4,4,4], 3, 2, 1, True, False, None
  rejects: ["f32[1,2,2,2], f32[1,2,2,2], 2, 2, 0, False, True, None"]

- template: adaptive_avg_pool_backward
  use: pool_backward
  expect: {grad_output: "[n?, c, ..pooled[d]]"}
  lower: Pool::adaptive(size, pooled).mean_gradient(grad_output, false, None)?

- op: _adaptive_avg_pool2d_backward
  use: adaptive_avg_pool_backward
  with: {d: 2}
  samples: ["f32[2,2,5,3], f32[2,2,7,6].channels_last()", "f32[2,7,1], f32[2,3,4]", "bf16[1,2,2], bf16[1,4,4]", "f32[0,1,2,2], f32[0,1,3,3]"]
  rejects: ["f32[1,1,1], f64[1,2,2]"]

- op: _adaptive_avg_pool3d_backward
  use: adaptive_avg_pool_backward
  with: {d: 3}
  strides: contiguous
  samples: ["f32[2,2,2,2,3], f32[2,2,3,4,5].channels_last()", "f64[2,1,3,1], f64[2,2,2,3]"]
  rejects: ["f32[1,1,1,1], f64[1,2,2,2]"]
