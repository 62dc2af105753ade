# The error function, and the normal distribution.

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
  lower: complementary_erf(self)
  samples: ["f32[2,3].permute(1,0)", "f32[6]=[inf,-inf,nan,0,4,-10]", "f64[3]", "bf16[3]", "i64[3]"]

- op: erfinv
  also: [special_erfinv]
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: float_function("chlo.erf_inv", self)
  samples: ["f32[2,3] in -1..1.permute(1,0)", "f32[6]=[-1,1,1.5,nan,0,0.999]", "f64[3] in -1..1", "bf16[3] in -1..1", "i64[3]"]

- op: special_erfcx
  kind: pointwise
  promote: {to: float}
  dtypes: [f32, f64]
  lower: scaled_erfc(self)
  samples: ["f32[2,3] in -4..9.permute(1,0)", "f32[6]=[inf,-inf,nan,0,-10,1e30]", "f64[6]=[-20,-1,0.5,19.9,20.1,300]", "i64[3] in -3..9"]
  rejects: ["bf16[2]"]

- op: special_ndtr
  promote: {to: float}
  dtypes: [float]
  out: copy
  decompose: mul::Scalar(add::Scalar(erf(mul::Scalar(self, 0.5_f64.sqrt())), 1), 0.5)
  samples: ["f32[2,3].permute(1,0)", "f64[5]=[inf,-inf,nan,0,-4]", "bf16[4] in -3..3", "i64[3]"]
  rejects: ["c64[2]"]

- op: special_log_ndtr
  kind: pointwise
  promote: {to: float}
  dtypes: [f32, f64]
  lower: log_normal_cdf(self)
  samples: ["f32[2,3] in -9..4.permute(1,0)", "f32[6]=[inf,-inf,nan,0,-1e4,-1e30]", "f64[5]=[-300,-25,-1.01,-0.99,3]", "i64[3]"]
  rejects: ["bf16[2]"]

- op: special_ndtri
  kind: pointwise
  promote: {to: float}
  dtypes: [f32, f64]
  lower: normal_quantile(self)
  samples: ["f32[2,3] in 0..1.permute(1,0)", "f32[7]=[0,1,0.5,-0.1,1.1,nan,1e-30]", "f64[7]=[1e-300,9e-15,2e-14,1e-5,0.011,0.4,0.999999999]", "bool[2]=[0,1]"]
  rejects: ["bf16[2]"]
