# Comparisons, tests of single elements, and choices between elements.

- op: eq.Tensor
  also: [eq.Scalar]
  kind: pointwise
  promote: {args: []}
  let: &equality {equality: "Equality::new(self, other)"}
  rule: equality.output(self, other)?
  dtype: bool
  lower: eq(equality.operand(self), equality.operand(other))
  samples:
    - f32[5]=[nan,-inf,-0.0,1,2], f32[5]=[nan,-inf,0,2,1]
    - i64[2,3] in 0..3.permute(1,0), 1
    - f16[2]=[0.1,inf], 0.1
    - u8[3]=[43,44,45], 300
    - c64[2]=[1,1+1j], bool[]=[1]
    - f16[2]=[0.1,1], 0.1+0j
    - bf16[2]=[0.1,1], c128[]=1+1j
  rejects: ["f32[2], f32[3]"]

- op: ne.Tensor
  also: [ne.Scalar, not_equal.Tensor, not_equal.Scalar]
  kind: pointwise
  promote: {args: []}
  let: *equality
  rule: equality.output(self, other)?
  dtype: bool
  lower: ne(equality.operand(self), equality.operand(other))
  samples:
    - f32[5]=[nan,-inf,-0.0,1,2], f32[5]=[nan,-inf,0,2,1]
    - i64[2,3] in 0..3.permute(1,0), 1
    - f16[2]=[0.1,inf], 0.1
    - u8[3]=[43,44,45], 300
    - c64[2]=[1,1+1j], bool[]=[1]
    - f16[2]=[0.1,1], 0.1+0j
    - bf16[2]=[0.1,1], c128[]=1+1j
  rejects: ["f32[2], f32[3]"]

- op: lt.Tensor
  also: [lt.Scalar, less.Tensor, less.Scalar]
  kind: pointwise
  dtypes: [bool, int, float]
  dtype: bool
  lower: lt(self, other)
  samples:
    - f32[5]=[nan,-inf,-0.0,1,2], f32[5]=[nan,-inf,0,2,1]
    - i64[2,3] in 0..3.permute(1,0), 1
    - f16[2]=[0.1,inf], 0.1
    - u8[3]=[43,44,45], 300
    - bool[2,1]=[0,1], bool[2]=[0,1]
  rejects: ["f32[2], f32[3]", "c64[2], 1"]

- op: le.Tensor
  also: [le.Scalar, less_equal.Tensor, less_equal.Scalar]
  kind: pointwise
  dtypes: [bool, int, float]
  dtype: bool
  lower: le(self, other)
  samples:
    - f32[5]=[nan,-inf,-0.0,1,2], f32[5]=[nan,-inf,0,2,1]
    - i64[2,3] in 0..3.permute(1,0), 1
    - f16[2]=[0.1,inf], 0.1
    - u8[3]=[43,44,45], 300
    - bool[2,1]=[0,1], bool[2]=[0,1]
  rejects: ["f32[2], f32[3]", "c64[2], 1"]

- op: gt.Tensor
  also: [gt.Scalar, greater.Tensor, greater.Scalar]
  kind: pointwise
  dtypes: [bool, int, float]
  dtype: bool
  lower: gt(self, other)
  samples:
    - f32[5]=[nan,-inf,-0.0,1,2], f32[5]=[nan,-inf,0,2,1]
    - i64[2,3] in 0..3.permute(1,0), 1
    - f16[2]=[0.1,inf], 0.1
    - u8[3]=[43,44,45], 300
    - bool[2,1]=[0,1], bool[2]=[0,1]
  rejects: ["f32[2], f32[3]", "c64[2], 1"]

- op: ge.Tensor
  also: [ge.Scalar, greater_equal.Tensor, greater_equal.Scalar]
  kind: pointwise
  dtypes: [bool, int, float]
  dtype: bool
  lower: ge(self, other)
  samples:
    - f32[5]=[nan,-inf,-0.0,1,2], f32[5]=[nan,-inf,0,2,1]
    - i64[2,3] in 0..3.permute(1,0), 1
    - f16[2]=[0.1,inf], 0.1
    - u8[3]=[43,44,45], 300
    - bool[2,1]=[0,1], bool[2]=[0,1]
  rejects: ["f32[2], f32[3]", "c64[2], 1"]

- op: equal
  decompose: self.sizes() == other.sizes() && item(all(eq::Tensor(self, other))).to_bool()
  samples: ["f32[2,2]=[1,2,3,4].permute(1,0), i64[2,2]=[1,3,2,4]", "f32[2]=[1,nan], f32[2]=[1,nan]", "f32[2]=1, f32[1]=1", "i64[2]=[1,2], i64[2]=[1,3]", "f32[0], bool[0]"]

