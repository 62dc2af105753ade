# Functions of real numbers.

- op: exp
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: exp(self)
  samples: ["f32[2,3].permute(1,0)", "f32[6]=[-inf,inf,nan,89,-80,0]", "f64[3]", "bf16[3]", "i64[3]"]

- op: exp2
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: pow(2.0, self)
  samples: ["f32[2,3].permute(1,0)", "f32[6]=[-inf,inf,nan,128,-3,10]", "f64[3]", "bf16[3]", "i64[3]"]

- op: expm1
  also: [special_expm1]
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: expm1(self)
  samples: ["f32[2,3].permute(1,0)", "f32[6]=[-inf,inf,nan,89,1e-10,0]", "f64[3]", "bf16[3]", "i64[3]"]

- op: log
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: log(self)
  samples: ["f32[2,3] in 0..9.permute(1,0)", "f32[6]=[0,-1,inf,nan,1,1e-30]", "f64[3] in 0..9", "bf16[3] in 0..9", "i64[3]"]

- op: log2
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: logarithm(self, 2.0)
  samples: ["f32[2,3] in 0..9.permute(1,0)", "f32[6]=[0,-1,inf,nan,8,1e-30]", "f64[3] in 0..9", "bf16[3] in 0..9", "i64[3]"]

- op: log10
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: logarithm(self, 10.0)
  samples: ["f32[2,3] in 0..9.permute(1,0)", "f32[6]=[0,-1,inf,nan,1000,1e-30]", "f64[3] in 0..9", "bf16[3] in 0..9", "i64[3]"]

- op: log1p
  also: [special_log1p]
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: log1p(self)
  samples: ["f32[2,3] in -1..9.permute(1,0)", "f32[6]=[-1,-2,inf,nan,1e-10,1e30]", "f64[3] in -1..9", "bf16[3] in -1..9", "i64[3]"]

- op: sqrt
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: sqrt(self)
  samples: ["f32[2,3] in 0..9.permute(1,0)", "f32[6]=[0,-1,inf,-inf,nan,1e30]", "f64[3] in 0..9", "bf16[3] in 0..9", "i64[3]"]

- op: rsqrt
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: rsqrt(self)
  samples: ["f32[2,3] in 0..9.permute(1,0)", "f32[6]=[0,-0.0,-1,inf,nan,1e-30]", "f64[3] in 0..9", "bf16[3] in 0..9", "i64[3]"]

- op: sin
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: sin(self)
  samples: ["f32[2,3].permute(1,0)", "f32[6]=[inf,-inf,nan,0,1e4,-1e20]", "f64[3]", "bf16[3]", "i64[3]"]

- op: cos
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: cos(self)
  samples: ["f32[2,3].permute(1,0)", "f32[6]=[inf,-inf,nan,0,1e4,-1e20]", "f64[3]", "bf16[3]", "i64[3]"]

- op: tan
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: tan(self)
  samples: ["f32[2,3].permute(1,0)", "f32[6]=[inf,-inf,nan,0,1e4,-1e20]", "f64[3]", "bf16[3]", "i64[3]"]

- op: asin
  also: [arcsin]
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: float_function("chlo.asin", self)
  samples: ["f32[2,3] in -1..1.permute(1,0)", "f32[6]=[-1,1,1.5,nan,inf,1e-10]", "f64[3] in -1..1", "bf16[3] in -1..1", "i64[3]"]

- op: acos
  also: [arccos]
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: float_function("chlo.acos", self)
  samples: ["f32[2,3] in -1..1.permute(1,0)", "f32[6]=[-1,1,1.5,nan,inf,0]", "f64[3] in -1..1", "bf16[3] in -1..1", "i64[3]"]

- op: atan
  also: [arctan]
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: float_function("chlo.atan", self)
  samples: ["f32[2,3].permute(1,0)", "f32[6]=[inf,-inf,nan,0,1e30,1e-10]", "f64[3]", "bf16[3]", "i64[3]"]

