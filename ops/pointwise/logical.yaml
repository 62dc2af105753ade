# Logic on truth values and on bits.

- op: logical_and
  kind: pointwise
  dtype: bool
  lower: cast(self, bool) & cast(other, bool)
  samples: ["bool[2,1]=[0,1], bool[2]=[0,1]", "f32[2,2]=[nan,-0.0,0.1,0].permute(1,0), i64[2]=[0,-3]", "u8[2]=[0,1], i64[]=[256]", "c64[2]=[0,0+1j], f64[1]"]
  rejects: ["bool[2], bool[3]"]

- op: logical_or
  kind: pointwise
  dtype: bool
  lower: cast(self, bool) | cast(other, bool)
  samples: ["bool[2,1]=[0,1], bool[2]=[0,1]", "f32[2,2]=[nan,-0.0,0.1,0].permute(1,0), i64[2]=[0,-3]", "u8[2]=[0,1], i64[]=[256]", "c64[2]=[0,0+1j], f64[1]"]
  rejects: ["bool[2], bool[3]"]

- op: logical_xor
  kind: pointwise
  dtype: bool
  lower: cast(self, bool) ^ cast(other, bool)
  samples: ["bool[2,1]=[0,1], bool[2]=[0,1]", "f32[2,2]=[nan,-0.0,0.1,0].permute(1,0), i64[2]=[0,-3]", "u8[2]=[0,1], i64[]=[256]", "c64[2]=[0,0+1j], f64[1]"]
  rejects: ["bool[2], bool[3]"]

- op: logical_not
  kind: pointwise
  dtype: bool
  lower: "!cast(self, bool)"
  samples: ["bool[2,3].permute(1,0)", "f32[4]=[nan,-0.0,0.1,0]", "i64[]=[0]", "c64[2]=[0,0+1j]"]

- op: bitwise_and.Tensor
  also: [bitwise_and.Scalar, bitwise_and.Scalar_Tensor, __and__.Tensor, __and__.Scalar]
  kind: pointwise
  dtypes: [bool, int]
  lower: self & other
  samples: ["bool[2,1]=[0,1], bool[2]=[0,1]", "i64[2,3].permute(1,0), i64[2]", "u8[3], -2", "bool[3], i8[3]"]
  rejects: ["f32[2], i64[2]", "i64[2], 1.0"]

- op: bitwise_or.Tensor
  also: [bitwise_or.Scalar, bitwise_or.Scalar_Tensor, __or__.Tensor, __or__.Scalar]
  kind: pointwise
  dtypes: [bool, int]
  lower: self | other
  samples: ["bool[2,1]=[0,1], bool[2]=[0,1]", "i64[2,3].permute(1,0), i64[2]", "u8[3], -2", "bool[3], i8[3]"]
  rejects: ["f32[2], i64[2]", "i64[2], 1.0"]

- op: bitwise_xor.Tensor
  also: [bitwise_xor.Scalar, bitwise_xor.Scalar_Tensor, __xor__.Tensor, __xor__.Scalar]
  kind: pointwise
  dtypes: [bool, int]
  lower: self ^ other
  samples: ["bool[2,1]=[0,1], bool[2]=[0,1]", "i64[2,3].permute(1,0), i64[2]", "u8[3], -2", "bool[3], i8[3]"]
  rejects: ["f32[2], i64[2]", "i64[2], 1.0"]

- op: bitwise_not
  kind: pointwise
  dtypes: [bool, int]
  out: refuse
  lower: "!self"
  samples: ["bool[2,3].permute(1,0)", "i64[3]", "u8[2]=[0,200]"]
  rejects: ["f32[2]"]

- op: bitwise_left_shift.Tensor
  also: [bitwise_left_shift.Tensor_Scalar, bitwise_left_shift.Scalar_Tensor, __lshift__.Tensor, __lshift__.Scalar]
  kind: pointwise
  dtypes: [int]
  lower: shift_left(self, other)
  samples: ["i8[4]=[1,-1,1,-3], i8[4]=[9,-1,7,2]", "i64[2,3].permute(1,0), 40", "u8[2]=[255,1], u8[2]=[4,8]"]
  rejects: ["f32[2], 1", "bool[2], bool[2]"]

- op: bitwise_right_shift.Tensor
  also: [bitwise_right_shift.Tensor_Scalar, bitwise_right_shift.Scalar_Tensor, __rshift__.Tensor, __rshift__.Scalar]
  kind: pointwise
  dtypes: [int]
  lower: if promoted.is_unsigned() { shift_right_logical(self, other) } else { shift_right_arithmetic(self, other) }
  samples: ["i8[4]=[100,-8,-8,-7], i8[4]=[9,-1,8,1]", "i64[2,3].permute(1,0), 1", "u8[3]=[255,255,255], u8[3]=[4,7,8]"]
  rejects: ["f32[2], 1", "bool[2], bool[2]"]
