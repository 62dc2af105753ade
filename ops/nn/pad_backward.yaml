# The gradients of pads that repeat the tensor's own elements.

# `d` is the number of padded axes.
- template: edge_pad_backward
  dtypes: [float, complex]
  same_dtype: [self, grad_output]
  expect: {self: "[n?, c, ..size[d]]", grad_output: "[n?, c, ..padded]"}
  let:
    padded: padded_size(size, padding)
  require:
    - that: c > 0 && !size.contains(&0) && !padded.contains(&0)
      else: Only the batch can be empty, but {self} is padded to {padded}.
  shape: "[n?, c, ..size]"
  strides: suggested_strides(out, self)
  widen: true

- template: reflection_pad_backward
  use: edge_pad_backward
  require:
    - require_reflectable(size, padding)
  lower: reflected_gradient(grad_output, padding)

- op: reflection_pad1d_backward
  use: reflection_pad_backward
  with: {d: 1}
  samples: &lines ["f32[2,8], f32[2,4], [3,1]", "f64[2,2,5], f64[2,4,2].permute(0,2,1), [-1,2]", "f32[1,2], f32[1,4], [3,-5]", "f32[0,1,5], f32[0,1,3], [1,1]"]
  rejects: &no_lines ["f32[1,4], f32[1,3], [1,1]"]

- op: reflection_pad2d_backward
  use: reflection_pad_backward
  with: {d: 2}
  samples: &images ["f32[2,5,7], f32[2,3,4], [2,1,0,2]", "f32[2,2,4,5], f32[2,2,3,3].channels_last(), [1,1,-1,2]", "c64[1,3,3], c64[1,2,2], [1,0,0,1]"]
  rejects: &no_images ["f32[1,4,3], f32[1,2,2], [1,1,1,1]"]

- op: reflection_pad3d_backward
  use: reflection_pad_backward
  with: {d: 3}
  samples: &volumes ["f32[1,3,6,3], f32[1,2,3,2], [1,0,2,1,0,1]", "f32[1,2,2,3,4], f32[1,2,2,2,2].channels_last(), [1,1,0,1,1,-1]"]
  rejects: &no_volumes ["f32[1,2,2,2], f32[1,2,2,2], [1,0,0,0,0,0]"]

- template: replication_pad_backward
  use: edge_pad_backward
  lower: replicated_gradient(grad_output, padding)

- op: replication_pad1d_backward
  use: replication_pad_backward
  with: {d: 1}
  samples: *lines
  rejects: *no_lines

- op: replication_pad2d_backward
  use: replication_pad_backward
  with: {d: 2}
  samples: *images
  rejects: *no_images

- op: replication_pad3d_backward
  use: replication_pad_backward
  with: {d: 3}
  samples: *volumes
  rejects: *no_volumes