- op: sinh
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: in_double_precision("chlo.sinh", self)
  samples: ["f32[2,3].permute(1,0)", "f32[6]=[inf,-inf,nan,1e-10,-88,100]", "f64[3]", "bf16[3]", "i64[3]"]

- op: cosh
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: in_double_precision("chlo.cosh", self)
  samples: ["f32[2,3].permute(1,0)", "f32[6]=[inf,-inf,nan,0,-88,100]", "f64[3]", "bf16[3]", "i64[3]"]

- op: tanh
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: tanh(self)
  samples: ["f32[2,3].permute(1,0)", "f32[6]=[inf,-inf,nan,1e-10,-20,8]", "f64[3]", "bf16[3]", "i64[3]"]

- op: asinh
  also: [arcsinh]
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: float_function("chlo.asinh", self)
  samples: ["f32[2,3].permute(1,0)", "f32[6]=[inf,-inf,nan,1e-10,-1e30,0]", "f64[3]", "bf16[3]", "i64[3]"]

- op: acosh
  also: [arccosh]
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: float_function("chlo.acosh", self)
  samples: ["f32[2,3] in 1..9.permute(1,0)", "f32[6]=[inf,-inf,nan,1,0.5,1e30]", "f64[3] in 1..9", "bf16[3] in 1..9", "i64[3]"]

- op: atanh
  also: [arctanh]
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: float_function("chlo.atanh", self)
  samples: ["f32[2,3] in -1..1.permute(1,0)", "f32[6]=[-1,1,1.5,nan,inf,1e-10]", "f64[3] in -1..1", "bf16[3] in -1..1", "i64[3]"]

- op: erf
  also: [special_erf]
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: erf(self)
  samples: ["f32[2,3].permute(1,0)", "f32[6]=[inf,-inf,nan,0,4,-10]", "f64[3]", "bf16[3]", "i64[3]"]

- op: erfc
  also: [special_erfc]
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: float_function("chlo.erfc", self)
  samples: ["f32[2,3].permute(1,0)", "f32[6]=[inf,-inf,nan,0,4,-10]", "f64[3]", "bf16[3]", "i64[3]"]

- op: erfinv
  also: [special_erfinv]
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: float_function("chlo.erf_inv", self)
  samples: ["f32[2,3] in -1..1.permute(1,0)", "f32[6]=[-1,1,1.5,nan,0,0.999]", "f64[3] in -1..1", "bf16[3] in -1..1", "i64[3]"]

- op: atan2
  also: [arctan2]
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: atan2(self, other)
  samples: ["f32[2,3].permute(1,0), f32[2]", "f32[6]=[0,-0.0,0,inf,1,nan], f32[6]=[-1,-1,0,-inf,0,1]", "i64[3], bool[3]", "f16[3], f64[]"]
  rejects: ["c64[2], f32[2]"]

- op: xlogy.Tensor
  also: [xlogy.Scalar_Self, xlogy.Scalar_Other]
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: select(eq(self, 0) & !is_nan(other), 0.0, self * log(other))
  samples: ["f32[2,3].permute(1,0), f32[2] in 0..9", "f32[5]=[0,0,0,1,nan], f32[5]=[0,nan,-1,0,1]", "i64[3], i64[3] in 1..9"]
  rejects: ["c64[2], f32[2]"]

- op: logaddexp
  kind: pointwise
  dtypes: [float]
  lower: select(is_infinite(self) & eq(self, other), self, maximum(self, other) + log1p(exp(-abs(self - other))))
  samples: ["f32[2,3].permute(1,0), f32[2]", "f32[5]=[inf,-inf,inf,nan,1000], f32[5]=[inf,-inf,-inf,0,1000]", "bf16[3], i64[3]"]
  rejects: ["i64[2], i64[2]"]

- op: logit
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: log_odds(self, eps, promoted)
  samples: ["f32[2,3] in 0..1.permute(1,0)", "f32[5]=[0,1,2,nan,0.5], 0.1", "f64[3]=[0.1,0.5,0.9], 0.7", "f32[3]=[0,1,2], -1", "f16[3]=[0,1,0.25], 1e-6", "i64[2]=[0,1]"]
