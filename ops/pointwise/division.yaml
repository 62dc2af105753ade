# Quotients, remainders and divisors.

- op: div.Tensor
  also: [div.Scalar, divide.Tensor, divide.Scalar, true_divide.Tensor, true_divide.Scalar]
  kind: pointwise
  promote: {to: float, unrounded: [other]}
  lower: divide(self, other)
  samples: ["f32[2,3].permute(1,0), f32[2]", "i64[3]=[1,0,-1], 0", "bool[2], u8[2]", "f16[2]=[1000,-3], 1e5", "f64[2]=[inf,1], -inf", "c64[2], c64[2]"]
  rejects: ["f32[2,3], f32[2]", "f16[2], c64[]"]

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

- op: reciprocal
  kind: pointwise
  promote: {to: float}
  lower: 1.0 / self
  samples: ["f32[2,3].permute(1,0)", "f32[4]=[0,-0.0,inf,nan]", "i64[3]=[0,2,-4]", "bf16[3]", "c64[3]"]

- op: gcd
  kind: pointwise
  dtypes: [int]
  lower: common_divisor(self, other, out.sizes())
  samples: &divisors
    - i64[2,3].permute(1,0), i32[2]
    - i64[4]=[0,0,-12,7540113804746346429], i64[4]=[0,-5,0,4660046610375530309]
    - i8[4]=[-128,-128,100,100], i8[4]=[6,-1,2,3]
    - u8[3]=[255,200,0], u8[]=[15]
    - i32[0], i32[1]
  rejects: &no_divisors ["f32[2], i64[2]", "bool[2], bool[2]"]

- op: lcm
  kind: pointwise
  dtypes: [int]
  lower: common_multiple(self, other, out.sizes())
  samples: *divisors
  rejects: *no_divisors
