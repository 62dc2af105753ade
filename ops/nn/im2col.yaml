# Images as columns of patches: `F.unfold` and `F.fold`.

- op: im2col
  dtypes: [float, complex, bool]
  let: {patches: "Patches::of_images(self, [kernel_size, dilation, padding, stride])"}
  rule: patches.columns()
  lower: patches.cut(self)?
  samples:
    - f32[2,2,4,5], [2,3], 1, 0, 1
    - f32[1,2,5,4].channels_last(), [3,2], [1,2], [2,1], [2,3]
    - bf16[2,4,4], 2, 1, 0, 2
    - bool[1,2,2], 2, 1, 1, 1
    - f32[0,1,2,2], 2, 1, 0, 1
  rejects: ["f32[1,2,2], 3, 1, 0, 1", "f32[2,2], 1, 1, 0, 1", "f32[1,2,2], 1, 1, 0, 0", "i64[1,2,2], 1, 1, 0, 1"]

- op: col2im
  dtypes: [float, complex, bool]
  let: {patches: "Patches::of_columns(self, output_size, [kernel_size, dilation, padding, stride])"}
  rule: patches.images()
  lower: patches.add_up(self)?
  samples:
    - f32[2,12,9], [4,5], [2,3], 1, 0, 1
    - f32[1,8,6].permute(0,2,1), [5,4], [3,2], [1,2], [2,1], [2,3]
    - f64[1,4]=[1,inf,nan,2], [3,3], 1, 1, 0, 2
    - bool[4,4], [3,3], 2, 1, 0, 1
    - c64[4,1], [2,2], 2, 1, 0, 1
    - f32[0,4,1], [2,2], 2, 1, 0, 1
  rejects: ["f32[1,5,1], [2,2], 2, 1, 0, 1", "f32[1,4,2], [2,2], 2, 1, 0, 1", "f32[4], [2,2], 2, 1, 0, 1"]
