# Pointwise arithmetic.

- op: add.Tensor
  also: [add.Scalar]
  kind: pointwise
  require:
    - that: can_scale(promoted, alpha)
      else: "`alpha` must be a number that the result's dtype can hold."
  lower: self + scale(other, alpha)
  samples:
    - f32[2,3], f32[3], alpha=2
    - i64[], bf16[4]
    - bool[4]=[0,0,1,1], bool[4]=[0,1,0,1]
    - f32[2,3,4].permute(2,0,1), 1
    - u8[3], 300, alpha=-1
    - f16[2]=[-2048,-60000], 2049
    - f32[3]=[inf,-inf,1], -inf
    - c64[2], f64[0,1]
    - f32[3], f32[3]=[nan,inf,1], alpha=0
    - c64[2]=[1,inf], c64[2]=[inf,1j]
  rejects: ["f32[2,3], f32[4]", "i32[2], i32[2], alpha=0.5", "u8[2], u8[2], alpha=300", "f32[2], f32[2], alpha=True"]

- op: sub.Tensor
  also: [sub.Scalar, subtract.Tensor, subtract.Scalar]
  kind: pointwise
  require:
    - that: "!self.dtype().is_bool() && !other.dtype().is_bool()"
      else: Bools cannot be subtracted. Use `^` or `~`.
    - that: can_scale(promoted, alpha)
      else: "`alpha` must be a number that the result's dtype can hold."
  lower: self - scale(other, alpha)
  samples: ["f32[2,3], f32[3], alpha=0.5", "u8[3], u8[3]", "i64[2,3].permute(1,0), 0.5", "bf16[3], f16[]", "f32[2]=[inf,1], inf"]
  rejects: ["bool[2], f32[2]", "f32[2], True", "i32[2], i32[2], alpha=0.5"]

- op: rsub.Tensor
  also: [rsub.Scalar]
  decompose: sub::Tensor(other, self, alpha)
  samples: ["f32[2,3], f32[3], alpha=2", "i64[2,3].permute(1,0), 1.0", "f32[2,3].permute(1,0), f32[3,2]", "u8[3], 1"]
  rejects: ["bool[2], 1"]

- op: mul.Tensor
  also: [mul.Scalar, multiply.Tensor, multiply.Scalar]
  kind: pointwise
  promote: {unrounded: [other]}
  lower: self * other
  samples:
    - f32[2,3], f32[3]
    - f16[2]=[0.001,-0.25], 1e5
    - f32[]=[1e5], f16[1]=[0.001]
    - u8[3], i8[3]
    - bool[4], bool[4]
    - f32[2,3].permute(1,0), i64[]
    - f32[3]=[inf,nan,1], 0
    - c64[2], 1-2j
  rejects: ["f32[2,3], f32[2]"]

- op: neg
  also: [negative]
  kind: pointwise
  dtypes: [int, float, complex]
  out: refuse
  lower: -self
  samples: ["f32[2,3].permute(1,0)", "u8[3]=[0,1,255]", "i8[2]=[-128,5]", "bf16[2]=[nan,inf]", "c64[]"]
  rejects: ["bool[2]"]

- op: positive
  dtypes: [int, float, complex]
  decompose: self
  samples: ["f32[2,3].permute(1,0)", "i8[]"]
  rejects: ["bool[2]"]

- op: abs
  also: [absolute]
  kind: pointwise
  dtypes: [int, float, complex]
  dtype: promoted.real()
  out: refuse
  lower: abs(self)
  samples: ["f32[2,3].permute(1,0)", "f16[2]=[-inf,nan]", "i8[2]=[-128,-5]", "u8[2]=[0,200]", "c64[2]"]
  rejects: ["bool[2]"]

# Not derived, since it refuses a complex tensor, although that could hold the result.
- op: abs_
  also: [absolute_]
  dtypes: [int, float]
  decompose: copy_(self, abs(self))
  samples: ["f32[2,3].permute(1,0)", "i8[2]=[-128,-5]"]
  rejects: ["c64[2]"]

- op: sign
  kind: pointwise
  dtypes: [bool, int, float]
  out: refuse
  lower: select(is_nan(self), zeros(self), sign(self))
  samples: ["f32[5]=[nan,-inf,-0.0,0.1,-3]", "i64[2,3].permute(1,0)", "u8[2]=[0,200]", "bool[2]=[0,1]"]
  rejects: ["c64[2]"]

