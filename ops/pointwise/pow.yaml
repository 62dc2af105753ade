# Powers and roots.

- op: pow.Tensor_Tensor
  kind: pointwise
  dtypes: [int, float, complex]
  lower: power(self, exponent)
  samples:
    - f32[2,3] in 0..3.permute(1,0), f32[2]
    - f32[8]=[-2,-2,0,0,1,nan,-inf,0.5], f32[8]=[3,0.5,0,-1,nan,0,0.5,inf]
    - i64[8]=[2,1,-1,-1,0,3,0,-2], i64[8]=[-1,-5,-3,-2,-1,100,64,63]
    - u8[3], u8[3]=[0,5,200]
    - bf16[3] in 0..9, i64[]
    - c128[3]=[0,-2,1+1j], c64[3]=[2,0.5,1j]
  rejects: ["bool[2], bool[2]", "f32[2], f32[3]"]

- op: pow.Tensor_Scalar
  kind: pointwise
  promote: {args: [self, exponent]}
  static: [exponent]
  require:
    - that: "!promoted.is_integral() || exponent.to_i64() >= 0"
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
    - c64[3], 2
    - f64[2], 0.5+1j
  rejects: ["i64[2], -1", "u8[2], 300", "f16[2], 1e5"]

- op: pow.Scalar
  kind: pointwise
  promote: {args: [self, exponent]}
  dtypes: [int, float, complex]
  strides: contiguous
  lower: power(self, exponent)
  samples: ["10000, f32[2,3] in 0..1.permute(1,0)", "2, i64[4]=[0,62,64,-1]", "1, f32[2]=[nan,inf]", "0.5, i32[3]", "1e5, f16[1]=[0.5]", "1j, f32[3]"]
  rejects: ["True, bool[2]"]

- op: square
  out: cast
  decompose: pow::Tensor_Scalar(self, 2)
  samples: ["f32[2,3].permute(1,0)", "i8[2]=[-3,100]", "bool[2]=[0,1]", "f16[2]=[300,nan]"]

- op: float_power.Tensor_Tensor
  let: {dtype: "double_dtype(&[&self, &exponent])"}
  out: refuse
  decompose: pow::Tensor_Tensor(to::dtype(self, dtype), to::dtype(exponent, dtype))
  samples: ["f64[2,3] in 0..3.permute(1,0), f32[2]", "i64[3]=[2,-2,0], i8[3]=[-1,3,-1]", "bool[2], bf16[]", "c64[2], f32[2]"]
  rejects: ["f32[2], f32[3]"]

- op: float_power.Tensor_Scalar
  let: {dtype: "double_dtype(&[&self, &exponent])"}
  out: refuse
  decompose: pow::Tensor_Scalar(to::dtype(self, dtype), exponent)
  samples: ["f64[2,3].permute(1,0), 3", "i64[3]=[2,-2,0], -1", "f16[2] in 1..9, 1j"]

- op: float_power.Scalar
  let: {dtype: "double_dtype(&[&self, &exponent])"}
  out: refuse
  decompose: pow::Scalar(self, to::dtype(exponent, dtype))
  samples: ["0.1, f32[2,3].permute(1,0)", "2, i64[2]=[-1,100]"]

# Not derived, since these refuse a tensor that the result could only be rounded into.
- op: float_power_.Tensor
  require: &holds_a_double
    - that: self.dtype() == double_dtype(&[&self, &exponent])
      else: The base must have the result's dtype, which is f64 or c128.
  decompose: pow_::Tensor(self, to::dtype(exponent, self.dtype()))
  samples: ["f64[2,3] in 0..3.permute(1,0), i64[2]"]
  rejects: ["f32[2], f32[2]", "f64[2], c64[2]", "f64[1], f64[2]"]

- op: float_power_.Scalar
  require: *holds_a_double
  decompose: pow_::Scalar(self, exponent)
  samples: ["f64[2,3].permute(1,0), -2"]
  rejects: ["f32[2], 2"]

- op: sqrt
  kind: pointwise
  promote: {to: float}
  lower: sqrt(self)
  samples: ["f32[2,3] in 0..9.permute(1,0)", "f32[6]=[0,-1,inf,-inf,nan,1e30]", "f64[3] in 0..9", "bf16[3] in 0..9", "i64[3]", "c64[3]=[0.5-1.5j,-2,1+2j]"]

- op: rsqrt
  kind: pointwise
  promote: {to: float}
  lower: rsqrt(self)
  samples: ["f32[2,3] in 0..9.permute(1,0)", "f32[6]=[0,-0.0,-1,inf,nan,1e-30]", "f64[3] in 0..9", "bf16[3] in 0..9", "i64[3]", "c64[3]=[0.5-1.5j,-2,1+2j]"]

- op: hypot
  kind: pointwise
  dtypes: [float]
  lower: hypotenuse(self, other)
  samples: ["f32[2,3].permute(1,0), i64[2]", "f32[6]=[0,inf,nan,nan,3e30,-3e-30], f32[6]=[0,nan,-inf,1,4e30,4e-30]", "f64[2]=[1e300,1], f64[]=[1e300]", "bf16[3], bf16[3]"]
  rejects: ["i64[2], i64[2]"]
