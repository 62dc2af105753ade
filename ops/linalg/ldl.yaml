# The LDL factorization.

- op: linalg_ldl_factor_ex
  dtypes: &lapack [f32, f64, c64, c128]
  expect: {self: "[..b, n, n]"}
  returns:
    factors: {shape: "[..b, n, n]", strides: column_major(out)}
    pivots: {shape: "[..b, n]", dtype: i32}
    info: {shape: "[..b]", dtype: i32}
  host: &bunch_kaufman
    reason: XLA has no Bunch–Kaufman factorization, whose blocks have sizes that depend on the values.
  samples: ["f32[3,3]"]
  rejects: ["f32[2,3]"]

- op: linalg_ldl_factor
  decompose: |
    let (factors, pivots, _) = linalg_ldl_factor_ex(self, hermitian = hermitian, check_errors = true);
    (factors, pivots)
  samples: ["f32[3,3]"]

- op: linalg_ldl_solve
  dtypes: *lapack
  same_dtype: [LD, B]
  expect: {LD: "[..b, n, n]", B: "[..b, n, k]"}
  broadcast: [b]
  shape: "[..b, n, k]"
  strides: column_major(out)
  host: *bunch_kaufman
  samples: ["f32[2,2], i32[2]=[1,2], f32[2,1]"]
  rejects: ["f32[2,2], i32[2]=[1,2], f32[3,1]"]
