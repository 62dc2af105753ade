# Powers, exponentials, square roots and chains of matrices.

- op: linalg_matrix_power
  also: [matrix_power]
  expect: {self: "[.., side, side]"}
  decompose: |
    let mut square = if n < 0 { linalg_inv(self) } else { self };
    let mut product = None;
    for bit in 0..n.unsigned_abs().checked_ilog2().map_or(0, |top| top.saturating_add(1)) {
        if bit > 0 { square = matmul(square, square); }
        if n.unsigned_abs() >> bit & 1 == 1 { product = Some(match product { Some(earlier) => matmul(earlier, square), None => square }); }
    }
    match product {
        Some(product) if n != 1 => product,
        Some(_) => clone(self, memory_format = MemoryFormat::Contiguous),
        None => contiguous(expand_copy(eye(side, dtype = self.dtype()), self.sizes())),
    }
  samples: ["f32[2,3,3], 2", "i64[2,2], 5", "f64[3,3], -3", "f32[2,2].permute(1,0), 1", "f32[2,2,2], 0"]
  rejects: ["f32[2,3], 2", "f32[2,2]=0, -1"]

- op: linalg_matrix_exp
  also: [matrix_exp]
  dtypes: [float, complex]
  expect: {self: "[..b, n, n]"}
  shape: "[..b, n, n]"
  lower: matrix_exponential(self)
  growth: {work: It multiplies matrices.}
  samples: ["f64[2,3,3].permute(0,2,1)", "f64[2,2,2]=[0,40,-40,0,0,0,1e-3,0]", "c128[2,2]", "f32[2,2] in -0.5..0.5", "f32[1,1]=-inf", "f32[0,0]"]
  rejects: ["f32[2,3]", "i64[2,2]"]

- op: linalg_multi_dot
  let:
    m: tensors[0].sizes().iter().rev().nth(1).copied()
    n: tensors[tensors.len() - 1].sizes().get(1).copied()
  require: [require_chain(tensors)]
  shape: "[m?, n?]"
  dtype: tensors[0].dtype()
  lower: chain_product(tensors)
  samples: ["[f64[5,2], f64[2,6], f64[6,1], f64[1,3]]", "[f32[2], f32[2,3], f32[3]]", "[i64[2,3], i64[3]]"]
  rejects: ["[f32[2,2]]", "[f32[2], f32[2], f32[2]]", "[f32[2,3], f32[2,3]]"]

- op: chain_matmul
  require:
    - that: matrices.iter().all(|x| x.rank() == 2)
      else: It takes only matrices.
  decompose: if matrices.len() == 1 { clone(&matrices[0]) } else { linalg_multi_dot(matrices) }
  samples: ["[f32[2,3], f32[3,2], f32[2,2]]", "[f32[2,2]]"]
  rejects: ["[f32[2], f32[2,2]]"]

- op: linalg_vander
  let: {columns: "N.unwrap_or(size(x, -1))"}
  require:
    - that: columns > 1
      else: There must be more than 1 column.
  decompose: |
    let bases = unsqueeze(atleast_1d(x), -1);
    let powers = cumprod(expand(bases, with_size(bases, -1, columns - 1)), -1);
    constant_pad_nd(powers, [1, 0], 1)
  samples: ["f32[2,3]", "i32[3], N=4", "f64[], N=2"]
  rejects: ["f32[3], N=1"]

- op: vander
  expect: {x: "[n]"}
  decompose: |
    let rising = narrow_copy(linalg_vander(x, N = N.unwrap_or(n).max(2)), 1, 0, N.unwrap_or(n));
    if increasing { rising } else { flip(rising, [1]) }
  samples: ["f32[3]", "i32[2], 4, True", "f32[2], 0"]
  rejects: ["f32[2,2]", "f32[2], -1"]

- op: linalg_matrix_sqrth
  dtypes: &lapack [f32, f64, c64, c128]
  expect: {self: "[..b, n, n]"}
  shape: "[..b, n, n]"
  lower: hermitian_root(self)
  growth: {work: A factorization takes a product for each element and step.}
  samples: ["f32[2,2]=[4,9,1,3]", "c128[2,3,3]"]
  rejects: ["f32[2,3]"]

- op: linalg_polar
  dtypes: *lapack
  expect: {A: "[..b, m, n]"}
  require:
    - that: m >= n
      else: The matrices must have at least as many rows as columns.
  returns:
    orthonormal: {shape: "[..b, m, n]"}
    hermitian: {shape: "[..b, n, n]"}
  lower: polar_factors(A)
  growth: {work: A factorization takes a product for each element and step.}
  samples: ["f64[2,4,3]", "c128[2,2]"]
  rejects: ["f32[2,3]"]
