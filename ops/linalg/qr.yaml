# The QR factorization, and products of Householder reflections.

- op: geqrf
  dtypes: &lapack [f32, f64, c64, c128]
  expect: {self: "[..b, m, n]"}
  returns:
    packed: {shape: "[..b, m, n]", strides: column_major(out)}
    tau: {shape: "[..b, m.min(n)]"}
  out: convert
  lower: householder_qr(self)
  growth: {work: Each reflector changes the whole matrix.}
  samples: ["f32[2,4,3]", "f64[3,2].permute(1,0)", "c64[3,2]", "f32[2,2]=[1,2,0,3]", "f32[2,0]"]
  rejects: ["f32[2]"]

- op: linalg_qr
  dtypes: *lapack
  expect: {A: "[..b, m, n]"}
  require:
    - that: matches!(mode, "reduced" | "complete" | "r")
      else: The mode must be 'reduced', 'complete' or 'r'.
  let: {inner: 'if mode == "complete" { m } else { m.min(n) }'}
  strides: column_major(out)
  returns:
    q: {shape: 'if mode == "r" { [0] } else { [..b, m, inner] }'}
    r: {shape: "[..b, inner, n]"}
  lower: |
    let (q, r) = qr_factors(A, inner);
    (or_empty(q, out.0), r)
  growth: {work: Each reflector changes the whole matrix.}
  samples: ["f32[2,4,2]", "f64[4,2], 'complete'", "c64[2,3]", "f32[3,2].permute(1,0), 'r'", "f32[2,0], 'complete'", "f32[2,2]=[3e-24,1e20,4e-24,2e20]"]
  rejects: ["f32[2,2], 'raw'", "f32[2]"]

- op: linalg_householder_product
  dtypes: *lapack
  same_dtype: [input, tau]
  expect: {input: "[..b, m, n]", tau: "[..b, k]"}
  require:
    - that: m >= n
      else: The matrices must have at least as many rows as columns.
    - that: k <= n
      else: "`tau` has {k} factors, but there are only {n} reflectors."
  shape: "[..b, m, n]"
  strides: column_major(out)
  out: convert
  lower: householder_basis(input, tau, n)
  growth: {work: Each reflector changes the whole matrix.}
  samples: ["f32[2,4,3], f32[2,2]", "c64[2,2], c64[2]", "f64[3,2], f64[0]"]
  rejects: ["f32[2,3], f32[2]", "f32[3,2], f32[3]"]

- op: orgqr
  out: convert
  decompose: linalg_householder_product(self, input2)
  samples: ["f32[3,2], f32[2]"]

- op: ormqr
  dtypes: *lapack
  same_dtype: [self, input2, input3]
  expect:
    input3: "[..b, m, n]"
    self: if left { [..b, m, columns] } else { [..b, n, columns] }
    input2: "[..b, k]"
  require:
    - that: k <= size(self, -2).min(columns)
      else: "`input2` has {k} factors, but {self} holds fewer reflectors."
  shape: "[..b, m, n]"
  strides: column_major(out)
  lower: reflect(self, input2, input3, left, transpose)
  growth: {work: Each reflector changes the whole matrix.}
  samples: ["f32[2,3,2], f32[2,2], f32[2,3,4]", "c128[3,3], c128[3], c128[2,3], False", "c128[3,2], c128[2], c128[3,1], True, True"]
  rejects: ["f32[3,2], f32[2], f32[2,3]"]
