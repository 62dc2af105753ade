# Norms, powers and exponentials of matrices.

- op: linalg_matrix_norm
  dtypes: [float, complex]
  require:
    - that: self.rank() >= 2 && distinct_axes(self, dim).len() == 2
      else: It takes two dimensions.
    - that: fit_as_reals(&[ord], f64) && [1.0, 2.0, f64::INFINITY].contains(&ord.to_f64().abs())
      else: The order must be 1, 2 or infinity, or the negative of one.
  let:
    order: ord.to_f64()
    extreme: f64::INFINITY.copysign(order)
  decompose: |
    let x = movedim::intlist(self, dim, [-2, -1]);
    let each = if order.abs() == 2.0 { linalg_svdvals(to::dtype(x, dtype.unwrap_or(x.dtype()))) }
        else { linalg_vector_norm(x, 1, [if order.abs() == 1.0 { -2 } else { -1 }], dtype = dtype) };
    let each = if order > 0.0 && size(each, -1) == 0 { constant_pad_nd(each, [0, 1]) } else { each };
    view(linalg_vector_norm(each, extreme, [-1]), reduction(f32, self, &distinct_axes(self, dim), keepdim).sizes())
  samples: ["f32[2,3,4], 1", "f32[2,3,4], -inf, [2,0], True", "c64[3,2], 2", "f32[2,3], -2, dtype=f64", "bf16[2,3], inf", "f32[0,2], inf"]
  rejects: ["f32[2], 1", "f32[2,2], 3", "f32[2,2], 1, [0,0]", "i64[2,2], 1", "f32[0,2], -inf"]

- op: linalg_matrix_norm.str_ord
  require:
    - that: self.rank() >= 2 && distinct_axes(self, dim).len() == 2
      else: It takes two dimensions.
    - that: matches!(ord, "fro" | "nuc")
      else: The order must be 'fro' or 'nuc'.
  decompose: |
    if ord == "fro" { linalg_vector_norm(self, 2, dim, keepdim, dtype = dtype) } else {
        let x = to::dtype(movedim::intlist(self, dim, [-2, -1]), dtype.unwrap_or(self.dtype()));
        view(sum::dim_IntList(linalg_svdvals(x), [-1]), reduction(f32, self, &distinct_axes(self, dim), keepdim).sizes())
    }
  samples: ["f32[2,3,4]", "f32[2,3,4], 'nuc', [2,0], True"]
  rejects: ["f32[2,2], 'max'", "f32[2]"]

- op: linalg_norm.ord_str
  require:
    - that: dim.is_some() || self.rank() == 2
      else: Without `dim`, it takes one matrix.
  decompose: linalg_matrix_norm::str_ord(self, ord, dim.unwrap_or(&[0, 1]), keepdim, dtype = dtype)
  samples: ["f32[2,3], 'nuc'", "f32[2,3,2], 'fro', [0,2], True"]
  rejects: ["f32[2,2,2], 'fro'"]

- op: nuclear_norm.dim
  decompose: linalg_norm::ord_str(self, "nuc", dim, keepdim)
  samples: ["f32[2,3,2], [0,1]"]

- op: nuclear_norm
  decompose: linalg_norm::ord_str(self, "nuc", None, keepdim)
  samples: ["f32[2,3], True"]

- op: linalg_cond
  expect: {self: "[.., _, _]"}
  let: {order: "p.unwrap_or(Scalar::Int(2))"}
  out: copy
  decompose: |
    if self.numel() == 0 { new_zeros(self, leading(self, 2), dtype = self.dtype().real()) } else if order.to_f64().abs() == 2.0 {
        div::Tensor(linalg_matrix_norm(self, order), linalg_matrix_norm(self, -order.to_f64()))
    } else {
        let (inverse, info) = linalg_inv_ex(self);
        masked_fill::Scalar(mul::Tensor(linalg_matrix_norm(self, order), linalg_matrix_norm(inverse, order)), gt::Scalar(info, 0), f64::INFINITY)
    }
  samples: ["f64[2,3,2]", "f64[3,3], -2", "f32[2,2,2]=[1,2,3,4,1,2,2,4], 1", "f32[2,0,0]"]
  rejects: ["f32[2]", "f32[2,3], 1"]

- op: linalg_cond.p_str
  out: copy
  decompose: mul::Tensor(linalg_matrix_norm::str_ord(self, p), linalg_matrix_norm::str_ord(linalg_inv(self), p))
  samples: ["f64[3,3], 'nuc'", "f32[2,2]=[1,2,3,4], 'fro'"]
  rejects: ["f32[2,3], 'fro'"]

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
  expect: {self: "[.., n, n]"}
  shape: self.sizes()
  lower: matrix_exponential(self)
  samples: ["f64[2,3,3].permute(0,2,1)", "f64[2,2,2]=[0,40,-40,0,0,0,1e-3,0]", "c128[2,2]", "f32[2,2] in -0.5..0.5", "f32[1,1]=-inf", "f32[0,0]"]
  rejects: ["f32[2,3]", "i64[2,2]"]

- op: linalg_multi_dot
  rule: chain_output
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
