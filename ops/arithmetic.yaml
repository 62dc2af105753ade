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

- op: div.Tensor
  also: [div.Scalar, divide.Tensor, divide.Scalar, true_divide.Tensor, true_divide.Scalar]
  kind: pointwise
  promote: {to: float, unrounded: [other]}
  lower: divide(self, other)
  samples: ["f32[2,3].permute(1,0), f32[2]", "i64[3]=[1,0,-1], 0", "bool[2], u8[2]", "f16[2]=[1000,-3], 1e5", "f64[2]=[inf,1], -inf", "c64[2], c64[2]"]
  rejects: ["f32[2,3], f32[2]", "f16[2], c64[]"]

- op: neg
  also: [negative]
  kind: pointwise
  dtypes: [int, float, complex]
  out: refuse
  lower: -self
  samples: ["f32[2,3].permute(1,0)", "u8[3]=[0,1,255]", "i8[2]=[-128,5]", "bf16[2]=[nan,inf]", "c64[]"]
  rejects: ["bool[2]"]

- op: div.Tensor_mode
  also: [div.Scalar_mode, divide.Tensor_mode, divide.Scalar_mode]
  kind: pointwise
  promote: {unrounded: [other]}
  let: {rounding: "Rounding::new(rounding_mode, promoted)"}
  dtype: rounding.dtype()
  lower: rounding.quotient(self, other)
  samples:
    - i64[6]=[7,-7,7,-7,6,0], i64[6]=[2,2,-2,-2,-3,5], rounding_mode='floor'
    - i32[2,2]=[7,-7,7,-7].permute(1,0), i32[2]=[2,-2], rounding_mode='trunc'
    - f32[6]=[7.5,-7.5,1,-1,inf,0], f32[6]=[2,2,0,inf,1,0], rounding_mode='trunc'
    - f64[3]=[49,-98,1e300], 49, rounding_mode='trunc'
    - bf16[2]=[255,3], bf16[2]=[1.9921875,0.30078125], rounding_mode='trunc'
    - f16[1]=[1000], 0.3, rounding_mode='trunc'
    - i64[3]=[7,-7,0], i64[1]=[0], rounding_mode=None
    - -9223372036854775808, -1, rounding_mode='floor'
  rejects:
    - i64[2], i64[2]=[1,0], rounding_mode='trunc'
    - 7, 0, rounding_mode='trunc'
    - bool[2], bool[2]=1, rounding_mode='floor'
    - c64[2], 2, rounding_mode='trunc'
    - f32[2], 2, rounding_mode='round'

- op: floor_divide
  also: [floor_divide.Scalar]
  out: cast
  decompose: div::Tensor_mode(self, other, rounding_mode = "floor")
  samples:
    - f32[8]=[7.5,-7.5,1,-1,1,-1,inf,0], f32[8]=[-2,2,0,0,inf,inf,1,0]
    - f32[4]=[1,-1,1e30,0.3], 0.1
    - f64[3]=[49,-98,147], 49
    - f16[2]=[1000,-1000], 0.3
    - i64[3]=[9223372036854775807,-9223372036854775807,-9], 4
    - u8[3], u8[3] in 1..5
    - i64[0], 0
  rejects: ["i64[2], 0", "u8[2], 256", "7, 0"]

- op: remainder.Tensor
  also: [remainder.Scalar, remainder.Scalar_Tensor]
  kind: pointwise
  dtypes: [int, float]
  lower: floored_remainder(self, other)
  samples:
    - i64[6]=[7,-7,7,-7,6,-9223372036854775808], i64[6]=[2,2,-2,-2,-3,-1]
    - f32[8]=[7.5,-7.5,7.5,1,1,-1,inf,1e30], f32[8]=[2,2,-2,0,inf,inf,1,7]
    - f16[2]=[1000,-1000], 0.3
    - u8[2,3].permute(1,0), 4
    - -9223372036854775808, -1
  rejects: ["i64[2], i64[2]=[1,0]", "i32[2], 0", "7, 0", "bool[2], bool[2]=1"]

- op: fmod.Tensor
  also: [fmod.Scalar]
  kind: pointwise
  dtypes: [int, float]
  lower: checked_rem(self, other)
  samples:
    - i64[6]=[7,-7,7,-7,6,-9223372036854775808], i64[6]=[2,2,-2,-2,-3,-1]
    - f32[8]=[7.5,-7.5,7.5,1,1,-1,inf,1e30], f32[8]=[2,2,-2,0,inf,inf,1,7]
    - bf16[2]=[1000,-1000], 0.3
    - i8[2,3].permute(1,0), 2.5
  rejects: ["i64[2], i64[2]=[1,0]", "7, 0", "bool[2], bool[2]=1"]

