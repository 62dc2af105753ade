# Circular and hyperbolic functions, and angles.

- op: sin
  kind: pointwise
  promote: {to: float}
  lower: sin(self)
  samples: ["f32[2,3].permute(1,0)", "f32[6]=[inf,-inf,nan,0,1e4,-1e20]", "f64[3]", "bf16[3]", "i64[3]", "c64[3]=[0.5-1.5j,-2,1+2j]"]

- op: cos
  kind: pointwise
  promote: {to: float}
  lower: cos(self)
  samples: ["f32[2,3].permute(1,0)", "f32[6]=[inf,-inf,nan,0,1e4,-1e20]", "f64[3]", "bf16[3]", "i64[3]", "c64[3]=[0.5-1.5j,-2,1+2j]"]

- op: tan
  kind: pointwise
  promote: {to: float}
  lower: tan(self)
  samples: ["f32[2,3].permute(1,0)", "f32[6]=[inf,-inf,nan,0,1e4,-1e20]", "f64[3]", "bf16[3]", "i64[3]", "c64[3]=[0.5-1.5j,-2,1+2j]"]

- op: asin
  also: [arcsin]
  kind: pointwise
  promote: {to: float}
  lower: float_function("chlo.asin", self)
  samples: ["f32[2,3] in -1..1.permute(1,0)", "f32[6]=[-1,1,1.5,nan,inf,1e-10]", "f64[3] in -1..1", "bf16[3] in -1..1", "i64[3]", "c64[3]=[0.5-1.5j,-2,1+2j]"]

- op: acos
  also: [arccos]
  kind: pointwise
  promote: {to: float}
  lower: float_function("chlo.acos", self)
  samples: ["f32[2,3] in -1..1.permute(1,0)", "f32[6]=[-1,1,1.5,nan,inf,0]", "f64[3] in -1..1", "bf16[3] in -1..1", "i64[3]", "c64[3]=[0.5-1.5j,-2,1+2j]"]

- op: atan
  also: [arctan]
  kind: pointwise
  promote: {to: float}
  lower: float_function("chlo.atan", self)
  samples: ["f32[2,3].permute(1,0)", "f32[6]=[inf,-inf,nan,0,1e30,1e-10]", "f64[3]", "bf16[3]", "i64[3]", "c64[3]=[0.5-1.5j,-2,1+2j]"]

- op: atan2
  also: [arctan2]
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: atan2(self, other)
  samples: ["f32[2,3].permute(1,0), f32[2]", "f32[6]=[0,-0.0,0,inf,1,nan], f32[6]=[-1,-1,0,-inf,0,1]", "i64[3], bool[3]", "f16[3], f64[]"]
  rejects: ["c64[2], f32[2]"]

- op: sinh
  kind: pointwise
  promote: {to: float}
  lower: in_double_precision("chlo.sinh", self)
  samples: ["f32[2,3].permute(1,0)", "f32[6]=[inf,-inf,nan,1e-10,-88,100]", "f64[3]", "bf16[3]", "i64[3]", "c64[3]=[0.5-1.5j,-2,1+2j]"]

- op: cosh
  kind: pointwise
  promote: {to: float}
  lower: in_double_precision("chlo.cosh", self)
  samples: ["f32[2,3].permute(1,0)", "f32[6]=[inf,-inf,nan,0,-88,100]", "f64[3]", "bf16[3]", "i64[3]", "c64[3]=[0.5-1.5j,-2,1+2j]"]

- op: tanh
  kind: pointwise
  promote: {to: float}
  lower: tanh(self)
  samples: ["f32[2,3].permute(1,0)", "f32[6]=[inf,-inf,nan,1e-10,-20,8]", "f64[3]", "bf16[3]", "i64[3]", "c64[3]=[0.5-1.5j,-2,1+2j]"]

- op: asinh
  also: [arcsinh]
  kind: pointwise
  promote: {to: float}
  lower: float_function("chlo.asinh", self)
  samples: ["f32[2,3].permute(1,0)", "f32[6]=[inf,-inf,nan,1e-10,-1e30,0]", "f64[3]", "bf16[3]", "i64[3]", "c64[3]=[0.5-1.5j,-2,1+2j]"]

- op: acosh
  also: [arccosh]
  kind: pointwise
  promote: {to: float}
  lower: float_function("chlo.acosh", self)
  samples: ["f32[2,3] in 1..9.permute(1,0)", "f32[6]=[inf,-inf,nan,1,0.5,1e30]", "f64[3] in 1..9", "bf16[3] in 1..9", "i64[3]", "c64[3]=[0.5-1.5j,-2,1+2j]"]

- op: atanh
  also: [arctanh]
  kind: pointwise
  promote: {to: float}
  lower: float_function("chlo.atanh", self)
  samples: ["f32[2,3] in -1..1.permute(1,0)", "f32[6]=[-1,1,1.5,nan,inf,1e-10]", "f64[3] in -1..1", "bf16[3] in -1..1", "i64[3]", "c64[3]=[0.5-1.5j,-2,1+2j]"]

- op: sinc
  also: [special_sinc]
  kind: pointwise
  promote: {to: float}
  lower: select(eq(self, 0), 1, sin(PI * self) / (PI * self))
  samples: ["f32[2,3].permute(1,0)", "f32[5]=[0,inf,nan,1e-20,1e10]", "f64[3]", "bf16[3]", "i64[3]", "c64[2]=[0,0.5-0.25j]"]

- op: deg2rad
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: self * (PI / 180.0)
  samples: &angles ["f32[2,3] in -360..360.permute(1,0)", "f64[3]=[180,-inf,nan]", "bf16[3]", "i64[3]"]
  rejects: ["c64[2]"]

- op: rad2deg
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: self * (180.0 / PI)
  samples: *angles
  rejects: ["c64[2]"]