- op: isclose
  kind: pointwise
  dtype: bool
  require:
    - that: self.dtype() == other.dtype()
      else: The tensors must have one dtype.
    - that: rtol >= 0.0 && atol >= 0.0
      else: The tolerances must not be negative.
  lower: is_close(self, other, rtol, atol, equal_nan)
  samples: &closeness
    - f32[6]=[1,1,inf,inf,nan,0], f32[6]=[1.000005,1.0001,inf,-inf,nan,1e-9]
    - f64[2,2]=[nan,1,2,inf].permute(1,0), f64[2]=[nan,3], 0.5, 0, True
    - bf16[3]=[1,2,100], bf16[3]=[1.0078125,2,101], 0.01
    - u8[2]=[1,3], u8[]=[2], atol=1
    - i64[1]=[16777217], i64[1]=[16777216], 0, 0
    - c64[2]=[1j,1], c64[2]=[1j,1+1e-6j]
    - bool[2]=[0,1], bool[2]=1
  rejects: &no_closeness ["f32[2], f64[2]", "f32[2], f32[2], -1", "f32[2], f32[3]"]

- op: allclose
  decompose: item(all(isclose(self, other, rtol, atol, equal_nan))).to_bool()
  samples: *closeness
  rejects: *no_closeness

- op: isnan
  kind: pointwise
  dtype: bool
  out: refuse
  lower: is_nan(self)
  samples: ["f32[2,3]=[nan,inf,-inf,0,-0.0,-1].permute(1,0)", "f16[3]=[nan,-inf,65504]", "i64[3]", "bool[]", "c64[2]=[1,inf]"]

- op: isinf
  kind: pointwise
  dtype: bool
  out: refuse
  lower: is_infinite(self)
  samples: ["f32[2,3]=[nan,inf,-inf,0,-0.0,-1].permute(1,0)", "f16[3]=[nan,-inf,65504]", "i64[3]", "bool[]", "c64[2]=[1,inf]"]

- op: isfinite
  kind: pointwise
  dtype: bool
  lower: is_finite(self)
  samples: ["f32[2,3]=[nan,inf,-inf,0,-0.0,-1].permute(1,0)", "f16[3]=[nan,-inf,65504]", "i64[3]", "bool[]", "c64[2]=[1,inf]"]

- op: isposinf
  kind: pointwise
  dtypes: [bool, int, float]
  dtype: bool
  out: refuse
  lower: is_infinite(self) & gt(self, zeros(self))
  samples: ["f32[2,3]=[nan,inf,-inf,0,-0.0,-1].permute(1,0)", "f16[3]=[nan,-inf,65504]", "i64[3]", "bool[]"]
  rejects: ["c64[2]"]

- op: isneginf
  kind: pointwise
  dtypes: [bool, int, float]
  dtype: bool
  out: refuse
  lower: is_infinite(self) & lt(self, zeros(self))
  samples: ["f32[2,3]=[nan,inf,-inf,0,-0.0,-1].permute(1,0)", "f16[3]=[nan,-inf,65504]", "i64[3]", "bool[]"]
  rejects: ["c64[2]"]

- op: signbit
  kind: pointwise
  dtypes: [bool, int, float]
  dtype: bool
  out: refuse
  lower: has_sign_bit(self)
  samples: ["f32[2,3]=[nan,inf,-inf,0,-0.0,-1].permute(1,0)", "f16[3]=[nan,-inf,65504]", "i64[3]", "bool[]"]
  rejects: ["c64[2]"]

- op: where.self
  kind: pointwise
  promote: {args: [self, other]}
  widen: false
  out: refuse
  require:
    - that: is_condition(condition)
      else: The condition must be bool.
  lower: select(cast(condition, bool), self, other)
  samples: ["bool[3]=[1,0,1], f32[3]=[nan,-inf,2], i64[3] in -9..9", "bool[], f32[2,3].permute(1,0), f64[]", "u8[2]=[0,7], f16[2], bf16[2,1]"]
  rejects: ["f32[2], f32[2], f32[2]", "bool[2], f32[3], f32[3]"]

- op: where.ScalarOther
  decompose: where::self(condition, self, scalar_tensor(other, dtype = common_dtype(&[&self.meta(), &other])))
  samples: ["bool[2]=[1,0], f32[2,3].permute(1,0), -inf", "bool[2]=[1,0], f16[2], -1e9", "bool[2]=[1,0], i32[2], 0.5", "bool[2]=[1,0], u8[], -1"]
  rejects: ["bool[2], u8[2], 300"]

- op: where.ScalarSelf
  decompose: where::self(condition, scalar_tensor(self, dtype = common_dtype(&[&self, &other.meta()])), other)
  samples: ["bool[2]=[1,0], nan, f64[2,3].permute(1,0)", "bool[2]=[1,0], 2, bool[2]"]
  rejects: ["bool[2], 1e39, f32[2]"]

- op: where.Scalar
  let: {dtype: "common_dtype(&[&self, &other])"}
  decompose: where::self(condition, scalar_tensor(self, dtype = dtype), scalar_tensor(other, dtype = dtype))
  samples: ["bool[2,3].permute(1,0), 0, -inf", "bool[2]=[1,0], True, 7", "bool[], True, False"]
  rejects: ["i64[2], 1, 2"]
