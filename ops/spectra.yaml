# Singular values and eigenvalues, and what is made of them. The signs of the vectors are open.

- op: _linalg_svd
  dtypes: &lapack [f32, f64, c64, c128]
  expect: {A: "[.., m, n]"}
  require:
    - that: driver.is_none()
      else: "`driver` is for CUDA alone."
  ignore: [driver]
  returns:
    u: {rule: "if_wanted(compute_uv, matrix_each(A, m, if full_matrices { m } else { m.min(n) }))"}
    s: {shape: "batch_with(A, &[m.min(n)])", dtype: A.dtype().real()}
    vh: {rule: "if_wanted(compute_uv, matrix_each(A, if full_matrices { n } else { m.min(n) }, n))"}
  lower: |
    check(!is_nan(A), "The matrix has elements that are not finite.");
    let (u, s, vh) = singular_triples(A, full_matrices);
    (or_empty(u, out.0), s, or_empty(vh, out.2))
  compare: magnitudes
  samples: ["f64[2,5,3]", "c128[3,4], True", "f32[3,3]=[1,2,3,4,5,6,7,8,9]", "f64[2,3] in 1e200..9e200, False, False", "f32[2,0], True"]
  rejects: ["f32[2]", "f32[2,2]=nan", "bf16[2,2]"]

- op: linalg_svd
  decompose: _linalg_svd(A, full_matrices, driver = driver)
  compare: magnitudes
  samples: ["f64[3,2]"]

- op: linalg_svdvals
  decompose: _linalg_svd(A, false, false, driver = driver).1
  samples: ["f32[2,6,7]", "f64[20,20]"]

- op: svd
  without: [svd.U]
  decompose: |
    let (u, s, vh) = _linalg_svd(self, compute_uv && !some, compute_uv);
    let blank = |dim| size(self, dim).map(|side| batch_with(self, &[side, side]));
    if compute_uv { (u, s, mH(vh)) } else { (new_zeros(self, blank(-2)?), s, mH(new_zeros(self, blank(-1)?))) }
  compare: magnitudes
  samples: ["f64[3,2]", "f32[2,3], False, False"]

- op: _linalg_eigh
  dtypes: *lapack
  expect: {A: "[.., n, n]"}
  require:
    - that: matches!(UPLO, "L" | "U" | "l" | "u")
      else: "`UPLO` must be 'L' or 'U'."
  returns:
    values: {shape: "batch_with(A, &[n])", dtype: A.dtype().real()}
    vectors: {rule: "if_wanted(compute_v, matrix_each(A, n, n))"}
  lower: |
    let (values, vectors) = eigenpairs(A, UPLO.eq_ignore_ascii_case("U"));
    (values, or_empty(vectors, out.1))
  compare: magnitudes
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
  expect: &square {self: "[.., n, n]"}
  dtype: self.dtype().complex()
  returns:
    values: {shape: "batch_with(self, &[n])"}
    vectors: {rule: "matrix_each(self, n, n)"}
  host: &unsymmetric
    reason: XLA has no eigensolver for matrices that are not Hermitian.
  samples: ["f32[3,3]"]
  rejects: ["f32[2,3]"]

- op: _linalg_eigvals
  also: [linalg_eigvals]
  dtypes: *lapack
  expect: *square
  shape: batch_with(self, &[n])
  dtype: self.dtype().complex()
  host: *unsymmetric
  samples: ["f32[3,3]"]

- op: linalg_pinv.atol_rtol_tensor
  also: [linalg_pinv.atol_rtol_float]
  dtypes: *lapack
  expect: {self: "[.., m, n]"}
  let: {_fit: "require_tolerances(self, [atol, rtol])"}
  require: &hermitian
    - that: m == n || !hermitian
      else: A Hermitian matrix must be square.
  shape: batch_with(self, &[n, m])
  out: copy
  lower: Spectrum::new(self, atol, rtol, hermitian).pseudoinverse()
  samples: ["f64[2,5,3]", "f32[2,3]=[1,2,3,2,4,6]", "c128[3,3], hermitian=True", "c128[2,2,3], rtol=f32[2]=[0,0.99]", "f64[3,3], atol=f64[]=1.5", "f32[0,2]"]
  rejects: ["f32[2]", "f32[2,3], hermitian=True"]

- op: linalg_pinv
  also: [pinverse]
  out: copy
  decompose: linalg_pinv::atol_rtol_tensor(self, rtol = rcond, hermitian = hermitian)
  samples: ["f64[3,4], 0.5"]

- op: linalg_pinv.rcond_tensor
  out: copy
  decompose: linalg_pinv::atol_rtol_tensor(self, rtol = rcond, hermitian = hermitian)
  samples: ["f64[3,3], f64[]=0.5, True"]

- op: linalg_matrix_rank.atol_rtol_tensor
  out: copy
  dtypes: *lapack
  expect: {input: "[.., m, n]"}
  let: {_fit: "require_tolerances(input, [atol, rtol])"}
  require: *hermitian
  shape: leading(input, 2)
  dtype: i64
  lower: Spectrum::new(input, atol, rtol, hermitian).rank()
  samples: ["f64[3,3]=[1,2,3,4,5,6,7,8,9]", "f32[2,4,4], atol=f32[2]=[0,2], hermitian=True", "c64[2,0]"]
  rejects: ["f32[2]"]

- op: linalg_matrix_rank.atol_rtol_float
  out: copy
  decompose: linalg_matrix_rank::atol_rtol_tensor(self, atol = atol, rtol = rtol, hermitian = hermitian)
  samples: ["f32[4,3], rtol=0.5"]

- op: linalg_matrix_rank.tol_tensor
  out: copy
  decompose: linalg_matrix_rank::atol_rtol_tensor(input, atol = tol, rtol = 0.0, hermitian = hermitian)
  samples: ["f32[4,3], f32[]=2"]

- op: linalg_matrix_rank
  out: copy
  decompose: linalg_matrix_rank::tol_tensor(self, tol, hermitian)
  samples: ["f32[4,3], 2"]

- op: linalg_lstsq
  dtypes: *lapack
  static: [rcond]
  let: {problem: "LeastSquares::new(self, b, driver)"}
  rule: problem.outputs()
  without: [linalg_lstsq.out]
  lower: problem.solve(self, b, rcond)
  host:
    when: problem.depends_on_rank
    reason: With this driver, the size of the residuals depends on the rank.
  samples: ["f64[2,4,3], f64[1,4,2]", "c128[4,2], c128[4], driver='gels'", "f64[2,3]=[1,2,3,2,4,6], f64[2,1], 1e-9, driver='gelsd'", "f32[3,2], f32[3], driver='gelss'"]
  rejects: ["f32[3,2], f32[2]", "f32[2,2], f32[2], driver='svd'"]

- op: linalg_matrix_sqrth
  dtypes: *lapack
  expect: *square
  shape: self.sizes()
  lower: hermitian_root(self)
  samples: ["f32[2,2]=[4,9,1,3]", "c128[2,3,3]"]
  rejects: ["f32[2,3]"]

- op: linalg_polar
  dtypes: *lapack
  expect: {A: "[.., m, n]"}
  require:
    - that: m >= n
      else: The matrices must have at least as many rows as columns.
  returns:
    orthonormal: {shape: A.sizes()}
    hermitian: {shape: "batch_with(A, &[n, n])"}
  lower: polar_factors(A)
  samples: ["f64[2,4,3]", "c128[2,2]"]
  rejects: ["f32[2,3]"]
