# Rounding, and the parts of a float. Integers are whole already, and stay as they are.

- op: floor
  kind: pointwise
  dtypes: [int, float]
  out: refuse
  lower: if promoted.is_float() { floor(self) } else { self }
  samples: ["f32[2,3].permute(1,0)", "f32[8]=[0.5,1.5,2.5,-0.5,-2.5,1e30,-inf,nan]", "bf16[3]", "i64[1]=[9007199254740993]"]
  rejects: ["bool[2]", "c64[2]"]

- op: ceil
  kind: pointwise
  dtypes: [int, float]
  out: refuse
  lower: if promoted.is_float() { ceil(self) } else { self }
  samples: ["f32[2,3].permute(1,0)", "f32[8]=[0.5,1.5,2.5,-0.5,-2.5,1e30,-inf,nan]", "bf16[3]", "i64[1]=[9007199254740993]"]
  rejects: ["bool[2]", "c64[2]"]

- op: round
  kind: pointwise
  dtypes: [int, float]
  out: refuse
  lower: if promoted.is_float() { round(self) } else { self }
  samples: ["f32[2,3].permute(1,0)", "f32[8]=[0.5,1.5,2.5,-0.5,-2.5,1e30,-inf,nan]", "bf16[3]", "i64[1]=[9007199254740993]"]
  rejects: ["bool[2]", "c64[2]"]

- op: trunc
  also: [fix]
  kind: pointwise
  dtypes: [int, float]
  out: refuse
  lower: if promoted.is_float() { round_to_zero(self) } else { self }
  samples: ["f32[2,3].permute(1,0)", "f32[8]=[0.5,1.5,2.5,-0.5,-2.5,1e30,-inf,nan]", "bf16[3]", "i64[1]=[9007199254740993]"]
  rejects: ["bool[2]", "c64[2]"]

- op: round.decimals
  also: [special_round]
  kind: pointwise
  dtypes: [float]
  out: refuse
  lower: round_to_decimals(self, decimals)
  samples: ["f32[2,3].permute(1,0), decimals=2", "f64[3]=[150,250,-1234.5], decimals=-2", "f16[2]=[1000.5,0.1234], decimals=3", "f32[2]=[0.5,1.5], decimals=0", "f32[1], decimals=40"]
  rejects: ["i64[2], decimals=1"]

- op: frac
  kind: pointwise
  dtypes: [float]
  out: refuse
  lower: self - round_to_zero(self)
  samples: ["f32[2,3].permute(1,0)", "f64[4]=[-2.5,1e30,inf,nan]", "f16[3]"]
  rejects: ["i64[2]"]

- op: frexp.Tensor
  kind: pointwise
  dtypes: [float]
  returns: {mantissa: {}, exponent: {dtype: i32}}
  out: refuse
  lower: mantissa_and_exponent(self)
  samples: ["f32[2,3].permute(1,0)", "f32[7]=[0,-inf,nan,-1e-40,-8,1,3e38]", "f64[3]=[1e-310,1e300,-0.3]", "f16[2]=[1e-7,65504]", "bf16[]"]
  rejects: ["i64[2]"]

- op: ldexp.Tensor
  rule: pointwise(rescaled_dtype(self, other), &[&self, &other])
  out: cast
  lower: times_power_of_two(self, other, out.dtype())
  samples:
    - f32[2,3].permute(1,0), i64[2]
    - f32[5]=[1,0,1e-30,1e30,nan], i32[5]=[200,200,200,-200,1]
    - f64[3]=[1e-300,1e300,0], i64[3]=[2000,-2000,100000]
    - f32[3]=[0,1e-30,3], f32[3]=[200,200,0.5]
    - bf16[3], bf16[3]
    - i64[3], i64[3]
    - f16[], i8[2]
  rejects: ["f32[2], bool[2]", "f32[2], i64[3]"]

- op: nextafter
  kind: pointwise
  dtypes: [float]
  widen: false
  lower: next_float(self, other)
  samples:
    - f32[2,3].permute(1,0), f32[2]
    - f32[7]=[0,0,inf,3.4028235e38,-3.4028235e38,nan,1], f32[7]=[-1,-0.0,0,inf,-inf,1,nan]
    - f16[3]=[65504,-inf,1], f16[3]=[inf,0,1]
    - bf16[3]=[3.3895e38,-inf,0], bf16[]=[inf]
    - f64[2]=[-inf,1.7976931348623157e308], f64[1]=[inf]
  rejects: ["i64[2], i64[2]"]
