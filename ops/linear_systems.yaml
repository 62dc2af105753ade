# Linear systems, inverses and determinants, by elimination.

- op: _linalg_check_errors
  dtypes: [i32]
  ignore: [is_matrix]
  lower: check_factored(info, api_name)
  samples: ["i32[2]=0, 'linalg.inv', is_matrix=False"]
  rejects: ["i32[]=2, 'linalg.cholesky', is_matrix=True", "i32[2]=[0,1], 'linalg.solve', is_matrix=False"]

- op: linalg_lu_factor_ex
  dtypes: &lapack [f32, f64, c64, c128]
  expect: {A: "[.., m, n]"}
  require: &pivoting
    - that: pivot
      else: There is no LU factorization without pivoting.
  ignore: [pivot]
  returns:
    factors: {rule: "matrix_each(A, m, n)"}
    pivots: {shape: "batch_with(A, &[m.min(n)])", dtype: i32}
    info: &info {shape: "leading(A, 2)", dtype: i32}
  lower: |
    let lu = Elimination::of(A);
    let info = first_zero_pivot(lu.factors);
    if check_errors { check_factored(info, "linalg.lu_factor_ex") }
    (lu.factors, lu.pivots(), info)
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
  expect: {A: "[.., m, n]"}
  require: *pivoting
  ignore: [pivot]
  returns:
    permutation: {shape: "batch_with(A, &[m, m])"}
    lower: {shape: "batch_with(A, &[m, m.min(n)])"}
    upper: {shape: "batch_with(A, &[m.min(n), n])"}
  lower: Elimination::of(A).unpacked()
  samples: ["f32[2,4,3]", "f64[3,2].permute(1,0)", "f32[2,0]"]

- op: lu_unpack
  dtypes: *lapack
  expect: {LU_data: "[.., m, n]"}
  let: {_fit: "if unpack_pivots { require_pivots(LU_data, LU_pivots) }"}
  returns:
    permutation: {shape: "if unpack_pivots { batch_with(LU_data, &[m, m]) } else { vec![0] }"}
    lower: {shape: "if unpack_data { batch_with(LU_data, &[m, m.min(n)]) } else { vec![0] }"}
    upper: {shape: "if unpack_data { batch_with(LU_data, &[m.min(n), n]) } else { vec![0] }"}
  lower: |
    let pivots = if unpack_pivots { LU_pivots } else { zeros(&Meta::contiguous(i32, &batch_with(LU_data, &[0]))?) };
    let (permutation, lower, upper) = Elimination::from_pivots(LU_data, pivots).unpacked();
    (or_empty(permutation, out.0), or_empty(lower, out.1), or_empty(upper, out.2))
  samples: ["f32[2,4,3], i32[2,3]=[4,4,3,1,3,4]", "c64[2,3], i32[0], True, False", "f64[2,2], i32[2]=2, False"]
  rejects: ["f32[2,2], i32[2]=[3,2]", "f32[2,2], i64[2]=2"]

- op: linalg_lu_solve
  dtypes: *lapack
  let:
    sizes: solution_sizes(LU, B, left)
    _fit: require_pivots(LU, pivots)
  rule: if left { column_major(LU.dtype(), &sizes) } else { Meta::contiguous(LU.dtype(), &sizes)? }
  lower: Elimination::from_pivots(LU, pivots).solve(B, left, adjoint, out)
  tolerance: 1e-5
  samples:
    - f32[3,3] in 1..2, i32[3]=[3,3,3], f32[2,3,2]
    - c64[2,3,3] in 1..2, i32[2,3]=[2,3,3,3,2,3], c64[3,1], adjoint=True
    - c128[3,3], i32[3]=[2,3,3], c128[2,3], left=False
    - f64[3,3], i32[3]=[2,3,3], f64[2,3], left=False, adjoint=True
  rejects: ["f32[2,2], i32[2]=0, f32[2,1]", "f32[2,2], i32[2]=2, f32[3,1]", "f32[2,2], i32[1]=2, f32[2,1]"]

- op: lu_solve
  decompose: linalg_lu_solve(LU_data, LU_pivots, self)
  samples: ["f64[2,3], f64[2,2], i32[2]=2"]

- op: _linalg_solve_ex
  dtypes: *lapack
  expect: &square {A: "[.., n, n]"}
  let: {is_for_vectors: "holds_vectors(A, B)"}
  returns:
    result: {rule: "solved(A, B, left)"}
    factors: &factors {rule: "matrix_each(A, n, n)"}
    pivots: &pivots {shape: "batch_with(A, &[n])", dtype: i32}
    info: *info
  lower: |
    let lu = Elimination::of(A);
    let info = first_zero_pivot(lu.factors);
    if check_errors { check_factored(info, "linalg.solve") }
    (if is_for_vectors { lu.solve_vectors(B, out.0) } else { lu.solve(B, left, false, out.0) }, lu.factors, lu.pivots(), info)
  samples: ["f64[2,3,3], f64[3,2]", "f64[2,3,3], f64[2,3]", "f32[2,2]=[1,2,3,4], f32[2]", "c128[3,3], c128[2,2,3], left=False", "f32[0,0], f32[0,2]"]
  rejects: ["f32[2,3], f32[2]", "f32[2,2], f64[2]", "f32[2,2], f32[2], left=False", "f32[2,2]=1, f32[2], check_errors=True"]

