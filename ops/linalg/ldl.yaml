# The LDL factorization.

- op: linalg_ldl_factor_ex
  dtypes: &lapack [f32, f64, c64, c128]
  expect: {self: "[..b, n, n]"}
  returns:
    factors: {shape: "[..b, n, n]", strides: column_major(out)}
    pivots: {shape: "[..b, n]", dtype: i32}
    info: {shape: "[..b]", dtype: i32}
  host:
    kernel: ldl::ldl_factors
    reason: &bunch_kaufman XLA has no Bunch–Kaufman factorization, whose blocks have sizes that depend on the values.
  samples: ["f32[3,3]", "f64[3,7,7]", "c128[2,7,7], hermitian=True", "c128[2,7,7]", "f64[2,2]=1", "f32[2,0,0]"]
  rejects: ["f32[2,3]", "f32[2,2]=1, check_errors=True"]

- op: linalg_ldl_factor
  decompose: |
    let (factors, pivots, _) = linalg_ldl_factor_ex(self, hermitian = hermitian, check_errors = true);
    (factors, pivots)
  samples: ["f32[3,3]"]

- op: linalg_ldl_solve
  dtypes: *lapack
  same_dtype: [LD, B]
  expect: {LD: "[..b, n, n]", pivots: "[..leading(LD, 2), n]", B: "[..b, n, k]"}
  require:
    - that: pivots.dtype().is_int()
      else: The pivots must be integers.
  broadcast: [b]
  shape: "[..b, n, k]"
  strides: column_major(out)
  host: {kernel: ldl::ldl_solution, reason: *bunch_kaufman}
  samples:
    - f32[2,2], i32[2]=[1,2], f32[2,1]
    - f64[4,4], i64[4]=[3,-4,-4,4], f64[2,4,2]
    - c128[2,4,4], i32[2,4]=[-3,-3,4,4,2,2,-4,-4], c128[4,1], hermitian=True
    - c128[3,3], i32[3]=[-3,-3,3], c128[3,2]
  rejects: ["f32[2,2], i32[2]=[1,3], f32[2,1]", "f32[2,2], i32[1]=1, f32[2,1]", "f32[2,2], f32[2]=1, f32[2,1]", "f32[2,2], i32[2]=[1,2], f32[3,1]"]
