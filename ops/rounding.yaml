# Rounding. Integers are whole already, and stay as they are.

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
  kind: pointwise
  dtypes: [int, float]
  out: refuse
  lower: if promoted.is_float() { round_to_zero(self) } else { self }
  samples: ["f32[2,3].permute(1,0)", "f32[8]=[0.5,1.5,2.5,-0.5,-2.5,1e30,-inf,nan]", "bf16[3]", "i64[1]=[9007199254740993]"]
  rejects: ["bool[2]", "c64[2]"]

- op: round.decimals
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
