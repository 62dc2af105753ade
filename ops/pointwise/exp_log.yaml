# Exponentials and logarithms.

- op: exp
  kind: pointwise
  promote: {to: float}
  lower: exp(self)
  samples: ["f32[2,3].permute(1,0)", "f32[6]=[-inf,inf,nan,89,-80,0]", "f64[3]", "bf16[3]", "i64[3]", "c64[3]=[0.5-1.5j,-2,1+2j]"]

- op: exp2
  also: [special_exp2]
  kind: pointwise
  promote: {to: float}
  lower: power(full(self, 2), self)
  samples: ["f32[2,3].permute(1,0)", "f32[6]=[-inf,inf,nan,128,-3,10]", "f64[3]", "bf16[3]", "i64[3]", "c64[3]=[0.5-1.5j,-2,1+2j]"]

- op: expm1
  also: [special_expm1]
  kind: pointwise
  promote: {to: float}
  lower: expm1(self)
  samples: ["f32[2,3].permute(1,0)", "f32[6]=[-inf,inf,nan,89,1e-10,0]", "f64[3]", "bf16[3]", "i64[3]", "c64[3]=[0.5-1.5j,-2,1+2j]"]

- op: log
  kind: pointwise
  promote: {to: float}
  lower: log(self)
  samples: ["f32[2,3] in 0..9.permute(1,0)", "f32[6]=[0,-1,inf,nan,1,1e-30]", "f64[3] in 0..9", "bf16[3] in 0..9", "i64[3]", "c64[3]=[0.5-1.5j,-2,1+2j]"]

- op: log2
  kind: pointwise
  promote: {to: float}
  lower: logarithm(self, 2.0)
  samples: ["f32[2,3] in 0..9.permute(1,0)", "f32[6]=[0,-1,inf,nan,8,1e-30]", "f64[3] in 0..9", "bf16[3] in 0..9", "i64[3]", "c64[4]=[0.5-1.5j,-2,1+2j,0]"]

- op: log10
  kind: pointwise
  promote: {to: float}
  lower: logarithm(self, 10.0)
  samples: ["f32[2,3] in 0..9.permute(1,0)", "f32[6]=[0,-1,inf,nan,1000,1e-30]", "f64[3] in 0..9", "bf16[3] in 0..9", "i64[3]", "c64[4]=[0.5-1.5j,-2,1+2j,0]"]

- op: log1p
  also: [special_log1p]
  kind: pointwise
  promote: {to: float}
  lower: log1p(self)
  samples: ["f32[2,3] in -1..9.permute(1,0)", "f32[6]=[-1,-2,inf,nan,1e-10,1e30]", "f64[3] in -1..9", "bf16[3] in -1..9", "i64[3]", "c64[3]=[0.5-1.5j,-2,1+2j]"]

- op: xlogy.Tensor
  also: [xlogy.Scalar_Self, xlogy.Scalar_Other, special_xlogy, special_xlogy.self_scalar, special_xlogy.other_scalar]
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: times_logarithm(self, other, log(other))
  samples: ["f32[2,3].permute(1,0), f32[2] in 0..9", "f32[5]=[0,0,0,1,nan], f32[5]=[0,nan,-1,0,1]", "i64[3], i64[3] in 1..9"]
  rejects: ["c64[2], f32[2]"]

- op: special_xlog1py
  also: [special_xlog1py.self_scalar, special_xlog1py.other_scalar]
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: times_logarithm(self, other, log1p(other))
  samples: ["f32[2,3].permute(1,0), f32[2] in -1..9", "f32[5]=[0,0,0,1,1e10], f32[5]=[-1,nan,-2,-1,1e-10]", "i64[3], i64[3] in 1..9"]
  rejects: ["c64[2], f32[2]"]

- op: special_entr
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: select(lt(self, 0), f64::NEG_INFINITY, -times_logarithm(self, self, log(self)))
  samples: ["f32[2,3] in 0..2.permute(1,0)", "f64[5]=[0,-1,inf,nan,1]", "bf16[3] in 0..1", "i64[3]"]
  rejects: ["c64[2]"]

- op: logaddexp
  kind: pointwise
  dtypes: [float, complex]
  lower: log_of_sum(self, other, E)
  samples: &summands ["f32[2,3].permute(1,0), f32[2]", "f32[5]=[inf,-inf,inf,nan,1000], f32[5]=[inf,-inf,-inf,0,1000]", "bf16[3], i64[3]"]
  rejects: ["i64[2], i64[2]"]

- op: logaddexp2
  kind: pointwise
  dtypes: [float]
  lower: log_of_sum(self, other, 2.0)
  samples: *summands
  rejects: ["i64[2], i64[2]"]

- op: logit
  also: [special_logit]
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: log_odds(self, eps, promoted)
  samples: ["f32[2,3] in 0..1.permute(1,0)", "f32[5]=[0,1,2,nan,0.5], 0.1", "f64[3]=[0.1,0.5,0.9], 0.7", "f32[3]=[0,1,2], -1", "f16[3]=[0,1,0.25], 1e-6", "i64[2]=[0,1]"]

- op: logit_backward
  kind: pointwise
  dtypes: [float]
  lower: log_odds_gradient(grad_output, self, eps)
  samples: ["f32[2,3].permute(1,0), f32[3,2] in 0..1", "f32[5]=[1,0,1,1,-1], f32[5]=[0,1,2,-1,1]", "f64[4], f64[4]=[0.05,0.1,0.5,2], 0.1", "bf16[3], bf16[3] in 0..1, 1e-3"]
  rejects: ["i64[2], i64[2]"]
