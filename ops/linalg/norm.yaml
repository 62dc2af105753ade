# Vector and matrix norms, and condition numbers.

- op: linalg_vector_norm
  kind: reduction
  dtypes: [float, complex]
  static: [ord]
  require:
    - require_norm(self, ord, axes, promoted)
  dtype: promoted.real()
  out: refuse
  lower: norm_over(self, ord.to_f64(), axes)
  samples:
    - f32[2,3,4].permute(2,0,1), 2, [0,-1], True
    - f16[300] in 100..200
    - f32[2,2]=[0,nan,-3,2], 0, [1]
    - f32[2,3], 1, [0], dtype=f64
    - f32[2,2]=[1,nan,-3,2], inf, [1]
    - f32[2,3], -inf, [1]
    - f32[2,2]=[0,1,-3,2], -1.5, [1]
    - f64[4], 3
    - f32[2,1]=[-1e30,2], 2, [1]
    - f32[0,2], 2, [0]
    - f32[]
    - c64[2,3], 2, [1]
    - c64[3], 0, dtype=c128
  rejects: ["i64[3]", "f32[3], dtype=c64", "i64[3], dtype=f32", "f64[3], dtype=f32", "f32[0,2], inf, [0]", "f32[0], -1", "f32[2], 1j"]

- op: linalg_norm
  decompose: |
    match matrix_order(self, ord, dim) {
        Some(order) => linalg_matrix_norm(self, order, dim.unwrap_or(&[0, 1]), keepdim, dtype = dtype),
        None => linalg_vector_norm(self, ord.unwrap_or(Scalar::Int(2)), dim, keepdim, dtype = dtype),
    }
  samples: ["f32[2,3], -1", "f32[2,3,2]", "f32[2,3].permute(1,0), 1, [-1], True", "f32[3], inf, dtype=f64", "f32[2,3,2], None, [0,2]"]
  rejects: ["f32[2,2,2], 2", "f32[2,2,2], None, [0,1,2]", "i64[2]"]

- op: norm.ScalarOpt_dim
  decompose: linalg_vector_norm(self, p.unwrap_or(Scalar::Int(2)), dim, keepdim)
  samples: ["f32[2,3].permute(1,0), 2, [1], True", "f32[2,3], None, []", "bf16[2,3], 1, [0]"]
  rejects: ["i64[2], 2, [0]"]

- op: norm.ScalarOpt_dim_dtype
  decompose: linalg_vector_norm(self, p.unwrap_or(Scalar::Int(2)), dim, keepdim, dtype = dtype)
  samples: ["f32[2,3].permute(1,0), 3, [1], True, dtype=f64", "f16[2,3], None, [], False, dtype=f32"]
  rejects: ["f64[2], 2, [0], False, dtype=f32"]

- op: norm.Scalar
  decompose: linalg_vector_norm(self, p)
  samples: ["f32[2,3].permute(1,0)", "f64[3], inf"]
  rejects: ["i64[2]"]

- op: norm.ScalarOpt_dtype
  decompose: linalg_vector_norm(self, p.unwrap_or(Scalar::Int(2)), dtype = dtype)
  samples: ["f32[2,3].permute(1,0), None, dtype=f64", "bf16[3], 1, dtype=f32"]
  rejects: ["f64[2], 2, dtype=f32"]

- op: frobenius_norm.dim
  require:
    - that: dim.len() <= 2
      else: It takes at most 2 dimensions.
  decompose: linalg_vector_norm(self, 2, dim, keepdim)
  samples: ["f32[2,3,2].permute(2,0,1), [0,2], True", "c64[3], [0]"]
  rejects: ["f32[2,2,2], [0,1,2]", "i64[2], [0]"]

- op: renorm
  dtypes: [float, complex]
  static: [p]
  let: {along: "axis(self, dim)"}
  require:
    - that: self.rank() >= 2
      else: The input must have at least 2 dimensions.
    - that: fit_as_reals(&[p, maxnorm], f64) && p.to_f64() > 0.0 && maxnorm.to_f64() >= 0.0
      else: The order must be positive, and the largest norm must not be negative.
  shape: self.sizes()
  lower: with_norms_within(self, p.to_f64(), along, maxnorm)
  samples: ["f32[2,3,4].permute(2,0,1), 2, 1, 3", "f32[3,2]=[nan,1,3,4,0,0], 1, 0, 0.5", "bf16[3,4], inf, -1, 1", "f64[2,3], 0.5, 0, 0", "c64[2,2], 3, 0, 1", "f32[0,2], 2, 1, 1"]
  rejects: ["f32[3], 2, 0, 1", "f32[2,2], 0, 0, 1", "f32[2,2], 2, 0, -1", "f32[2,2], 2, 2, 1", "i64[2,2], 2, 0, 1"]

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

- op: linalg__powsum
  dtypes: [float, complex]
  decompose: |
    let given = dtype.unwrap_or(self.dtype());
    let powers = pow::Tensor_Scalar(abs(to::dtype(self, given.widened())), ord);
    to::dtype(sum::dim_IntList(powers, dim, keepdim), given.real())
  samples: ["f32[2,3]", "f32[2,3], 1.5, [1], True, dtype=f64", "c64[3], 3"]
  rejects: ["i64[2]"]
