# The gradients of interpolation. Those of the antialiased kinds are in upsample_antialias.yaml.

# `d` is the number of spatial axes, and `factors` has the optional scale of each.
- template: upsample_backward
  dtypes: [float]
  expect:
    input_size: "[n, c, ..size[d]]"
    output_size: "[..new_size[d]]"
    grad_output: "[n, c, ..new_size]"
  let:
    resampling: Resampling::backward(grad_output, input_size, new_size, &factors)
  shape: "[n, c, ..size]"
  strides: upsample_strides(out, grad_output)

- op: upsample_nearest1d_backward
  use: upsample_backward
  with: {d: 1, factors: "[scales]"}
  lower: resampling.nearest(grad_output, false)?
  samples: &lines ["f32[2,7,2].permute(0,2,1), 7, [2,2,3]", "f32[1,1,6], 6, [1,1,3], 2.3", "f64[1,1,22], 22, [1,1,26]", "f32[1,1,70], 70, [1,1,2]"]
  rejects: &no_lines ["f32[1,1,4], 5, [1,1,2]"]

- op: _upsample_nearest_exact1d_backward
  use: upsample_backward
  with: {d: 1, factors: "[scales]"}
  lower: resampling.nearest(grad_output, true)?
  samples: *lines
  rejects: *no_lines

- op: upsample_nearest2d_backward
  use: upsample_backward
  with: {d: 2, factors: "[scales_h, scales_w]"}
  lower: resampling.nearest(grad_output, false)?
  samples: &images
    - f32[2,2,4,6], [4,6], [2,2,2,3]
    - f32[2,4,3,7].channels_last(), [3,7], [2,4,5,3]
    - f32[1,1,3,2]=[1,inf,2,nan,3,4], [3,2], [1,1,3,4], 1.3, 0.6
    - bf16[1,1,6,6] in 0..2, [6,6], [1,1,2,2]
    - f32[0,2,3,3], [3,3], [0,2,2,2]
  rejects: &no_images ["f32[1,2,4,4], [4,4], [1,1,2,2]"]

- op: _upsample_nearest_exact2d_backward
  use: upsample_backward
  with: {d: 2, factors: "[scales_h, scales_w]"}
  lower: resampling.nearest(grad_output, true)?
  samples: *images
  rejects: *no_images

- op: upsample_nearest3d_backward
  use: upsample_backward
  with: {d: 3, factors: "[scales_d, scales_h, scales_w]"}
  strides: contiguous
  lower: resampling.nearest(grad_output, false)?
  samples: &volumes ["f32[1,2,3,2,4].channels_last(), [3,2,4], [1,2,2,3,2], 1.5, 0.7, 2.4", "f32[1,1,4,3,6], [4,3,6], [1,1,2,2,3]"]
  rejects: &no_volumes ["f32[1,2,2,2], [2,2,2], [1,1,2,2,2]"]

- op: _upsample_nearest_exact3d_backward
  use: upsample_backward
  with: {d: 3, factors: "[scales_d, scales_h, scales_w]"}
  strides: contiguous
  lower: resampling.nearest(grad_output, true)?
  samples: *volumes
  rejects: *no_volumes

- op: upsample_linear1d_backward
  use: upsample_backward
  with: {d: 1, factors: "[scales]"}
  lower: resampling.linear(grad_output, align_corners)?
  samples: ["f32[2,7,2].permute(0,2,1), 7, [2,2,3], False", "f32[1,1,5]=[1,2,inf,3,4], 5, [1,1,5], True", "f64[1,1,3], 3, [1,1,9], False, 0.35", "f32[1,1,50] in 0..1, 50, [1,1,2], True"]
  rejects: ["f32[1,1,4], 5, [1,1,2], False"]

- op: upsample_bilinear2d_backward
  use: upsample_backward
  with: {d: 2, factors: "[scales_h, scales_w]"}
  lower: resampling.linear(grad_output, align_corners)?
  samples: &interpolated
    - f32[2,2,4,6], [4,6], [2,2,2,3], False
    - f32[2,4,3,7].channels_last(), [3,7], [2,4,5,3], True
    - f64[1,1,3,6], [3,6], [1,1,3,3], False, 1.3, 2.3
    - f32[1,1,3,3], [3,3], [1,1,3,3], False, 1.3, 1.3
    - f32[0,2,3,3], [3,3], [0,2,2,2], False
  rejects: &not_interpolated ["f32[1,2,4,4], [4,4], [1,1,2,2], False"]

- op: upsample_bicubic2d_backward
  use: upsample_backward
  with: {d: 2, factors: "[scales_h, scales_w]"}
  strides: contiguous
  lower: resampling.cubic(grad_output, align_corners)?
  samples: *interpolated
  rejects: *not_interpolated

- op: upsample_trilinear3d_backward
  use: upsample_backward
  with: {d: 3, factors: "[scales_d, scales_h, scales_w]"}
  lower: resampling.linear(grad_output, align_corners)?
  samples: ["f32[1,2,3,2,4].channels_last(), [3,2,4], [1,2,2,3,2], False", "f32[1,1,4,3,6], [4,3,6], [1,1,2,2,3], True"]
  rejects: ["f32[1,2,2,2], [2,2,2], [1,1,2,2,2], False"]