- op: sgn
  kind: pointwise
  out: refuse
  lower: if promoted.is_complex() { sign(self) } else { select(is_nan(self), zeros(self), sign(self)) }
  samples: ["f32[5]=[nan,-inf,-0.0,0.1,-3]", "i64[2,3].permute(1,0)", "bool[2]=[0,1]", "c64[3]=[0,3-4j,1e30]"]

- op: heaviside
  kind: pointwise
  dtypes: [bool, int, float]
  out: refuse
  require:
    - that: self.dtype() == values.dtype()
      else: The tensors must have one dtype.
  lower: select(eq(self, zeros(self)), values, cast(gt(self, zeros(self)), self.dtype()))
  samples: ["f32[5]=[nan,-inf,-0.0,0.1,0], f32[5]=[1,2,3,4,nan]", "i64[2,3] in -1..2.permute(1,0), i64[]", "bool[2,1]=[0,1], bool[2]=[0,1]"]
  rejects: ["f32[2], f64[2]", "c64[2], c64[2]"]

- op: copysign.Tensor
  also: [copysign.Scalar]
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: select(has_sign_bit(other), -abs(self), abs(self))
  samples: ["f32[4]=[1,-2,inf,3], f32[4]=[-0.0,0,-1,-inf]", "i64[2,3].permute(1,0), -1", "f16[2], f64[2]"]
  rejects: ["c64[2], 1"]

- op: lerp.Tensor
  kind: pointwise
  dtypes: [float, complex]
  out: refuse
  require:
    - that: end.dtype() == self.dtype() && !end.dtype().is_integral()
      else: The ends must be floats of one dtype.
    - that: weight.rank() == 0 || weight.dtype() == self.dtype()
      else: The weight must have the dtype of the ends.
  lower: part_way(self, end, weight)
  samples: ["f32[2,3].permute(1,0), f32[2], f32[3,1]", "f32[2]=[1e9,1], f32[2]=[1,1e9], f32[2]=[1,0]", "bf16[3], bf16[3], f32[]=[0.999]", "f64[2], f64[2], i64[]", "c64[3], c64[3], c64[3]"]
  rejects: ["f32[2], f64[2], f32[2]", "f32[2], f32[2], f64[2]", "i64[2], i64[2], i64[2]"]

- op: lerp.Scalar
  kind: pointwise
  dtypes: [float, complex]
  require:
    - that: end.dtype() == self.dtype()
      else: The ends must be floats of one dtype.
    - that: weight.dtype().can_cast_to(promoted) && fits_in(weight, promoted.widened())
      else: The weight overflows the dtype.
  lower: part_way(self, end, cast(weight, self.dtype()))
  samples: ["f32[2,3].permute(1,0), f32[2], 0.1", "bf16[3], bf16[3], 0.999", "f64[], f64[2], 2", "c64[2], c64[2], 0.25+1j"]
  rejects: ["i64[2], i64[2], 0.5", "f32[2], f64[2], 0.5", "f32[2], f32[2], 1e39"]

- op: addcmul
  kind: pointwise
  dtypes: [int, float, complex]
  require:
    - that: fits_in(value, promoted.widened())
      else: The value overflows the dtype.
  lower: self + scale(tensor1, value) * tensor2
  samples: ["f32[2,3].permute(1,0), f32[2], f32[3,1], value=-0.5", "i64[3], i64[3], i32[3], value=1.5", "f16[1], f16[1]=[0.01], f16[1]=[0.01], value=1e5", "f64[], bf16[2], u8[2]"]
  rejects: ["bool[2], bool[2], bool[2]", "u8[2], u8[2], u8[2], value=300"]

- op: addcdiv
  kind: pointwise
  dtypes: [float, complex]
  require:
    - that: "!(tensor1.dtype().is_integral() && tensor2.dtype().is_integral())"
      else: The dividend or the divisor must be a float.
    - that: fits_in(value, promoted.widened())
      else: The value overflows the dtype.
  lower: self + scale(tensor1, value) / tensor2
  samples: ["f32[2,3].permute(1,0), f32[2], f32[3,1], value=-0.5", "i64[3], f32[3]=[1,0,-1], i64[3]=[0,0,2]", "bf16[3], bf16[3], bf16[3], value=2", "c64[2], f32[2], c64[2], value=1j"]
  rejects: ["f32[2], i64[2], i64[2]", "f32[2], f32[2], f32[2], value=1e39"]
