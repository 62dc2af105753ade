# Max unpooling.

# `d` is the number of spatial axes.
- template: max_unpool
  dtypes: [float]
  expect:
    self: "[n?, c, ..size[d]]"
    indices: i64[n?, c, ..size]
    output_size: "[..unpooled[d]]"
  require:
    - require_nonempty_planes(self, d)
  shape: "[n?, c, ..unpooled]"
  lower: put_in_planes(self, indices, d, out)

- op: max_unpool2d
  use: max_unpool
  with: {d: 2}
  strides: pool_strides(out, self, d)
  samples:
    - f32[2,3,2,2], i64[2,3,2,2] in 0..24, [4,6]
    - f32[2,3,2,2].channels_last(), i64[2,3,2,2] in 0..25, [5,5]
    - bf16[1,1,3], i64[1,1,3]=[1,1,0], [1,3]
    - f32[0,2,1,1], i64[0,2,1,1], [2,2]
  rejects:
    - f32[1,1,2], i64[1,1,2]=[0,4], [2,2]
    - f32[1,1,2], i64[1,1,2]=[0,-1], [2,2]
    - f32[1,1,2], i64[1,2,1]=0, [2,2]
    - f32[1,1,2], i32[1,1,2]=0, [2,2]

- op: max_unpool3d
  use: max_unpool
  with: {d: 3}
  # `output_size` and the indices say all that these would.
  ignore: [stride, padding]
  require:
    - that: stride.iter().all(|&step| step > 0)
      else: The strides must be positive.
  samples:
    - f32[2,2,1,2,2].channels_last(), i64[2,2,1,2,2] in 0..32, [2,4,4], 2, 0
    - f32[2,1,1,2], i64[2,1,1,2] in 0..16, [2,2,4], 2, 0
  rejects: ["f32[1,1,1,1], i64[1,1,1,1]=8, [2,2,2], 2, 0", "f32[1,1,1,1], i64[1,1,1,1]=0, [2,2,2], 0, 0"]
