# Max unpooling.

- op: max_unpool2d
  dtypes: [float]
  rule: unpooled(self, indices, 2, output_size)
  lower: put_in_planes(self, indices, 2, out)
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
  # `output_size` and the indices say all that these would.
  ignore: [stride, padding]
  dtypes: [float]
  require:
    - that: stride.iter().all(|&step| step > 0)
      else: The strides must be positive.
  rule: unpooled(self, indices, 3, output_size)
  lower: put_in_planes(self, indices, 3, out)
  samples:
    - f32[2,2,1,2,2].channels_last(), i64[2,2,1,2,2] in 0..32, [2,4,4], 2, 0
    - f32[2,1,1,2], i64[2,1,1,2] in 0..16, [2,2,4], 2, 0
  rejects: ["f32[1,1,1,1], i64[1,1,1,1]=8, [2,2,2], 2, 0", "f32[1,1,1,1], i64[1,1,1,1]=0, [2,2,2], 0, 0"]
