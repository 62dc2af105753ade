# Orthogonal polynomials of degree `n`.

- op: special_chebyshev_polynomial_t
  also: [special_chebyshev_polynomial_t.x_scalar, special_chebyshev_polynomial_t.n_scalar]
  kind: pointwise
  promote: {to: float}
  dtypes: [f32, f64]
  lower: chebyshev(Chebyshev::T, x, n, 6)
  samples: &degrees
    - f32[2,3] in -1..1.permute(1,0), i64[2]=[3,10]
    - f64[6,1]=[-1,0,1,0.3,-2.5,nan], f64[8]=[-1,-0.5,1,2.9,5,8,11,nan]
    - f32[4]=[inf,inf,1e30,0.5], f32[4]=[1,4,3,200]
    - i64[3] in -2..3, i64[] in 2..6
  rejects: ["bf16[2], i64[2]"]

- op: special_chebyshev_polynomial_u
  also: [special_chebyshev_polynomial_u.x_scalar, special_chebyshev_polynomial_u.n_scalar]
  kind: pointwise
  promote: {to: float}
  dtypes: [f32, f64]
  lower: chebyshev(Chebyshev::U, x, n, 8)
  samples: *degrees
  rejects: ["bf16[2], i64[2]"]

- op: special_chebyshev_polynomial_v
  also: [special_chebyshev_polynomial_v.x_scalar, special_chebyshev_polynomial_v.n_scalar]
  kind: pointwise
  promote: {to: float}
  dtypes: [f32, f64]
  lower: chebyshev(Chebyshev::V, x, n, 8)
  samples: *degrees
  rejects: ["bf16[2], i64[2]"]

- op: special_chebyshev_polynomial_w
  also: [special_chebyshev_polynomial_w.x_scalar, special_chebyshev_polynomial_w.n_scalar]
  kind: pointwise
  promote: {to: float}
  dtypes: [f32, f64]
  lower: chebyshev(Chebyshev::W, x, n, 8)
  samples: *degrees
  rejects: ["bf16[2], i64[2]"]

- op: special_shifted_chebyshev_polynomial_t
  also: [special_shifted_chebyshev_polynomial_t.x_scalar, special_shifted_chebyshev_polynomial_t.n_scalar]
  kind: pointwise
  promote: {to: float}
  dtypes: [f32, f64]
  lower: chebyshev(Chebyshev::T, x + x - 1.0, n, 6)
  samples: *degrees
  rejects: ["bf16[2], i64[2]"]

- op: special_shifted_chebyshev_polynomial_u
  also: [special_shifted_chebyshev_polynomial_u.x_scalar, special_shifted_chebyshev_polynomial_u.n_scalar]
  kind: pointwise
  promote: {to: float}
  dtypes: [f32, f64]
  lower: chebyshev(Chebyshev::U, x + x - 1.0, n, 6)
  samples: *degrees
  rejects: ["bf16[2], i64[2]"]

- op: special_shifted_chebyshev_polynomial_v
  also: [special_shifted_chebyshev_polynomial_v.x_scalar, special_shifted_chebyshev_polynomial_v.n_scalar]
  kind: pointwise
  promote: {to: float}
  dtypes: [f32, f64]
  lower: chebyshev(Chebyshev::V, x + x - 1.0, n, 6)
  samples: *degrees
  rejects: ["bf16[2], i64[2]"]

- op: special_shifted_chebyshev_polynomial_w
  also: [special_shifted_chebyshev_polynomial_w.x_scalar, special_shifted_chebyshev_polynomial_w.n_scalar]
  kind: pointwise
  promote: {to: float}
  dtypes: [f32, f64]
  lower: chebyshev(Chebyshev::W, x + x - 1.0, n, 4)
  samples: *degrees
  rejects: ["bf16[2], i64[2]"]

- op: special_hermite_polynomial_h
  also: [special_hermite_polynomial_h.x_scalar, special_hermite_polynomial_h.n_scalar]
  kind: pointwise
  promote: {to: float}
  dtypes: [f32, f64]
  lower: hermite(x, n, 2.0)
  samples: *degrees
  rejects: ["bf16[2], i64[2]"]

- op: special_hermite_polynomial_he
  also: [special_hermite_polynomial_he.x_scalar, special_hermite_polynomial_he.n_scalar]
  kind: pointwise
  promote: {to: float}
  dtypes: [f32, f64]
  lower: hermite(x, n, 1.0)
  samples: *degrees
  rejects: ["bf16[2], i64[2]"]

- op: special_laguerre_polynomial_l
  also: [special_laguerre_polynomial_l.x_scalar, special_laguerre_polynomial_l.n_scalar]
  kind: pointwise
  promote: {to: float}
  dtypes: [f32, f64]
  lower: laguerre(x, n)
  samples: *degrees
  rejects: ["bf16[2], i64[2]"]

- op: special_legendre_polynomial_p
  also: [special_legendre_polynomial_p.x_scalar, special_legendre_polynomial_p.n_scalar]
  kind: pointwise
  promote: {to: float}
  dtypes: [f32, f64]
  lower: legendre(x, n)
  samples: *degrees
  rejects: ["bf16[2], i64[2]"]
