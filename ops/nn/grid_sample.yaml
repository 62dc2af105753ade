# Images read at the points of a grid. The modes are linear, nearest and cubic, and zeros, border and reflection.

# `d` is the number of spatial axes.
- template: grid_sample
  dtypes: [float]
  expect: {input: "[n, c, ..size[d]]", grid: "[n, ..points[d], d as i64]"}
  let:
    sampling: GridSampling::new(size, grid, [interpolation_mode, padding_mode], align_corners)
  widen: true

- template: grid_sample_forward
  use: grid_sample
  same_dtype: [input, grid]
  shape: "[n, c, ..points]"
  lower: sampling.sample(input, grid)

- template: grid_sample_backward
  use: grid_sample
  same_dtype: [input, grid, grad_output]
  expect: {grad_output: "[n, c, ..points]"}
  returns:
    grad_input: {shape: "[n, c, ..size]", when: "output_mask[0]"}
    grad_grid: {shape: "[n, ..points, d as i64]"}
  lower: sampling.gradients(grad_output, input, grid)

- op: grid_sampler_2d
  use: grid_sample_forward
  with: {d: 2}
  samples:
    - f32[2,2,3,4].channels_last(), f32[2,2,3,2] in -1.2..1.2, 0, 0, False
    - f64[2,2,3,4], f64[2,2,3,2] in -1.2..1.2, 0, 1, True
    - f32[2,2,3,4], f32[2,2,3,2] in -4..4, 0, 2, False
    - f64[2,2,3,4], f64[2,2,3,2] in -4..4, 1, 2, True
    - f32[2,2,3,4], f32[2,2,3,2] in -1.2..1.2, 2, 0, False
    - f64[2,2,3,4], f64[2,2,3,2] in -4..4, 2, 2, True
  rejects: ["f32[2,2,3,4], f32[2,2,3,1], 0, 0, False"]

- op: grid_sampler_2d_backward
  use: grid_sample_backward
  with: {d: 2}
  tolerance: 1e-5
  samples:
    - f32[2,2,2,3], f32[2,2,3,4], f32[2,2,3,2] in -1.2..1.2, 0, 0, False, [True,True]
    - f64[2,2,2,3], f64[2,2,3,4], f64[2,2,3,2] in -1.2..1.2, 0, 1, True, [False,True]
    - f32[2,2,2,3], f32[2,2,3,4], f32[2,2,3,2] in -4..4, 0, 2, False, [True,True]
    - f64[2,2,2,3], f64[2,2,3,4], f64[2,2,3,2] in -4..4, 1, 2, True, [True,True]
    - f32[2,2,2,3], f32[2,2,3,4], f32[2,2,3,2] in -1.2..1.2, 2, 0, False, [True,True]
    - f64[2,2,2,3], f64[2,2,3,4], f64[2,2,3,2] in -4..4, 2, 2, True, [True,True]

- op: _grid_sampler_2d_cpu_fallback
  dtypes: [f32]
  decompose: grid_sampler_2d(input, grid, interpolation_mode, padding_mode, align_corners)
  samples: ["f32[2,2,3,4], f32[2,2,3,2] in -1.2..1.2, 0, 1, False"]

- op: _grid_sampler_2d_cpu_fallback_backward
  dtypes: [f32]
  decompose: grid_sampler_2d_backward(grad_output, input, grid, interpolation_mode, padding_mode, align_corners, [true, true])
  samples: ["f32[2,2,2,3], f32[2,2,3,4], f32[2,2,3,2] in -1.2..1.2, 0, 0, True"]

- op: grid_sampler_3d
  use: grid_sample_forward
  with: {d: 3}
  samples:
    - f32[1,2,2,3,2], f32[1,2,1,2,3] in -1.2..1.2, 0, 0, False
    - f64[1,2,2,3,2], f64[1,2,1,2,3] in -1.2..1.2, 0, 1, True
    - f32[1,2,2,3,2], f32[1,2,1,2,3] in -4..4, 0, 2, False
    - f64[1,2,2,3,2], f64[1,2,1,2,3] in -4..4, 1, 2, True
  rejects: ["f32[1,2,2,3,2], f32[1,2,1,2,1], 0, 0, False"]

- op: grid_sampler_3d_backward
  use: grid_sample_backward
  with: {d: 3}
  tolerance: 1e-5
  samples:
    - f32[1,2,2,1,2], f32[1,2,2,3,2], f32[1,2,1,2,3] in -1.2..1.2, 0, 0, False, [True,True]
    - f64[1,2,2,1,2], f64[1,2,2,3,2], f64[1,2,1,2,3] in -1.2..1.2, 0, 1, True, [False,True]
    - f32[1,2,2,1,2], f32[1,2,2,3,2], f32[1,2,1,2,3] in -4..4, 0, 2, False, [True,True]
    - f64[1,2,2,1,2], f64[1,2,2,3,2], f64[1,2,1,2,3] in -4..4, 1, 2, True, [True,True]

- op: grid_sampler
  decompose: |
    if input.rank() == 4 { grid_sampler_2d(input, grid, interpolation_mode, padding_mode, align_corners) }
    else { grid_sampler_3d(input, grid, interpolation_mode, padding_mode, align_corners) }
  samples: ["f32[1,2,3,4], f32[1,2,2,2] in -1..1, 0, 0, False", "f32[1,1,2,2,2], f32[1,1,1,2,3] in -1..1, 0, 1, True"]

- op: affine_grid_generator
  dtypes: [float]
  let: {count: "size.len() as i64 - 2"}
  require:
    - that: (count == 2 || count == 3) && theta.sizes() == [size[0], count, count + 1]
      else: There must be one affine map for each image, of 2 or 3 dimensions.
  shape: "[size[0], ..size[2..], count]"
  lower: affine_points(theta, align_corners, out)
  samples:
    - f32[2,2,3], [2,1,3,4], False
    - f64[1,3,4], [1,1,2,1,3], True
    - bf16[2,2,3], [2,1,3,7], False
    - f16[2,2,3], [2,1,3,7], False
  rejects: ["f32[1,2,3], [1,1,2], False"]
