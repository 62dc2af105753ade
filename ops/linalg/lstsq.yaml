# Least squares.

- op: linalg_lstsq
  dtypes: [f32, f64, c64, c128]
  same_dtype: [self, b]
  static: [rcond]
  expect:
    self: "[..batch, m, n]"
    b: if is_for_vectors { [..batch, m] } else { [..batch, m, k] }
  broadcast: [batch]
  let:
    is_for_vectors: holds_vectors(self, b)
    own: leading(self, 2)
    method: LstsqDriver::new(driver)
  require:
    - that: self.rank() == b.rank() + usize::from(is_for_vectors)
      else: The right-hand side {b} must have as many batch dimensions as the matrices {self}.
  returns:
    solution: {shape: "[..batch, n, k?]", strides: "lstsq_strides(out, m.max(n), is_for_vectors)"}
    residuals:
      shape: if m > n && method != LstsqDriver::Gelsy { residual_sizes(&batch, k.unwrap_or(1), method == LstsqDriver::Svd) } else { residual_sizes(&[], 0, false) }
      dtype: self.dtype().real()
    rank: {shape: "if method != LstsqDriver::Gels { [..own] } else { [0] }", dtype: i64}
    singular_values:
      shape: if method == LstsqDriver::Svd { [..own, m.min(n)] } else { [0] }
      dtype: self.dtype().real()
  lower: least_squares(self, b, rcond, method, out.into())
  host:
    when: method == LstsqDriver::Svd && m > n
    kernel: lstsq::least_squares_on_host
    reason: With this driver, the size of the residuals depends on the rank.
  growth: {work: A factorization takes a product for each element and step.}
  samples:
    - f64[2,4,3], f64[1,4,2]
    - c128[4,2], c128[4], driver='gels'
    - f64[2,3]=[1,2,3,2,4,6], f64[2,1], 1e-9, driver='gelsd'
    - f32[3,2], f32[3], driver='gelss'
    - c128[2,1,4,2], c128[1,3,4,2], driver='gelsd'
    - f64[4,2]=1, f64[4,2], driver='gelsd'
  rejects: ["f32[3,2], f32[2]", "f32[2,2], f32[2], driver='svd'"]

- op: linalg_lstsq.out
  decompose: |
    let results = linalg_lstsq(self, b, rcond, driver);
    (cast_to_out(solution, results.0), cast_to_out(residuals, results.1), cast_to_out(rank, results.2), cast_to_out(singular_values, results.3))
  samples:
    - f64[4,3], f64[4,2], solution=f64[3,2], residuals=f64[0], rank=i64[], singular_values=f64[0]
    - f64[4,2], f64[4], driver='gelsd', solution=c128[0], residuals=f64[0], rank=i64[0], singular_values=f64[0]
  rejects: ["f32[2,2], f32[2], solution=i64[0], residuals=f32[0], rank=i64[0], singular_values=f32[0]"]
