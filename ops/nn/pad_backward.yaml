# The gradients of pads that repeat the tensor's own elements.

- op: reflection_pad1d_backward
  dtypes: [float, complex]
  let:
    _fit: require_gradient(grad_output, &reflection_padded(self, padding, 1))
  rule: like(self, None, suggested_format(self))
  widen: true
  lower: reflected_gradient(grad_output, padding)
  samples: &lines ["f32[2,8], f32[2,4], [3,1]", "f64[2,2,5], f64[2,4,2].permute(0,2,1), [-1,2]", "f32[1,2], f32[1,4], [3,-5]", "f32[0,1,5], f32[0,1,3], [1,1]"]
  rejects: &no_lines ["f32[1,4], f32[1,3], [1,1]"]

- op: reflection_pad2d_backward
  dtypes: [float, complex]
  let:
    _fit: require_gradient(grad_output, &reflection_padded(self, padding, 2))
  rule: like(self, None, suggested_format(self))
  widen: true
  lower: reflected_gradient(grad_output, padding)
  samples: &images ["f32[2,5,7], f32[2,3,4], [2,1,0,2]", "f32[2,2,4,5], f32[2,2,3,3].channels_last(), [1,1,-1,2]", "c64[1,3,3], c64[1,2,2], [1,0,0,1]"]
  rejects: &no_images ["f32[1,4,3], f32[1,2,2], [1,1,1,1]"]

- op: reflection_pad3d_backward
  dtypes: [float, complex]
  let:
    _fit: require_gradient(grad_output, &reflection_padded(self, padding, 3))
  rule: like(self, None, suggested_format(self))
  widen: true
  lower: reflected_gradient(grad_output, padding)
  samples: &volumes ["f32[1,3,6,3], f32[1,2,3,2], [1,0,2,1,0,1]", "f32[1,2,2,3,4], f32[1,2,2,2,2].channels_last(), [1,1,0,1,1,-1]"]
  rejects: &no_volumes ["f32[1,2,2,2], f32[1,2,2,2], [1,0,0,0,0,0]"]

- op: replication_pad1d_backward
  dtypes: [float, complex]
  let:
    _fit: require_gradient(grad_output, &replication_padded(self, padding, 1))
  rule: like(self, None, suggested_format(self))
  widen: true
  lower: replicated_gradient(grad_output, padding)
  samples: *lines
  rejects: *no_lines

- op: replication_pad2d_backward
  dtypes: [float, complex]
  let:
    _fit: require_gradient(grad_output, &replication_padded(self, padding, 2))
  rule: like(self, None, suggested_format(self))
  widen: true
  lower: replicated_gradient(grad_output, padding)
  samples: *images
  rejects: *no_images

- op: replication_pad3d_backward
  dtypes: [float, complex]
  let:
    _fit: require_gradient(grad_output, &replication_padded(self, padding, 3))
  rule: like(self, None, suggested_format(self))
  widen: true
  lower: replicated_gradient(grad_output, padding)
  samples: *volumes
  rejects: *no_volumes
