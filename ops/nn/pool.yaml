# Max and average pools, over fixed and adaptive windows.

# `d` is the number of spatial axes. Along each, `pooled_size` is
# (size + 2 * padding - dilation * (kernel_size - 1) - 1) / stride + 1, rounded up under `ceil_mode`.
- template: pool
  dtypes: [float]
  expect: {self: "[n?, c, ..size[d]]"}
  require:
    - require_nonempty_planes(self, d)
  let:
    pooled: pooled_size(size, kernel_size, stride, padding, dilation, ceil_mode)
  shape: "[n?, c, ..pooled]"
  strides: pool_strides(out, self, d)
  growth: {work: Each result reads a whole window.}

- template: max_pool
  use: pool
  dtypes: [float, int]
  returns: {values: {}, indices: {dtype: i64}}
  lower: Pool::sliding(size, kernel_size, stride, padding, dilation, ceil_mode).max_with_indices(self)

- op: max_pool1d_with_indices
  use: max_pool
  with: {d: 1}
  samples: ["f32[2,3,7], 3, 2, 1", "f32[2,6,3].permute(0,2,1), 2, dilation=2, ceil_mode=True", "f32[2,5], 2"]
  rejects: ["f32[5], 2"]

- op: max_pool2d_with_indices
  use: max_pool
  with: {d: 2}
  samples:
    - f32[2,3,7,6], 3, 2, 1
    - f32[2,3,5,6].channels_last(), [2,3], ceil_mode=True
    - f32[2,7,6], [3,2], [1,2], 1, [2,3], True
    - f32[1,1,5,5], 2, 2, 1, ceil_mode=True
    - f32[1,2,2], 3, 2, ceil_mode=True
    - f32[1,2,3]=[nan,1,nan,1,nan,3], 2, 1
    - f32[1,2,2]=-inf, 2, 2, 1
    - i8[1,2,4,4] in -128..-126, 2, 1, 1
    - f32[1,2,9,9] in 0..1, 7, 2, 3
    - f32[1,2,4]=[1,nan,nan,3,3,-inf,2,nan], [6,7], 1, 3
    - bf16[1,4,4], 2
    - f64[2,3,2], 1, 2
    # Windows that step over all the elements.
    - f32[1,2,2], 2, 1, 1, 3
    - i8[2,2,3,2].channels_last(), 2, 1, 1, [1,3]
    - f32[1,3,4], [2,20], 1, [1,10], [4,1]
    - f32[0,2,4,4], 2
  rejects: ["f32[1,4,4], 2, 2, 2", "f32[1,4,4], 5", "f32[1,4,4], 2, 0", "f32[0,4,4], 2", "bool[1,4,4], 2"]

- op: max_pool3d_with_indices
  use: max_pool
  with: {d: 3}
  samples:
    - f32[1,2,4,4,5], [2,3,2], 2, 1, ceil_mode=True
    - f32[2,3,2,4,4].channels_last(), 2
    - f32[2,4,4,3].permute(3,0,1,2), 2
    - f32[1,2,3,2], [1,2,2], 1, [0,1,1], [1,2,3]
  rejects: ["f32[4,4,4], 2"]

- op: max_pool1d
  use: pool
  with: {d: 1}
  strides: contiguous
  lower: Pool::sliding(size, kernel_size, stride, padding, dilation, ceil_mode).max(self)
  samples: ["f32[2,7,3].permute(0,2,1), 3, 2, 1", "f32[2,8], 2, 3, dilation=2, ceil_mode=True", "f32[1,2], 2, 1, 1, 3"]
  rejects: ["f32[2,5], 0"]

- op: max_pool2d
  decompose: max_pool2d_with_indices(self, kernel_size, stride, padding, dilation, ceil_mode).0
  samples: ["f32[2,3,7,6], 3, 2, 1", "f16[1,3,5,5].channels_last(), 2, dilation=2, ceil_mode=True"]
  rejects: ["f32[4,4], 2"]

- op: max_pool3d
  decompose: max_pool3d_with_indices(self, kernel_size, stride, padding, dilation, ceil_mode).0
  samples: ["f32[1,2,4,4,4], 2", "f32[2,3,4,4], [1,3,3], [1,2,2], [0,1,1]"]
  rejects: ["f32[1,1,4,4], 2"]

