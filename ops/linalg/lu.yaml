# The LU factorization.

- op: linalg_lu_factor_ex
  dtypes: &lapack [f32, f64, c64, c128]
  expect: {A: "[..b, m, n]"}
  require: &pivoting
    - that: pivot
      else: There is no LU factorization without pivoting.
  ignore: [pivot]
  returns:
    factors: {shape: "[..b, m, n]", strides: column_major(out)}
    pivots: {shape: "[..b, m.min(n)]", dtype: i32}
    info: {shape: "[..b]", dtype: i32}
  lower: |
    let lu = LuFactors::of(A);
    let info = first_zero_pivot(lu.factors);
    if check_errors { check_factored(info, "linalg.lu_factor_ex") }
    (lu.factors, lu.pivots(), info)
  growth: {work: A factorization takes a product for each element and step.}
  samples: ["f32[2,3,4].permute(0,2,1)", "c64[2,3]", "f64[3,3]=[1,2,0,2,4,0,0,0,0]", "f32[2,0,3]"]
  rejects: ["f32[3]", "bf16[2,2]", "f32[2,2], pivot=False", "f32[2,2]=1, check_errors=True"]

- op: linalg_lu_factor
  decompose: |
    let (factors, pivots, _) = linalg_lu_factor_ex(A, pivot = pivot, check_errors = true);
    (factors, pivots)
  samples: ["f32[3,3]"]
  rejects: ["f32[2,2]=0"]

- op: _lu_with_info
  ignore: [check_errors]
  decompose: linalg_lu_factor_ex(self, pivot = pivot)
  samples: ["f32[3,2]", "f32[2,2]=0"]

- op: linalg_lu
  dtypes: *lapack
  expect: {A: "[..b, m, n]"}
  require: *pivoting
  ignore: [pivot]
  returns:
    permutation: {shape: "[..b, m, m]"}
    lower: {shape: "[..b, m, m.min(n)]"}
    upper: {shape: "[..b, m.min(n), n]"}
  lower: LuFactors::of(A).unpacked()
  growth: {work: A factorization takes a product for each element and step.}
  samples: ["f32[2,4,3]", "f64[3,2].permute(1,0)", "f32[2,0]"]

- op: lu_unpack
  dtypes: *lapack
  expect:
    LU_data: "[..b, m, n]"
    LU_pivots: if unpack_pivots { i32[..b, m.min(n)] } else { [..] }
  returns:
    permutation: {shape: "if unpack_pivots { [..b, m, m] } else { [0] }"}
    lower: {shape: "if unpack_data { [..b, m, m.min(n)] } else { [0] }"}
    upper: {shape: "if unpack_data { [..b, m.min(n), n] } else { [0] }"}
  lower: |
    let pivots = if unpack_pivots { LU_pivots } else { zeros(&Meta::contiguous(i32, &batch_with(LU_data, &[0]))?) };
    let (permutation, lower, upper) = LuFactors::from_pivots(LU_data, pivots).unpacked();
    (or_empty(permutation, out.0), or_empty(lower, out.1), or_empty(upper, out.2))
  samples: ["f32[2,4,3], i32[2,3]=[4,4,3,1,3,4]", "c64[2,3], i32[0], True, False", "f64[2,2], i32[2]=2, False"]
  rejects: ["f32[2,2], i32[2]=[3,2]", "f32[2,2], i64[2]=2"]

- op: linalg_lu_solve
  dtypes: *lapack
  same_dtype: [LU, B]
  expect:
    LU: "[..b, n, n]"
    pivots: i32[..leading(LU, 2), n]
    B: if left { [..b, n, k] } else { [..b, k, n] }
  broadcast: [b]
  shape: if left { [..b, n, k] } else { [..b, k, n] }
  strides: solution_strides(out, left)
  lower: LuFactors::from_pivots(LU, pivots).solve(B, left, adjoint, out)
  tolerance: 1e-5
  growth: {work: Each unknown depends on all the earlier ones.}
  samples:
    - f32[3,3] in 1..2, i32[3]=[3,3,3], f32[2,3,2]
    - c64[2,3,3] in 1..2, i32[2,3]=[2,3,3,3,2,3], c64[3,1], adjoint=True
    - c128[3,3], i32[3]=[2,3,3], c128[2,3], left=False
    - f64[3,3], i32[3]=[2,3,3], f64[2,3], left=False, adjoint=True
  rejects: ["f32[2,2], i32[2]=0, f32[2,1]", "f32[2,2], i32[2]=2, f32[3,1]", "f32[2,2], i32[1]=2, f32[2,1]"]

- op: lu_solve
  decompose: linalg_lu_solve(LU_data, LU_pivots, self)
  samples: ["f64[2,3], f64[2,2], i32[2]=2"]
