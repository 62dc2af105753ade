# Bessel functions, and Airy's.

- op: special_bessel_j0
  kind: pointwise
  promote: {to: float}
  dtypes: [f32, f64]
  lower: bessel_j(self, 0)
  samples: &waves
    - f32[2,4] in -9..9.permute(1,0)
    - f32[5]=[0,inf,-inf,nan,1e-20]
    - f64[9]=[0.01,1.99,2.01,3.8,4.99,5.01,-3.9,-12,300]
    - i64[3]
  rejects: ["bf16[2]"]

- op: special_bessel_j1
  kind: pointwise
  promote: {to: float}
  dtypes: [f32, f64]
  lower: bessel_j(self, 1)
  samples: *waves
  rejects: ["bf16[2]"]

- op: special_bessel_y0
  kind: pointwise
  promote: {to: float}
  dtypes: [f32, f64]
  lower: bessel_y(self, 0)
  samples: *waves
  rejects: ["bf16[2]"]

- op: special_bessel_y1
  kind: pointwise
  promote: {to: float}
  dtypes: [f32, f64]
  lower: bessel_y(self, 1)
  samples: *waves
  rejects: ["bf16[2]"]

- op: special_spherical_bessel_j0
  kind: pointwise
  promote: {to: float}
  dtypes: [f32, f64]
  lower: select(is_infinite(x), 0, select(eq(x, 0), 1, sin(x) / x))
  samples: *waves
  rejects: ["bf16[2]"]

- op: special_airy_ai
  kind: pointwise
  promote: {to: float}
  dtypes: [f32, f64]
  lower: airy(x)
  samples: *waves
  rejects: ["bf16[2]"]

- op: i0
  also: [special_i0]
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: exp(abs(self)) * scaled_bessel_i(self, 0)
  samples: &growths
    - f32[2,4] in -9..9.permute(1,0)
    - f32[6]=[0,inf,-inf,nan,88,-90]
    - f64[5]=[1e-9,8,19.9,-20.1,700]
    - bf16[3]
    - i64[3]
  rejects: ["c64[2]"]

- op: special_i0e
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: scaled_bessel_i(self, 0)
  samples: *growths
  rejects: ["c64[2]"]

- op: special_i1
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: exp(abs(self)) * scaled_bessel_i(self, 1)
  samples: *growths
  rejects: ["c64[2]"]

- op: special_i1e
  kind: pointwise
  promote: {to: float}
  dtypes: [float]
  lower: scaled_bessel_i(self, 1)
  samples: *growths
  rejects: ["c64[2]"]

- op: special_modified_bessel_i0
  kind: pointwise
  promote: {to: float}
  dtypes: [f32, f64]
  lower: exp(abs(self)) * scaled_bessel_i(self, 0)
  samples: *waves
  rejects: ["bf16[2]"]

- op: special_modified_bessel_i1
  kind: pointwise
  promote: {to: float}
  dtypes: [f32, f64]
  lower: exp(abs(self)) * scaled_bessel_i(self, 1)
  samples: *waves
  rejects: ["bf16[2]"]

- op: special_modified_bessel_k0
  kind: pointwise
  promote: {to: float}
  dtypes: [f32, f64]
  lower: exp(-self) * scaled_bessel_k(self, 0)
  samples: *waves
  rejects: ["bf16[2]"]

- op: special_modified_bessel_k1
  kind: pointwise
  promote: {to: float}
  dtypes: [f32, f64]
  lower: exp(-self) * scaled_bessel_k(self, 1)
  samples: *waves
  rejects: ["bf16[2]"]

- op: special_scaled_modified_bessel_k0
  kind: pointwise
  promote: {to: float}
  dtypes: [f32, f64]
  lower: scaled_bessel_k(x, 0)
  samples: *waves
  rejects: ["bf16[2]"]

- op: special_scaled_modified_bessel_k1
  kind: pointwise
  promote: {to: float}
  dtypes: [f32, f64]
  lower: scaled_bessel_k(x, 1)
  samples: *waves
  rejects: ["bf16[2]"]