- op: pow.Tensor_Tensor
  kind: pointwise
  dtypes: [int, float]
  lower: power(self, exponent)
  samples:
    - f32[2,3] in 0..3.permute(1,0), f32[2]
    - f32[8]=[-2,-2,0,0,1,nan,-inf,0.5], f32[8]=[3,0.5,0,-1,nan,0,0.5,inf]
    - i64[8]=[2,1,-1,-1,0,3,0,-2], i64[8]=[-1,-5,-3,-2,-1,100,64,63]
    - u8[3], u8[3]=[0,5,200]
    - bf16[3] in 0..9, i64[]
  rejects: ["bool[2], bool[2]", "f32[2], f32[3]"]

- op: pow.Tensor_Scalar
  kind: pointwise
  promote: {args: [self, exponent]}
  static: [exponent]
  dtypes: [bool, int, float]
  require:
    - that: promoted.is_float() || exponent.to_i64() >= 0
      else: An integer has no negative integer power.
    - that: promoted == f32 || fits_in(exponent, promoted)
      else: The exponent overflows the dtype.
  lower: fixed_power(self, exponent, promoted)
  samples:
    - f32[2,3].permute(1,0), 2
    - f32[3]=[-2,1.5,nan], 3.0
    - f32[4]=[-inf,-0.0,4,-1], 0.5
    - f32[4]=[-inf,-0.0,4,inf], -0.5
    - f16[3]=[-inf,-0.0,4], 0.5
    - f64[3]=[0,-2,inf], -2
    - f32[3]=[nan,0,2], 0
    - bf16[2]=[1000,-1], 2.007
    - i64[3]=[3,-2,0], 100
    - i32[3] in 1..9, -1.0
    - bool[2]=[1,0], False
  rejects: ["i64[2], -1", "u8[2], 300", "f16[2], 1e5"]

- op: pow.Scalar
  kind: pointwise
  promote: {args: [self, exponent]}
  dtypes: [int, float]
  strides: contiguous
  lower: power(self, exponent)
  samples: ["10000, f32[2,3] in 0..1.permute(1,0)", "2, i64[4]=[0,62,64,-1]", "1, f32[2]=[nan,inf]", "0.5, i32[3]", "1e5, f16[1]=[0.5]"]
  rejects: ["True, bool[2]"]

- op: square
  out: cast
  decompose: pow::Tensor_Scalar(self, 2)
  samples: ["f32[2,3].permute(1,0)", "i8[2]=[-3,100]", "bool[2]=[0,1]", "f16[2]=[300,nan]"]

- op: reciprocal
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: 1.0 / self
  samples: ["f32[2,3].permute(1,0)", "f32[4]=[0,-0.0,inf,nan]", "i64[3]=[0,2,-4]", "bf16[3]"]

- op: abs
  kind: pointwise
  dtypes: [int, float, complex]
  dtype: promoted.real()
  out: refuse
  lower: abs(self)
  samples: ["f32[2,3].permute(1,0)", "f16[2]=[-inf,nan]", "i8[2]=[-128,-5]", "u8[2]=[0,200]", "c64[2]"]
  rejects: ["bool[2]"]

# Not derived, since it refuses a complex tensor, although that could hold the result.
- op: abs_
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
  dtypes: [float]
  out: refuse
  require:
    - that: self.dtype().is_float() && end.dtype() == self.dtype()
      else: The ends must be floats of one dtype.
    - that: weight.rank() == 0 || weight.dtype() == self.dtype()
      else: The weight must have the dtype of the ends.
  lower: part_way(self, end, weight)
  samples: ["f32[2,3].permute(1,0), f32[2], f32[3,1]", "f32[2]=[1e9,1], f32[2]=[1,1e9], f32[2]=[1,0]", "bf16[3], bf16[3], f32[]=[0.999]", "f64[2], f64[2], i64[]"]
  rejects: ["f32[2], f64[2], f32[2]", "f32[2], f32[2], f64[2]", "i64[2], i64[2], i64[2]"]

- op: lerp.Scalar
  kind: pointwise
  dtypes: [float]
  require:
    - that: end.dtype() == self.dtype()
      else: The ends must be floats of one dtype.
    - that: fit_as_reals(&[weight], promoted.widened())
      else: The weight overflows the dtype.
  lower: part_way(self, end, cast(weight, self.dtype()))
  samples: ["f32[2,3].permute(1,0), f32[2], 0.1", "bf16[3], bf16[3], 0.999", "f64[], f64[2], 2"]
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
  dtypes: [float]
  require:
    - that: "!(tensor1.dtype().is_integral() && tensor2.dtype().is_integral())"
      else: The dividend or the divisor must be a float.
    - that: fits_in(value, promoted.widened())
      else: The value overflows the dtype.
  lower: self + divide(scale(tensor1, value), tensor2)
  samples: ["f32[2,3].permute(1,0), f32[2], f32[3,1], value=-0.5", "i64[3], f32[3]=[1,0,-1], i64[3]=[0,0,2]", "bf16[3], bf16[3], bf16[3], value=2"]
  rejects: ["f32[2], i64[2], i64[2]", "f32[2], f32[2], f32[2], value=1e39"]
