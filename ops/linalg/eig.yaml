# Eigenvalues and eigenvectors: `eigh` and `eig`. The signs of the vectors are unspecified.

- op: _linalg_eigh
  dtypes: &lapack [f32, f64, c64, c128]
  expect: {A: "[..b, n, n]"}
  require:
    - that: matches!(UPLO, "L" | "U" | "l" | "u")
      else: "`UPLO` must be 'L' or 'U'."
  returns:
    values: {shape: "[..b, n]", dtype: A.dtype().real()}
    vectors: {shape: "if compute_v { [..b, n, n] } else { [0] }", strides: column_major(out)}
  lower: |
    let (values, vectors) = eigh_factors(A, UPLO.eq_ignore_ascii_case("U"), compute_v);
    (values, or_empty(vectors, out.1))
  compare: magnitudes
  growth: {work: A factorization takes a product for each element and step.}
  samples: ["f64[2,5,5]", "c128[3,3], 'U'", "f32[2,2]=[0,9,1,0]", "f32[3,3]=0, 'L', False", "f64[2,2]=[1e308,0,0,1e307]", "f32[0,0]"]
  rejects: ["f32[2,3]", "f32[2,2], 'X'"]

- op: linalg_eigh
  decompose: _linalg_eigh(self, UPLO)
  compare: magnitudes
  samples: ["f64[3,3], 'U'"]

- op: linalg_eigvalsh
  decompose: _linalg_eigh(self, UPLO, false).0
  samples: ["f32[2,4,4]", "c128[9,9], 'U'"]

- op: linalg_eig
  dtypes: *lapack
  expect: {self: "[..b, n, n]"}
  dtype: self.dtype().complex()
  returns:
    values: {shape: "[..b, n]"}
    vectors: {shape: "[..b, n, n]", strides: column_major(out)}
  out: convert
  host:
    kernel: eig::eigenpairs
    reason: &unsymmetric XLA has no eigensolver for matrices that are not Hermitian.
  compare: magnitudes
  samples: ["f32[3,3]", "c128[2,2,2]", "f64[3,3]=[1,0,0,2,3,0,4,5,6]", "f64[2,2]=0", "f32[2,0,0]"]
  rejects: ["f32[2,3]", "f32[2,2]=[1,inf,2,3]"]

- op: _linalg_eigvals
  also: [linalg_eigvals]
  dtypes: *lapack
  expect: {self: "[..b, n, n]"}
  shape: "[..b, n]"
  dtype: self.dtype().complex()
  out: convert
  host: {kernel: eig::eigenvalues, reason: *unsymmetric}
  samples: ["f32[3,3]", "c64[2,2]", "f64[3,3]=[2,0,0,1,2,0,0,1,2]", "f64[2,2]=[1,1e-150,1e150,3]"]
