# Images read at the points of a grid. The modes are linear, nearest and cubic, and zeros, border and reflection.

- op: grid_sampler_2d
  dtypes: [float]
  widen: true
  let: &in_2d
    sampling: GridSampling::new(input, grid, 2, [interpolation_mode, padding_mode], align_corners)
  shape: sampling.sizes()
  lower: sampling.sample(input, grid)
  samples:
    - f32[2,2,3,4].channels_last(), f32[2,2,3,2] in -1.2..1.2, 0, 0, False
    - f64[2,2,3,4], f64[2,2,3,2] in -1.2..1.2, 0, 1, True
    - f32[2,2,3,4], f32[2,2,3,2] in -4..4, 0, 2, False
    - f64[2,2,3,4], f64[2,2,3,2] in -4..4, 1, 2, True
    - f32[2,2,3,4], f32[2,2,3,2] in -1.2..1.2, 2, 0, False
    - f64[2,2,3,4], f64[2,2,3,2] in -4..4, 2, 2, True
  rejects: ["f32[2,2,3,4], f32[2,2,3,1], 0, 0, False"]

- op: grid_sampler_2d_backward
  dtypes: [float]
  widen: true
  let: *in_2d
  require: &fitting
    - that: grad_output.sizes() == sampling.sizes() && grad_output.dtype() == input.dtype()
      else: The gradient must have the dtype and the sizes of the output.
  returns:
    grad_input: {shape: input.sizes(), when: "output_mask[0]"}
    grad_grid: {shape: grid.sizes()}
  lower: sampling.gradients(grad_output, input, grid)
  tolerance: 1e-5
  samples:
    - f32[2,2,2,3], f32[2,2,3,4], f32[2,2,3,2] in -1.2..1.2, 0, 0, False, [True,True]
    - f64[2,2,2,3], f64[2,2,3,4], f64[2,2,3,2] in -1.2..1.2, 0, 1, True, [False,True]
    - f32[2,2,2,3], f32[2,2,3,4], f32[2,2,3,2] in -4..4, 0, 2, False, [True,True]
    - f64[2,2,2,3], f64[2,2,3,4], f64[2,2,3,2] in -4..4, 1, 2, True, [True,True]
    - f32[2,2,2,3], f32[2,2,3,4], f32[2,2,3,2] in -1.2..1.2, 2, 0, False, [True,True]
    - f64[2,2,2,3], f64[2,2,3,4], f64[2,2,3,2] in -4..4, 2, 2, True, [True,True]

- op: grid_sampler_3d
  dtypes: [float]
  widen: true
  let: &in_3d
    sampling: GridSampling::new(input, grid, 3, [interpolation_mode, padding_mode], align_corners)
  shape: sampling.sizes()
  lower: sampling.sample(input, grid)
  samples:
    - f32[1,2,2,3,2], f32[1,2,1,2,3] in -1.2..1.2, 0, 0, False
    - f64[1,2,2,3,2], f64[1,2,1,2,3] in -1.2..1.2, 0, 1, True
    - f32[1,2,2,3,2], f32[1,2,1,2,3] in -4..4, 0, 2, False
    - f64[1,2,2,3,2], f64[1,2,1,2,3] in -4..4, 1, 2, True
  rejects: ["f32[1,2,2,3,2], f32[1,2,1,2,1], 0, 0, False"]

- op: grid_sampler_3d_backward
  dtypes: [float]
  widen: true
  let: *in_3d
  require: *fitting
  returns:
    grad_input: {shape: input.sizes(), when: "output_mask[0]"}
    grad_grid: {shape: grid.sizes()}
  lower: sampling.gradients(grad_output, input, grid)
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
  widen: true
  let: {count: "size.len() as i64 - 2"}
  require:
    - that: (count == 2 || count == 3) && theta.sizes() == [size[0], count, count + 1]
      else: There must be one affine map for each image, of 2 or 3 dimensions.
  shape: "[size[0], ..size[2..], count]"
  lower: affine_points(theta, align_corners, out)
  samples: ["f32[2,2,3], [2,1,3,4], False", "f64[1,3,4], [1,1,2,1,3], True"]
  rejects: ["f32[1,2,3], [1,1,2], False"]
