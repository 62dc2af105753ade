# Determinants, by the LU factorization.

- op: _linalg_det
  dtypes: &lapack [f32, f64, c64, c128]
  expect: {A: "[..b, n, n]"}
  let: &transposing {is_transposed: "factors_transpose(A)"}
  returns:
    result: {shape: "[..b]"}
    factors: {shape: "[..b, n, n]", strides: column_major(out)}
    pivots: {shape: "[..b, n]", dtype: i32}
  lower: |
    let lu = LuFactors::of(if is_transposed { matrix_transpose(A) } else { A });
    (lu.determinant(), lu.factors, lu.pivots())
  growth: {work: A factorization takes a product for each element and step.}
  samples: &determinants ["f32[2,3,3]", "f64[4,4].permute(1,0)", "c64[2,2]", "f32[2,2]=[1,2,2,4]", "f32[2,0,0]"]
  rejects: ["f32[2,3]"]

- op: _linalg_slogdet
  dtypes: *lapack
  expect: {A: "[..b, n, n]"}
  let: *transposing
  returns:
    sign: {shape: "[..b]"}
    logabsdet: {shape: "[..b]", dtype: A.dtype().real()}
    factors: {shape: "[..b, n, n]", strides: column_major(out)}
    pivots: {shape: "[..b, n]", dtype: i32}
  lower: |
    let lu = LuFactors::of(if is_transposed { matrix_transpose(A) } else { A });
    let (sign, magnitude) = lu.log_determinant();
    (sign, magnitude, lu.factors, lu.pivots())
  growth: {work: A factorization takes a product for each element and step.}
  samples: *determinants

- op: linalg_det
  decompose: _linalg_det(A).0
  # The last is wide enough to be factored by halves.
  samples: ["f32[2,3,3]", "f64[130,130] in -0.25..0.25"]

- op: det
  decompose: linalg_det(self)
  samples: &invertible ["f64[3,3]", "f32[2,2]=[1,2,3,4]"]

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
