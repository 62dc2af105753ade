# Ops that search a tensor.

- op: nonzero
  shape: "[unknown(self.numel()), self.rank() as i64]"
  dtype: i64
  strides: dense_strides(out.sizes(), &[1, 0])
  host:
    kernel: search::nonzero
    reason: The output's size depends on the values.
  samples: ["f32[2,3]=[0,1,nan,0,-0.0,2]", "bool[2,3,2].permute(2,0,1)", "i64[]=[3]", "i64[3]=[0,0,0]", "f32[0,2]"]
