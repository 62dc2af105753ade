# Triangular systems, and the Cholesky, QR and LDL factorizations.

- op: linalg_solve_triangular
  dtypes: &lapack [f32, f64, c64, c128]
  rule: column_major(self.dtype(), &solution_sizes(self, &B.with_dtype(self.dtype()), left))
  lower: solve_by_triangle(self, cast(B, self.dtype()), [upper, left, unitriangular], out)
  samples:
    - f32[2,2]=[2,1,nan,-1], f32[2,2,3], upper=True
    - f64[2,3,3].permute(0,2,1), f64[2,3], upper=False, left=False
    - c64[2,2].conj(), c64[2,1], upper=False, unitriangular=True
    - f32[2,2], f32[2,0], upper=True
    - f32[2,2]=[1,0,1,1], f32[2,1]=[1,nan], upper=False
    # The inverse would cancel badly.
    - f32[3,3]=[1,0,0,-1e5,1,0,3,-1e5,1], f32[3,1]=[1,-99999,-99996], upper=False
    # It is solved by halves.
    - f64[130,130] in -0.1..0.1, f64[130,1], upper=True, unitriangular=True
  rejects: ["f32[2,3], f32[2,1], upper=True", "f32[2,2], f32[2], upper=True", "f32[2,2], f32[3,1], upper=True"]

- op: triangular_solve
  dtypes: *lapack
  let: {solution: "column_major(self.dtype(), &solution_sizes(A, self, true))"}
  rule: (solution.clone(), matrix_each(&solution, size(A, -1), size(A, -1)))
  lower: |
    let a = if transpose { matrix_transpose(A) } else { A };
    (solve_by_triangle(a, self, [upper != transpose, true, unitriangular], out.0), in_batch_of(A, out.0))
  samples: ["f64[2,3,2], f64[3,3]", "c128[2,1], c128[2,2], False, True", "f32[2,2], f32[2,2], True, False, True"]
  rejects: ["f32[3,1], f32[2,2]"]

- op: linalg_cholesky_ex
  dtypes: *lapack
  expect: &square {self: "[.., n, n]"}
  returns:
    factor: {rule: "matrix_each(self, n, n)"}
    info: &info {shape: "leading(self, 2)", dtype: i32}
  lower: |
    let (factor, info) = cholesky_factor(self, upper);
    if check_errors { check_factored(info, "linalg.cholesky") }
    (factor, info)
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
  rule: column_major(self.dtype(), &solution_sizes(input2, self, true))
  out: copy
  lower: solve_by_cholesky(input2, self, upper, out)
  samples: ["f64[2,3,2], f64[3,3]", "c128[2,1], c128[2,2]=[2,1-1j,9,3], True", "f32[2,2], f32[2,2]=[2,9,1,3]"]
  rejects: ["f32[3,1], f32[2,2]"]

- op: cholesky_inverse
  dtypes: *lapack
  expect: *square
  rule: matrix_each(self, n, n)
  out: convert
  lower: |
    check_factored(first_zero_pivot(self), "The inversion");
    solve_by_cholesky(self, identity_like(self), upper, out)
  samples: ["f64[2,3,3]", "c64[2,2]=[2,1-1j,9,3], True"]
  rejects: ["f32[2,2]=0", "f32[2,3]"]

- op: geqrf
  dtypes: *lapack
  expect: {self: "[.., m, n]"}
  returns:
    packed: {rule: "matrix_each(self, m, n)"}
    tau: {shape: "batch_with(self, &[m.min(n)])"}
  out: convert
  lower: packed_reflectors(self)
  samples: ["f32[2,4,3]", "f64[3,2].permute(1,0)", "c64[3,2]", "f32[2,2]=[1,2,0,3]", "f32[2,0]"]
  rejects: ["f32[2]"]

- op: linalg_qr
  dtypes: *lapack
  expect: {A: "[.., m, n]"}
  require:
    - that: matches!(mode, "reduced" | "complete" | "r")
      else: The mode must be 'reduced', 'complete' or 'r'.
  let: {inner: 'if mode == "complete" { m } else { m.min(n) }'}
  rule: (if_wanted(mode != "r", matrix_each(A, m, inner)), matrix_each(A, inner, n))
  lower: |
    let (q, r) = orthogonal_and_triangle(A, inner);
    (or_empty(q, out.0), r)
  samples: ["f32[2,4,2]", "f64[4,2], 'complete'", "c64[2,3]", "f32[3,2].permute(1,0), 'r'", "f32[2,0], 'complete'", "f32[2,2]=[3e-24,1e20,4e-24,2e20]"]
  rejects: ["f32[2,2], 'raw'", "f32[2]"]

- op: linalg_householder_product
  dtypes: *lapack
  expect: {input: "[.., m, n]"}
  let: {_fit: "require_reflectors(input, tau)"}
  require:
    - that: m >= n
      else: The matrices must have at least as many rows as columns.
  rule: matrix_each(input, m, n)
  out: convert
  lower: reflected_basis(input, tau, n)
  samples: ["f32[2,4,3], f32[2,2]", "c64[2,2], c64[2]", "f64[3,2], f64[0]"]
  rejects: ["f32[2,3], f32[2]", "f32[3,2], f32[3]"]

- op: orgqr
  out: convert
  decompose: linalg_householder_product(self, input2)
  samples: ["f32[3,2], f32[2]"]

- op: ormqr
  dtypes: *lapack
  expect: {self: "[.., side, _]", input3: "[.., m, n]"}
  let: {_fit: "require_reflectors(self, input2)"}
  require:
    - that: input3.dtype() == self.dtype() && leading(input3, 2) == leading(self, 2) && side == if left { m } else { n }
      else: The other matrices must fit the reflectors.
  rule: matrix_each(input3, m, n)
  lower: reflect(self, input2, input3, left, transpose)
  samples: ["f32[2,3,2], f32[2,2], f32[2,3,4]", "c128[3,3], c128[3], c128[2,3], False", "c128[3,2], c128[2], c128[3,1], True, True"]
  rejects: ["f32[3,2], f32[2], f32[2,3]"]

- op: linalg_ldl_factor_ex
  dtypes: *lapack
  expect: *square
  returns:
    factors: {rule: "matrix_each(self, n, n)"}
    pivots: {shape: "batch_with(self, &[n])", dtype: i32}
    info: *info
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
