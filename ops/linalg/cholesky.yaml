# The Cholesky factorization.

- op: linalg_cholesky_ex
  dtypes: &lapack [f32, f64, c64, c128]
  expect: {self: "[..b, n, n]"}
  returns:
    factor: {shape: "[..b, n, n]", strides: column_major(out)}
    info: {shape: "[..b]", dtype: i32}
  lower: |
    let (factor, info) = cholesky_factor(self, upper);
    if check_errors { check_factored(info, "linalg.cholesky") }
    (factor, info)
  growth: {work: A factorization takes a product for each element and step.}
  samples:
    - f32[3,3]=[4,nan,9,2,5,9,-2,3,7]
    - c64[2,2]=[4,1+2j,9,6], upper=True
    - f64[2,3,3]=[4,9,9,2,-1,9,2,3,5,4,0,0,2,5,0,-2,3,7]
    - f32[2,0,0]
  rejects: ["f32[2,3]", "f32[2,2]=[1,2,2,1], check_errors=True"]

- op: linalg_cholesky
  decompose: linalg_cholesky_ex(self, upper = upper, check_errors = true).0
  samples: ["f32[2,2]=[4,1,2,3], upper=True"]
  rejects: ["f32[1,1]=0"]

- op: cholesky_solve
  dtypes: *lapack
  same_dtype: [input2, self]
  expect: {input2: "[..b, n, n]", self: "[..b, n, k]"}
  broadcast: [b]
  shape: "[..b, n, k]"
  strides: column_major(out)
  out: copy
  lower: solve_by_cholesky(input2, self, upper, out)
  growth: {work: Each unknown depends on all the earlier ones.}
  samples: ["f64[2,3,2], f64[3,3]", "c128[2,1], c128[2,2]=[2,1-1j,9,3], True", "f32[2,2], f32[2,2]=[2,9,1,3]"]
  rejects: ["f32[3,1], f32[2,2]"]

- op: _cholesky_solve_helper
  decompose: cholesky_solve(self, A, upper)
  samples: ["f64[2,3], f64[2,2]=[2,9,1,3], False", "f32[2,2,1], f32[2,2,2] in 1..2, True"]

- op: cholesky_inverse
  dtypes: *lapack
  expect: {self: "[..b, n, n]"}
  shape: "[..b, n, n]"
  strides: column_major(out)
  out: convert
  lower: |
    check_factored(first_zero_pivot(self), "The inversion");
    solve_by_cholesky(self, identity_like(self), upper, out)
  growth: {work: Each unknown depends on all the earlier ones.}
  samples: ["f64[2,3,3]", "c64[2,2]=[2,1-1j,9,3], True"]
  rejects: ["f32[2,2]=0", "f32[2,3]"]
