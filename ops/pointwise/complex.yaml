# Complex numbers and their parts.

- op: complex
  kind: pointwise
  dtypes: [f32, f64]
  require: &alike
    - that: real.dtype() == imag.dtype()
      else: Both parts must have one dtype.
  dtype: promoted.complex()
  out: refuse
  lower: complex(real, imag)
  samples: ["f32[2,3].permute(1,0), f32[2]", "f64[2]=[inf,nan], f64[]"]
  rejects: ["f32[2], f64[2]", "i64[2], i64[2]"]

- op: polar
  decompose: complex(mul::Tensor(abs, cos(angle)), mul::Tensor(abs, sin(angle)))
  require:
    - that: abs.dtype() == angle.dtype() && abs.dtype().is_float()
      else: The magnitude and the angle must have one float dtype.
  samples: ["f32[2,3], f32[3]", "f64[], f64[2]"]
  rejects: ["f32[2], f64[2]"]

- op: angle
  kind: pointwise
  promote: {to: float}
  dtype: promoted.real()
  lower: |
    if self.dtype().is_complex() { atan2(imag(self), real(self)) }
    else { select(is_nan(self), self, cast(has_sign_bit(self), self.dtype()) * std::f64::consts::PI) }
  samples: ["f32[5]=[-1,nan,0,-0.0,inf]", "c64[2,3]", "i32[2,3].permute(1,0)", "bf16[3]"]

- op: _conj_physical
  kind: like
  lower: conj(self)
  samples: ["c64[2,3].permute(1,0)", "c128[2].conj()"]

- op: conj_physical
  aliases: [self]
  decompose: if self.dtype().is_complex() { _conj_physical(self) } else { self }
  samples: ["c64[2,3].permute(1,0)", "f32[2]"]

- op: conj
  view: if self.dtype().is_complex() { self.conjugate() } else { self.clone() }
  samples: ["c64[2,3].permute(1,0)", "c64[2].conj()", "f32[2]"]

- op: resolve_conj
  decompose: if self.is_conjugated() { clone(self) } else { self }
  samples: ["c64[2,3].permute(1,0).conj()", "f32[2]"]

- op: resolve_neg
  decompose: if self.is_negated() { clone(self) } else { self }
  samples: ["f32[2]"]

- op: real
  view: if self.dtype().is_complex() { view::complex_part(self, 0) } else { self.clone() }
  samples: ["c64[2,3].permute(1,0)", "c128[2].conj()", "f32[2]"]

- op: imag
  dtypes: [complex]
  view: view::complex_part(self, 1)
  samples: ["c64[2,3].permute(1,0)", "c128[2].conj()"]
  rejects: ["f32[2]"]

- op: isreal
  decompose: if self.dtype().is_complex() { eq::Scalar(imag(self), 0) } else { ones_like(self, dtype = bool) }
  samples: ["c64[2]=[1,1+2j]", "f32[2,3].permute(1,0)"]

- op: mH
  also: [adjoint]
  decompose: conj(mT(self))
  samples: ["c64[2,3]", "f32[2,3,4].permute(2,0,1)"]
  rejects: ["f32[2]"]

- op: matrix_H
  expect: {self: "[_, _]"}
  decompose: mH(self)
  samples: ["c64[2,3]"]
  rejects: ["f32[2,2,2]"]
