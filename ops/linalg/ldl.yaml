# The LDL factorization.

- op: linalg_ldl_factor_ex
  dtypes: &lapack [f32, f64, c64, c128]
  expect: {self: "[.., n, n]"}
  returns:
    factors: {rule: "matrix_each(self, n, n)"}
    pivots: {shape: "batch_with(self, &[n])", dtype: i32}
    info: {shape: "leading(self, 2)", dtype: i32}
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
  rule: column_major(LD.dtype(), &solution_sizes(LD, B, true))
  host: *bunch_kaufman
  samples: ["f32[2,2], i32[2]=[1,2], f32[2,1]"]
  rejects: ["f32[2,2], i32[2]=[1,2], f32[3,1]"]
