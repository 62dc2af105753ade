# The gamma function, its relatives, and the zeta function.

- op: lgamma
  also: [special_gammaln]
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: in_double_precision("chlo.lgamma", self)
  samples: ["f32[2,3] in -9..9.permute(1,0)", "f32[8]=[0,-1,inf,-inf,nan,1,1e-30,1e30]", "f64[4]=[-2.4570247,1e-9,2,170]", "bf16[3]", "i64[3]"]
  rejects: ["c64[2]"]

- op: digamma
  also: [special_digamma, special_psi]
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: digamma_derivative(self, 0)
  samples: ["f32[2,3] in -9..9.permute(1,0)", "f32[8]=[0,-0.0,-1,inf,-inf,nan,1e-30,1e30]", "f64[4]=[-1000.25,-1e-9,1.4616,170]", "bf16[3]", "i64[3]"]
  rejects: ["c64[2]"]

- op: polygamma
  also: [special_polygamma]
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  require:
    - that: n >= 0
      else: The order must not be negative.
  lower: digamma_derivative(self, n)
  samples:
    - 1, f32[2,3] in -9..9.permute(1,0)
    - 1, f32[7]=[0,-1,-2,inf,-inf,nan,1e30]
    - 2, f32[7]=[0,-1,inf,-inf,nan,-7.25,3]
    - 5, f64[4]=[-100.3,-0.1,0.5,1000]
    - 0, bf16[3]
    - 3, i64[3]
  rejects: ["-1, f32[2]", "1, c64[2]"]

# Not derived, since its arguments are in another order.
- op: polygamma_
  dtypes: [float]
  decompose: copy_(self, polygamma(n, self))
  samples: ["f32[2,3] in 0..9.permute(1,0), 2"]
  rejects: ["i64[2], 1", "f32[2], -1"]

- op: mvlgamma
  also: [special_multigammaln]
  dtypes: [int, float]
  require:
    - that: p >= 1
      else: The dimension must be at least 1.
  out: cast
  decompose: |
    let shifts = arange::start_step(0.5 - p as f64 / 2.0, 0.5, 0.5, dtype = at_least_float(self.dtype()));
    let total = sum::dim_IntList(lgamma(add::Tensor(shifts, unsqueeze(self, -1))), [-1]);
    add::Scalar(total, p as f64 * (p as f64 - 1.0) * PI.ln() / 4.0)
  growth: {memory: "Each element has `p` terms."}
  samples: ["f32[2,3] in 2..9.permute(1,0), 3", "f64[3]=[0.1,1,inf], 2", "bf16[3] in 3..9, 5", "i64[] in 1..9, 1"]
  rejects: ["f32[2], 0", "bool[2], 1"]

- op: igamma
  also: [special_gammainc]
  kind: pointwise
  dtypes: [float]
  lower: incomplete_gamma(self, other, out.sizes()).0
  samples: &gamma_tails
    - f32[2,3] in 0..9.permute(1,0), f32[2] in 0..9
    - f32[10]=[0,0,1,inf,inf,1,-1,1,nan,1], f32[10]=[0,1,0,1,inf,inf,1,-1,1,nan]
    - f64[6]=[1e-5,0.5,100,100,9000,3], f64[6]=[1e-3,1.5,95,110,9000,700]
    - f64[6]=[2e4,2e4,2e4,1e8,1e20,1e6], f64[6]=[2e4,19750,20300,100010000,1,1e30]
    - bf16[3] in 0..9, i64[] in 1..9
  rejects: ["i64[2], i64[2]"]

- op: igammac
  also: [special_gammaincc]
  kind: pointwise
  dtypes: [float]
  lower: incomplete_gamma(self, other, out.sizes()).1
  samples: *gamma_tails
  rejects: ["i64[2], i64[2]"]

- op: special_zeta
  also: [special_zeta.self_scalar, special_zeta.other_scalar]
  kind: pointwise
  promote: {to: float}
  dtypes: [f32, f64]
  lower: hurwitz_zeta(self, other)
  samples:
    - f32[2,3] in 1..9.permute(1,0), f32[2] in 0..9
    - f32[10]=[1,0.5,2,2,2.5,inf,inf,2,nan,2], f32[10]=[1,1,0,-3,-0.5,0.5,1,inf,1,nan]
    - f64[6]=[1.001,3,4,50,700,2], f64[6]=[1,-2.25,-20.7,0.9,1.1,1e9]
    - i64[3] in 2..9, i64[3]
  rejects: ["bf16[2], bf16[2]"]
