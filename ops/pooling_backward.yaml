# The gradients of pools.

- op: max_pool2d_with_indices_backward
  dtypes: [float]
  let:
    pool: Pool::sliding(self, 2, kernel_size, stride, padding, dilation, ceil_mode)
    _fit: &maxima require_maxima(grad_output, indices, &pool.output(self)?)
  rule: pool.input_gradient(self)?
  lower: add_in_planes(grad_output, indices, 2, out)
  samples:
    - f32[2,3,2,2], f32[2,3,4,4], 3, 2, 1, 1, False, i64[2,3,2,2] in 0..16
    - f32[2,3,2,1], f32[2,3,3,2].channels_last(), 2, [], 0, 1, True, i64[2,3,2,1] in 0..6
    - bf16[1,2,2], bf16[1,3,3], 2, 1, 0, 1, False, i64[1,2,2]=[4,4,4,8]
    - f32[0,2,1,1], f32[0,2,2,2], 2, 2, 0, 1, False, i64[0,2,1,1]
  rejects: ["f32[1,2,2], f32[1,2,2], 2, 2, 0, 1, False, i64[1,2,2]=0"]

- op: max_pool3d_with_indices_backward
  dtypes: [float]
  let:
    pool: Pool::sliding(self, 3, kernel_size, stride, padding, dilation, ceil_mode)
    _fit: *maxima
  rule: pool.input_gradient(self)?
  lower: add_in_planes(grad_output, indices, 3, out)
  samples:
    - f32[2,2,1,2,2], f32[2,2,2,3,3].channels_last(), 2, 1, 0, 1, False, i64[2,2,1,2,2] in 0..18
    - f64[2,1,1,2], f64[2,2,2,4], 2, 2, 0, 1, False, i64[2,1,1,2] in 0..16
  rejects: ["f32[1,1,1,1], f64[1,2,2,2], 2, 2, 0, 1, False, i64[1,1,1,1]=0"]
