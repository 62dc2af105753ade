# Triangular systems.

- op: linalg_solve_triangular
  dtypes: &lapack [f32, f64, c64, c128]
  expect:
    self: "[..b, n, n]"
    B: if left { [..b, n, k] } else { [..b, k, n] }
  broadcast: [b]
  shape: if left { [..b, n, k] } else { [..b, k, n] }
  strides: column_major(out)
  lower: solve_by_triangle(self, cast(B, self.dtype()), [upper, left, unitriangular], out)
  growth: {work: Each unknown depends on all the earlier ones.}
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
  same_dtype: [A, self]
  expect: {A: "[..b, n, n]", self: "[..b, n, k]"}
  broadcast: [b]
  strides: column_major(out)
  returns:
    solution: {shape: "[..b, n, k]"}
    coefficients: {shape: "[..b, n, n]"}
  lower: |
    let a = if transpose { matrix_transpose(A) } else { A };
    (solve_by_triangle(a, self, [upper != transpose, true, unitriangular], out.0), in_batch_of(A, out.0))
  growth: {work: Each unknown depends on all the earlier ones.}
  samples: ["f64[2,3,2], f64[3,3]", "c128[2,1], c128[2,2], False, True", "f32[2,2], f32[2,2], True, False, True"]
  rejects: ["f32[3,1], f32[2,2]"]
