# Interpolation to other spatial sizes. A `.vec` overload takes either the sizes or factors.

# `d` is the number of spatial axes, and `factors` has the optional scale of each.
- template: to_size
  dtypes: [float, u8]
  expect: {self: "[n, c, ..size[d]]", output_size: "[..new_size[d]]"}
  let:
    resampling: Resampling::new(self, new_size, &factors)
  shape: "[n, c, ..new_size]"
  strides: upsample_strides(out, self)

- template: to_size_or_by_factors
  dtypes: [float, u8]
  expect: {input: "[n, c, ..size[d]]"}
  let:
    new_size: upsampled_size(size, output_size, scale_factors)
    resampling: Resampling::by_factors(input, &new_size, scale_factors)
  shape: "[n, c, ..new_size]"
  strides: upsample_strides(out, input)

- op: upsample_nearest1d
  use: to_size
  with: {d: 1, factors: "[scales]"}
  lower: resampling.nearest(self, false)?
  samples: ["f32[2,4,3].permute(0,2,1), 7", "f32[1,1,3], 6, 2.3", "f64[1,1,26], 22"]
  rejects: ["f32[2,3], 4"]

- op: upsample_nearest1d.vec
  use: to_size_or_by_factors
  with: {d: 1}
  lower: resampling.nearest(input, false)?
  samples: ["f32[1,2,5], None, [1.7]", "f32[1,2,5], [3], None"]
  rejects: ["f32[1,2,5], None, [0.1]"]

- op: upsample_nearest2d
  use: to_size
  with: {d: 2, factors: "[scales_h, scales_w]"}
  lower: resampling.nearest(self, false)?
  samples:
    - f32[2,3,2,3], [4,6]
    - f32[2,4,5,3].channels_last(), [3,7]
    - f32[1,1,3,3], [3,6], 1.3, 2.3
    - f32[1,1,3,3], [129,6], 43, 2.3
    - u8[1,2,26,2], [22,3]
    - f64[1,1,14,2], [46,2]
    - bf16[1,1,1,2]=[nan,-inf], [2,3]
    - f32[0,2,2,2], [3,3]
  rejects: ["f32[1,1,2,2], [0,2]", "f32[1,0,2,2], [2,2]", "i64[1,1,2,2], [2,2]"]

- op: upsample_nearest2d.vec
  use: to_size_or_by_factors
  with: {d: 2}
  lower: resampling.nearest(input, false)?
  samples:
    - f32[2,3,2,3].channels_last(), None, [2,2]
    - f32[1,2,5,7], None, [1.7,0.6]
    - f32[1,2,3,3], [5,2], None
  rejects:
    - f32[1,1,2,2], [4,4], [2,2]
    - f32[1,1,2,2], None, None
    - f32[1,1,2,2], None, [2]
    - f32[1,1,2,2], None, [nan,1e30]

- op: upsample_nearest3d
  use: to_size
  with: {d: 3, factors: "[scales_d, scales_h, scales_w]"}
  lower: resampling.nearest(self, false)?
  samples: ["f32[1,4,2,3,2].channels_last(), [3,2,4], 1.5, 0.7, 2.4", "f32[1,1,2,2,3], [4,3,6], 2, 1.5, 2.3"]
  rejects: ["f32[1,2,2,2], [2,2,2]"]

- op: upsample_nearest3d.vec
  use: to_size_or_by_factors
  with: {d: 3}
  lower: resampling.nearest(input, false)?
  samples: ["f32[1,2,2,2,3], None, [2,1.5,0.7]"]
  rejects: ["f32[1,1,2,2,2], [2,2], None"]

- op: _upsample_nearest_exact1d
  use: to_size
  with: {d: 1, factors: "[scales]"}
  lower: resampling.nearest(self, true)?
  samples: ["f32[2,2,4], 7", "f32[1,1,14], 23", "f64[1,1,2], 41"]
  rejects: ["f32[1,1,0], 4"]

- op: _upsample_nearest_exact1d.vec
  use: to_size_or_by_factors
  with: {d: 1}
  lower: resampling.nearest(input, true)?
  samples: ["f32[1,2,5], None, [1.7]"]
  rejects: ["f32[1,2,5], None, None"]

- op: _upsample_nearest_exact2d
  use: to_size
  with: {d: 2, factors: "[scales_h, scales_w]"}
  lower: resampling.nearest(self, true)?
  samples: ["f32[2,4,5,3].channels_last(), [3,7]", "f32[1,1,3,3], [3,6], 1.3, 2.3", "u8[1,1,2,14], [141,23]"]
  rejects: ["f32[1,2,2], [2,2]"]