- op: linalg_solve_ex
  decompose: |
    let (result, _, _, info) = _linalg_solve_ex(A, B, left = left, check_errors = check_errors);
    (result, info)
  samples: ["f64[3,3].permute(1,0), f64[3,2]"]

- op: linalg_solve
  decompose: linalg_solve_ex(A, B, left = left, check_errors = true).0
  samples: ["f64[3,3], f64[3]", "f32[2,2]=[1,2,3,4], f32[3,2], left=False"]
  rejects: ["f32[2,2]=0, f32[2]"]

- op: linalg_inv_ex
  dtypes: *lapack
  expect: *square
  returns: {inverse: *factors, info: *info}
  lower: |
    let lu = Elimination::of(A);
    let info = first_zero_pivot(lu.factors);
    if check_errors { check_factored(info, "linalg.inv") }
    (lu.solve(identity_like(A), true, false, A), info)
  samples: ["f64[2,3,3].permute(0,2,1)", "c64[2,2]=[1,2j,3,4]", "f32[0,2,2]"]
  rejects: ["f32[2,3]", "i64[2,2]", "f32[2,2]=[1,2,2,4], check_errors=True"]

- op: linalg_inv
  decompose: linalg_inv_ex(A, check_errors = true).0
  samples: &invertible ["f64[3,3]", "f32[2,2]=[1,2,3,4]"]
  rejects: ["f32[2,2]=0"]

- op: inverse
  decompose: linalg_inv(self)
  samples: *invertible

- op: linalg_tensorinv
  require:
    - that: ind > 0 && ind <= self.rank() as i64
      else: "`ind` must be from 1 to the number of dimensions."
  let: {halves: "self.sizes().split_at(ind as usize)"}
  out: copy
  decompose: |
    let matrix = reshape(self, [element_count(halves.0), element_count(halves.1)]);
    reshape(linalg_inv(matrix), [..halves.1, ..halves.0])
  samples: ["f64[2,2,4]", "f64[4,2,2], 1"]
  rejects: ["f32[2,3], 1", "f32[2,2], 0"]

- op: linalg_tensorsolve
  out: copy
  decompose: |
    let moved = dims.unwrap_or_default();
    let a = movedim::intlist(self, moved, Vec::from_iter(-(moved.len() as i64)..0));
    let unknowns = a.sizes().get(other.rank()..).unwrap_or_default();
    let count = element_count(unknowns);
    reshape(linalg_solve(reshape(a, [count, count]), reshape(other, [count])), unknowns)
  samples: ["f64[2,2,4], f64[2,2]", "f64[2,4,2], f64[4], [0,2]"]
  rejects: ["f32[2,3], f32[2]"]

- op: _linalg_det
  dtypes: *lapack
  expect: *square
  let: &transposing {is_transposed: "factors_transpose(A)"}
  returns: {result: &each {shape: "leading(A, 2)"}, factors: *factors, pivots: *pivots}
  lower: |
    let lu = Elimination::of(if is_transposed { matrix_transpose(A) } else { A });
    (lu.determinant(), lu.factors, lu.pivots())
  samples: &determinants ["f32[2,3,3]", "f64[4,4].permute(1,0)", "c64[2,2]", "f32[2,2]=[1,2,2,4]", "f32[2,0,0]"]
  rejects: ["f32[2,3]"]

- op: _linalg_slogdet
  dtypes: *lapack
  expect: *square
  let: *transposing
  returns:
    sign: *each
    logabsdet: {shape: "leading(A, 2)", dtype: A.dtype().real()}
    factors: *factors
    pivots: *pivots
  lower: |
    let lu = Elimination::of(if is_transposed { matrix_transpose(A) } else { A });
    let (sign, magnitude) = lu.log_determinant();
    (sign, magnitude, lu.factors, lu.pivots())
  samples: *determinants

- op: linalg_det
  decompose: _linalg_det(A).0
  # The last is wide enough to be factored by halves.
  samples: ["f32[2,3,3]", "f64[130,130] in -0.25..0.25"]

- op: det
  decompose: linalg_det(self)
  samples: *invertible

- op: linalg_slogdet
  decompose: |
    let (sign, magnitude, _, _) = _linalg_slogdet(A);
    (sign, magnitude)
  samples: *invertible

- op: slogdet
  decompose: linalg_slogdet(self)
  samples: *invertible

- op: logdet
  decompose: |
    let (sign, magnitude) = linalg_slogdet(self);
    add::Tensor(log(sign), magnitude)
  samples: ["f32[3,2,2]=[1,2,3,4,2,1,1,2,0,0,0,0]", "c64[2,2]"]