- template: avg_pool
  use: pool
  with: {dilation: "&[1]"}
  dtypes: [float, i64]
  require:
    - {that: divisor_override != Some(0), else: The divisor must not be zero.}
  lower: |
    Pool::sliding(size, kernel_size, stride, padding, dilation, ceil_mode).mean(self, count_include_pad, divisor_override)

- op: avg_pool1d
  use: avg_pool
  with: {d: 1, divisor_override: None}
  samples: ["f32[2,6,3].permute(0,2,1), 3, 2, 1, True", "f32[2,6], 3, 2, 1, True, False"]
  rejects: ["f32[2,6], 2, 1, 2"]

- op: avg_pool2d
  use: avg_pool
  with: {d: 2}
  samples:
    - f32[2,3,4,6].channels_last(), 2
    - f32[1,2,6,5], 3, 2, 1, True
    - f32[2,6,5], [3,2], 2, 1, True, False
    - f32[1,5,5], 2, ceil_mode=True, divisor_override=-3
    - f32[1,2,9,8], 7, 3, 2, True
    - i64[1,4,4], 2, 1, 1, count_include_pad=False
    - bf16[1,5,5] in 0..2, 5
    - f64[1,2,2]=[inf,1,nan,2], [1,2]
    - f32[0,2,4,4], 2
  rejects: ["f32[1,4,4], 2, divisor_override=0", "f32[1,4,4], 5", "i32[1,4,4], 2"]

- op: avg_pool3d
  use: avg_pool
  with: {d: 3}
  strides: contiguous
  samples:
    - f32[2,2,2,4,4].channels_last(), 2
    - f32[1,4,4,4], 3, 2, 1, True, False
    - f32[1,3,3,3], 2, 2, 1, divisor_override=5
  rejects: ["f32[1,1,4,4], 2"]

- template: adaptive_avg_pool
  use: pool
  let:
    pooled: per_axis("output_size", output_size, d, 0)
  lower: Pool::adaptive(size, &pooled).mean(self, false, None)

- op: adaptive_avg_pool1d
  use: adaptive_avg_pool
  with: {d: 1}
  samples: ["f32[2,7,3].permute(0,2,1), 3", "f32[2,6], 1"]
  rejects: ["f32[6], 2"]

- op: _adaptive_avg_pool2d
  also: [adaptive_avg_pool2d]
  use: adaptive_avg_pool
  with: {d: 2}
  samples:
    - f32[2,3,4,5], 1
    - f32[2,3,7,6].channels_last(), [5,3]
    - f32[2,3,2], [7,5]
    - f32[1,1,5]=[1,2,3,inf,nan], [1,3]
    - bf16[1,2,20,20] in 0..2, 1
    - f64[1,2,8,11], [3,4]
    - f32[0,2,3,3], 2
    - f32[1,2,3,3], [0,2]
  rejects: ["f32[1,0,3], 2", "f32[1,3,3], -1", "i64[1,3,3], 2"]

- op: _adaptive_avg_pool3d
  also: [adaptive_avg_pool3d]
  use: adaptive_avg_pool
  with: {d: 3}
  strides: contiguous
  samples: ["f32[2,2,3,4,5].channels_last(), [2,2,3]", "f32[2,2,3,3], 1"]
  rejects: ["f32[3,3,3], 2"]

- template: adaptive_max_pool
  use: pool
  let:
    pooled: per_axis("output_size", output_size, d, 0)
  returns: {values: {}, indices: {dtype: i64}}
  lower: Pool::adaptive(size, &pooled).max_with_indices(self)

- op: adaptive_max_pool1d
  use: adaptive_max_pool
  with: {d: 1}
  samples: ["f32[2,7,3].permute(0,2,1), 3", "f32[2,6], 1"]
  rejects: ["f32[2,0], 2"]

- op: adaptive_max_pool2d
  use: adaptive_max_pool
  with: {d: 2}
  samples:
    - f32[2,3,4,5], 1
    - f32[2,3,7,6].channels_last(), [5,3]
    - f16[2,3,2], [4,5]
    - f32[1,2,5]=[nan,1,nan,2,2,-inf,-inf,-inf,-inf,-inf], 2
    - f32[0,2,3,3], 2
  rejects: ["f32[1,0,3,3], 2", "i64[1,3,3], 2"]

- op: adaptive_max_pool3d
  use: adaptive_max_pool
  with: {d: 3}
  strides: contiguous
  samples: ["f32[2,2,3,4,5].channels_last(), [2,2,3]", "f32[2,2,3,3], 1"]
  rejects: ["f32[3,3,3], 2"]
