# Interpolation in which every element counts when an image shrinks. A `.vec` overload takes
# either the sizes or factors.
# They take f16 and bf16, as PyTorch does on accelerators alone.

- template: to_size
  dtypes: [float, u8]
  expect: {self: "[n, c, _, _]", output_size: "[h, w]"}
  let:
    resampling: Resampling::new(self, output_size, &[scales_h, scales_w])
  shape: "[n, c, h, w]"
  strides: upsample_strides(out, self)
  widen: true

- template: to_size_or_by_factors
  dtypes: [float, u8]
  expect: {input: "[n, c, ..size[2]]"}
  let:
    new_size: upsampled_size(size, output_size, scale_factors)
    resampling: Resampling::by_factors(input, &new_size, scale_factors)
  shape: "[n, c, ..new_size]"
  strides: upsample_strides(out, input)
  widen: true

- template: upsample_backward
  dtypes: [float]
  expect: {input_size: "[n, c, h, w]", output_size: "[new_h, new_w]", grad_output: "[n, c, new_h, new_w]"}
  let:
    resampling: Resampling::backward(grad_output, input_size, output_size, &[scales_h, scales_w])
  shape: "[n, c, h, w]"
  strides: upsample_strides(out, grad_output)
  widen: true

- op: _upsample_bilinear2d_aa
  use: to_size
  lower: resampling.antialiased(self, align_corners, Filter::Triangle)?
  growth: {memory: Bytes are resized along the width first.}
  samples: &images
    - f32[2,2,9,4], [4,7], False
    - f32[1,3,7,8].channels_last(), [3,3], True
    - f64[1,1,3,10], [3,4], False, 1.3, 0.45
    - f32[1,1,2,70], [1,2], False
    - u8[1,3,9,5] in 0..256, [4,7], False
    - f32[0,1,2,2], [1,1], False
  rejects: &no_images ["f32[1,2,2], [1,1], False", "i64[1,1,2,2], [1,1], False"]

- op: _upsample_bilinear2d_aa.vec
  use: to_size_or_by_factors
  lower: resampling.antialiased(input, align_corners, Filter::Triangle)?
  samples: &scaled ["f32[1,2,5,7], None, False, [1.7,0.6]", "f32[1,1,6,3], [2,2], False, None"]
  rejects: &unscaled ["f32[1,1,2,2], None, False, None"]

- op: _upsample_bilinear2d_aa_backward
  use: upsample_backward
  lower: resampling.antialiased(grad_output, align_corners, Filter::Triangle)?
  samples: &gradients
    - f32[2,2,4,7], [4,7], [2,2,9,4], False
    - f32[1,3,3,3].channels_last(), [3,3], [1,3,7,8], True
    - f64[1,1,3,4], [3,4], [1,1,3,10], False, 1.3, 0.45
    - f32[1,1,3,3], [3,3], [1,1,3,3], False, 1.3, 1.3
  rejects: &no_gradients ["f32[1,1,2,2], [2,3], [1,1,4,4], False"]

- op: _upsample_bicubic2d_aa
  use: to_size
  lower: resampling.antialiased(self, align_corners, Filter::Cubic)?
  growth: {memory: Bytes are resized along the width first.}
  samples: *images
  rejects: *no_images

- op: _upsample_bicubic2d_aa.vec
  use: to_size_or_by_factors
  lower: resampling.antialiased(input, align_corners, Filter::Cubic)?
  samples: *scaled
  rejects: *unscaled

- op: _upsample_bicubic2d_aa_backward
  use: upsample_backward
  strides: contiguous
  lower: resampling.antialiased(grad_output, align_corners, Filter::Cubic)?
  samples: *gradients
  rejects: *no_gradients

- op: _upsample_lanczos2d_aa
  use: to_size
  lower: resampling.antialiased(self, align_corners, Filter::Lanczos)?
  growth: {memory: Bytes are resized along the width first.}
  samples: *images
  rejects: *no_images

- op: _upsample_lanczos2d_aa.vec
  use: to_size_or_by_factors
  lower: resampling.antialiased(input, align_corners, Filter::Lanczos)?
  samples: *scaled
  rejects: *unscaled

- op: _upsample_lanczos2d_aa_backward
  use: upsample_backward
  strides: contiguous
  lower: resampling.antialiased(grad_output, align_corners, Filter::Lanczos)?
  samples: *gradients
  rejects: *no_gradients

- op: _upsample_inter_area2d
  use: to_size
  require: ["resampling.require_exact_scales()?"]
  lower: resampling.by_area(self)?
  growth: {memory: Bytes are resized along the width first.}
  samples:
    - f32[2,2,7,6], [3,2]
    - f32[1,2,3,7], [5,4]
    - f64[1,3,10,5].channels_last(), [4,2], 0.45, 0.45
    - f64[1,2,10,10] in -90..90, [3,3]
    - f64[1,2,3,3] in -90..90, [7,7]
    - u8[1,2,7,9] in 0..256, [3,4]
  rejects: ["f32[1,1,4,4], [2,2], 0.5, 0.8"]

- op: _upsample_inter_area2d.vec
  use: to_size_or_by_factors
  lower: resampling.by_area(input)?
  samples: ["f32[1,2,5,7], None, [1.7,0.6]", "f32[1,1,6,3], [2,2], None"]
  rejects: ["f32[1,1,2,2], None, None"]