- op: _upsample_nearest_exact2d.vec
  use: to_size_or_by_factors
  with: {d: 2}
  lower: resampling.nearest(input, true)?
  samples: ["f32[1,2,5,7], None, [1.7,0.6]"]
  rejects: ["f32[1,1,2,2], None, [-1,1]"]

- op: _upsample_nearest_exact3d
  use: to_size
  with: {d: 3, factors: "[scales_d, scales_h, scales_w]"}
  lower: resampling.nearest(self, true)?
  samples: ["f32[1,2,2,3,2].channels_last(), [3,2,5]"]
  rejects: ["f32[1,2,2,2], [2,2,2]"]

- op: _upsample_nearest_exact3d.vec
  use: to_size_or_by_factors
  with: {d: 3}
  lower: resampling.nearest(input, true)?
  samples: ["f32[1,2,2,2,3], None, [2,1.5,0.7]"]
  rejects: ["f32[1,1,2,2,2], None, [2,2]"]

- op: upsample_linear1d
  use: to_size
  with: {d: 1, factors: "[scales]"}
  dtypes: [float]
  lower: resampling.linear(self, align_corners)?
  samples:
    - f32[2,4,3].permute(0,2,1), 7, False
    - f32[1,1,3]=[1,inf,2], 5, True
    - f32[1,1,3]=[1,inf,2], 3, False, 1.3
  rejects: ["f32[2,3], 4, False"]

- op: upsample_linear1d.vec
  use: to_size_or_by_factors
  with: {d: 1}
  dtypes: [float]
  lower: resampling.linear(input, align_corners)?
  samples: ["f32[1,2,5], None, False, [1.7]", "f32[1,2,5], [3], True, None"]
  rejects: ["f32[1,2,5], None, False, None"]

- op: upsample_bilinear2d
  use: to_size
  with: {d: 2, factors: "[scales_h, scales_w]"}
  lower: resampling.linear(self, align_corners)?
  growth: {memory: Bytes are resized along the width first.}
  samples:
    - f32[2,3,2,3], [4,6], False
    - f32[2,4,5,3].channels_last(), [3,7], True
    - f32[1,2,3,3], [3,6], False, 1.3, 2.3
    - f32[1,2,3,1], [1,4], True
    - f64[1,1,7,5], [130,3], False
    - bf16[1,2,3,3] in 1..2, [5,4], False
    - f32[0,2,2,2], [3,3], False
    - u8[1,3,5,4] in 0..256, [3,7], False
  rejects: ["f32[1,1,2,2], [0,2], False", "i64[1,1,2,2], [3,3], False"]

- op: upsample_bilinear2d.vec
  use: to_size_or_by_factors
  with: {d: 2}
  lower: resampling.linear(input, align_corners)?
  samples:
    - f32[2,3,2,3].channels_last(), None, False, [2,2]
    - f32[1,2,5,7], None, False, [1.7,0.6]
    - f32[1,2,5,7], None, True, [1.7,0.6]
    - f32[1,2,3,3], [5,2], False, None
  rejects: ["f32[1,1,2,2], [4,4], False, [2,2]"]

- op: upsample_trilinear3d
  use: to_size
  with: {d: 3, factors: "[scales_d, scales_h, scales_w]"}
  dtypes: [float]
  lower: resampling.linear(self, align_corners)?
  samples: ["f32[1,4,2,3,2].channels_last(), [3,2,4], False", "f32[1,1,2,2,3], [4,3,6], True"]
  rejects: ["f32[1,2,2,2], [2,2,2], False"]

- op: upsample_trilinear3d.vec
  use: to_size_or_by_factors
  with: {d: 3}
  dtypes: [float]
  lower: resampling.linear(input, align_corners)?
  samples: ["f32[1,2,2,2,3], None, False, [2,1.6,0.7]"]
  rejects: ["f32[1,1,2,2,2], [2,2], False, None"]

- op: upsample_bicubic2d
  use: to_size
  with: {d: 2, factors: "[scales_h, scales_w]"}
  lower: resampling.cubic(self, align_corners)?
  growth: {memory: Bytes are resized along the width first.}
  samples:
    - f32[1,2,4,5], [7,3], False
    - f32[2,3,3,4].channels_last(), [5,6], True
    - f64[1,1,3,3], [3,6], False, 1.3, 2.3
    - u8[1,3,5,4] in 0..256, [3,7], False
  rejects: ["f32[1,2,2], [2,2], False"]

- op: upsample_bicubic2d.vec
  use: to_size_or_by_factors
  with: {d: 2}
  lower: resampling.cubic(input, align_corners)?
  samples: ["f32[1,2,5,7], None, False, [1.7,0.6]", "f32[1,2,3,3], [5,2], True, None"]
  rejects: ["f32[1,1,2,2], None, False, None"]
