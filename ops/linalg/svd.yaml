# The singular value decomposition, the pseudoinverse and the rank. The signs of singular vectors are unspecified.

- op: _linalg_svd
  dtypes: &lapack [f32, f64, c64, c128]
  expect: {A: "[..b, m, n]"}
  require:
    - that: driver.is_none()
      else: "`driver` is for CUDA alone."
  ignore: [driver]
  returns:
    u:
      shape: if !compute_uv { [0] } else if full_matrices { [..b, m, m] } else { [..b, m, m.min(n)] }
      strides: column_major(out)
    s: {shape: "[..b, m.min(n)]", dtype: A.dtype().real()}
    vh:
      shape: if !compute_uv { [0] } else if full_matrices { [..b, n, n] } else { [..b, m.min(n), n] }
      strides: column_major(out)
  lower: |
    check(!is_nan(A), "The matrix has elements that are not finite.");
    let (u, s, vh) = svd_factors(A, full_matrices, compute_uv);
    (or_empty(u, out.0), s, or_empty(vh, out.2))
  compare: magnitudes
  growth: {work: A factorization takes a product for each element and step.}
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

- template: with_tolerances
  dtypes: *lapack
  broadcast: [atol, rtol]
  require:
    - that: m == n || !hermitian
      else: A Hermitian matrix must be square.
    - that: "[atol, rtol].iter().flatten().all(|tolerance| !tolerance.dtype().is_complex())"
      else: A tolerance must be real.

- op: linalg_pinv.atol_rtol_tensor
  also: [linalg_pinv.atol_rtol_float]
  use: with_tolerances
  expect: {self: "[..b, m, n]", atol: "[..b]", rtol: "[..b]"}
  shape: "[..b, n, m]"
  out: copy
  lower: TruncatedSvd::new(self, atol, rtol, hermitian).pseudoinverse()
  growth: {work: A factorization takes a product for each element and step.}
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
  use: with_tolerances
  out: copy
  expect: {input: "[..b, m, n]", atol: "[..b]", rtol: "[..b]"}
  shape: "[..b]"
  dtype: i64
  lower: TruncatedSvd::new(input, atol, rtol, hermitian).rank()
  growth: {work: A factorization takes a product for each element and step.}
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
