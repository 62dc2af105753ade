# The distinct elements or slices of a tensor. How many there are is known only on the host.

- op: _unique2
  dtypes: [bool, u8, i8, i16, i32, i64, float]
  # PyTorch sorts either way.
  ignore: [sorted]
  returns:
    values: {shape: "[unknown(self.numel())]"}
    inverse: {shape: "if return_inverse { self.sizes() } else { &[0] }", dtype: i64}
    counts: {shape: "[unknown(self.numel())]", dtype: i64}
  host:
    kernel: unique::unique
    reason: The output's size depends on the values.
  samples: ["i64[2,3]=[3,1,3,-2,1,3].permute(1,0), True, True, True", "f32[5]=[2,nan,-1,2,nan]", "bool[4], True, True", "f64[0], True, True, True"]

- op: _unique
  decompose: |
    let (values, inverse, _) = _unique2(self, sorted, return_inverse);
    (values, inverse)
  samples: ["i32[5] in 0..3, True, True", "f32[]"]

- op: unique_consecutive
  dtypes: [bool, u8, i8, i16, i32, i64, float]
  returns:
    values:
      shape: match dim { Some(dim) => unknown_along(self, dim), None => vec![unknown(self.numel())] }
      strides: outermost_strides(out.sizes(), dim.unwrap_or(0))
    inverse: {shape: "match dim { Some(dim) => vec![size(self, dim)], None if return_inverse => self.sizes().to_vec(), None => vec![0] }", dtype: i64}
    counts: {shape: "[unknown(self.numel())]", dtype: i64}
  host:
    kernel: unique::unique_consecutive
    reason: The output's size depends on the values.
  samples: ["i64[2,3]=[3,3,1,1,1,3], True, True", "f32[4]=[nan,nan,1,1]", "bool[0], True, True", "i64[2,3]=[1,1,0,2,2,2], dim=1"]

- op: unique_dim
  dtypes: [bool, u8, i8, i16, i32, i64, float]
  ignore: [sorted, return_inverse, return_counts]
  returns: &slices
    values: {shape: "unknown_along(self, dim)", strides: "outermost_strides(out.sizes(), dim)"}
    inverse: {shape: "[size(self, dim)]", dtype: i64}
    counts: {shape: "[unknown(size(self, dim))]", dtype: i64}
  host:
    kernel: unique::unique_slices
    reason: The output's size depends on the values.
  samples: ["i64[4,2]=[1,2,0,5,1,2,1,0], 0, True, True, True", "f32[3,2]=[1,2,0,5,1,2].permute(1,0), -1", "f32[0,2], 0"]
  rejects: ["f32[2,0], 0", "f32[], 0"]

- op: unique_dim_consecutive
  dtypes: [bool, u8, i8, i16, i32, i64, float]
  ignore: [return_inverse, return_counts]
  returns: *slices
  host:
    kernel: unique::consecutive_slices
    reason: The output's size depends on the values.
  samples: ["i64[2,4]=[1,1,0,1,2,2,5,2], 1, True, True"]
