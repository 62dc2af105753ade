# Least squares.

- op: linalg_lstsq
  dtypes: [f32, f64, c64, c128]
  static: [rcond]
  let: {problem: "LeastSquares::new(self, b, driver)"}
  rule: problem.outputs()
  without: [linalg_lstsq.out]
  lower: problem.solve(self, b, rcond)
  host:
    when: problem.depends_on_rank
    reason: With this driver, the size of the residuals depends on the rank.
  samples: ["f64[2,4,3], f64[1,4,2]", "c128[4,2], c128[4], driver='gels'", "f64[2,3]=[1,2,3,2,4,6], f64[2,1], 1e-9, driver='gelsd'", "f32[3,2], f32[3], driver='gelss'"]
  rejects: ["f32[3,2], f32[2]", "f32[2,2], f32[2], driver='svd'"]
