# Linear systems and inverses, by the LU factorization.

- op: _linalg_check_errors
  dtypes: [i32]
  ignore: [is_matrix]
  lower: check_factored(info, api_name)
  samples: ["i32[2]=0, 'linalg.inv', is_matrix=False"]
  rejects: ["i32[]=2, 'linalg.cholesky', is_matrix=True", "i32[2]=[0,1], 'linalg.solve', is_matrix=False"]

- op: _linalg_solve_ex
  dtypes: &lapack [f32, f64, c64, c128]
  same_dtype: [A, B]
  expect:
    A: "[..b, n, n]"
    B: if is_for_vectors { [..b, n] } else if left { [..b, n, k] } else { [..b, k, n] }
  broadcast: [b]
  let:
    is_for_vectors: holds_vectors(A, B)
    a: leading(A, 2)
  require:
    - that: left || !is_for_vectors
      else: With `left=False`, the right-hand side must hold matrices.
  returns:
    result: {shape: "if left { [..b, n, k?] } else { [..b, k?, n] }", strides: "solution_strides(out, left)"}
    factors: {shape: "[..a, n, n]", strides: column_major(out)}
    pivots: {shape: "[..a, n]", dtype: i32}
    info: {shape: "[..a]", dtype: i32}
  lower: |
    let lu = LuFactors::of(A);
    let info = first_zero_pivot(lu.factors);
    if check_errors { check_factored(info, "linalg.solve") }
    (if is_for_vectors { lu.solve_vectors(B, out.0) } else { lu.solve(B, left, false, out.0) }, lu.factors, lu.pivots(), info)
  growth: {work: A factorization takes a product for each element and step.}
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
  expect: {A: "[..b, n, n]"}
  returns:
    inverse: {shape: "[..b, n, n]", strides: column_major(out)}
    info: {shape: "[..b]", dtype: i32}
  lower: |
    let lu = LuFactors::of(A);
    let info = first_zero_pivot(lu.factors);
    if check_errors { check_factored(info, "linalg.inv") }
    (lu.solve(identity_like(A), true, false, A), info)
  growth: {work: A factorization takes a product for each element and step.}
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
