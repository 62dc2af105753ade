# Products of vectors and tensors that are built on those of matrices.

- op: vdot
  decompose: dot(conj(self), other)
  samples: ["f32[3], f32[3]", "c64[2], c64[2]"]
  rejects: ["f32[2], f32[3]"]

- op: ger
  out: cast
  decompose: outer(self, vec2)
  samples: ["f32[2], f32[3]"]

- op: addr
  promote: {args: [self, vec1, vec2]}
  broadcast: [self]
  widen: true
  dtypes: [bool, int, float, complex]
  expect: {vec1: "[rows]", vec2: "[columns]", self: "[rows, columns]"}
  require:
    - that: "[beta, alpha].iter().all(|factor| if promoted.is_bool() { factor.dtype().is_integral() } else { !factor.dtype().is_bool() && factor.dtype().can_cast_to(promoted) })"
      else: "`beta` and `alpha` must be numbers of the tensors' kind."
  static: [beta]
  shape: "[rows, columns]"
  out: cast
  lower: |
    let column = reshape(vec1, &[rows, 1]);
    if promoted.is_bool() { (self & beta.to_bool()) | (cast(alpha, bool) & column & vec2) } else { blas_term(beta, self) + alpha * column * vec2 }
  samples: ["bool[2,3], bool[2], bool[3], beta=3, alpha=True", "f32[3], f32[2], f32[3], beta=0.5, alpha=2", "f64[1,1]=nan, f64[2], f64[2], beta=0", "i32[2,2], i32[2], i64[2]"]
  rejects: ["f32[2], f32[2], f32[3]", "i32[], i32[2], i32[2], alpha=0.5"]

- op: addbmm
  expect: {batch1: "[batch, rows, inner]", batch2: "[batch, inner, columns]"}
  decompose: |
    let left = reshape(transpose::int(batch1, 0, 1), [rows, batch * inner]);
    addmm(self, left, reshape(batch2, [batch * inner, columns]), beta = beta, alpha = alpha)
  samples: ["f32[2,4], f32[3,2,2], f32[3,2,4], beta=0.5, alpha=2", "i64[1,2], i64[2,1,2], i64[2,2,2]"]
  rejects: ["f32[], f32[2,2,2], f32[3,2,2]"]

- op: _addmm_activation
  decompose: |
    let sum = addmm(self, mat1, mat2, beta = beta, alpha = alpha);
    if use_gelu { gelu(sum) } else { relu(sum) }
  samples: ["f32[4], f32[2,3], f32[3,4]", "f64[4], f64[2,3], f64[3,4], use_gelu=True"]

- op: linalg_matmul
  decompose: matmul(self, other)
  samples: ["f32[2,2,3], f32[3]"]

- op: tensordot
  let:
    left: distinct_axes(self, dims_self)
    right: distinct_axes(other, dims_other)
  dtypes: [int, float, complex]
  same_dtype: [self, other]
  require:
    - require_paired_axes(self, &left, other, &right)
  shape: "[..sizes_without(self, &left), ..sizes_without(other, &right)]"
  lower: reshape(tensor_dot(self, &left, other, &right), out.sizes())
  growth: {work: Each result is a sum of products.}
  samples: ["f32[2,3,4], f32[4,2,3], [1,-1], [2,0]", "f64[2], f64[3,2].permute(1,0), [], []", "i64[2,1], i64[3], [1], [0]"]
  rejects: ["f32[2,3], f32[2], [1], [0]", "f32[2], f64[2], [0], [0]"]

- op: inner
  decompose: if self.rank() == 0 || other.rank() == 0 { mul::Tensor(self, other) } else { tensordot(self, other, [-1], [-1]) }
  require:
    - that: self.rank() == 0 || other.rank() == 0 || size(self, -1) == size(other, -1)
      else: The last sizes must be equal.
  without: [inner.out]
  samples: ["f32[2,3], f32[4,3]", "f32[], f32[2]"]
  rejects: ["f32[2,1], f32[3]"]

- op: linalg_vecdot
  dtypes: [float, complex]
  same_dtype: [x, y]
  decompose: sum::dim_IntList(mul::Tensor(conj(x), y), [dim])
  samples: ["f32[2,3], f32[3]", "c64[2,3], c64[2,3], dim=0"]
  rejects: ["i64[2], i64[2]"]

- op: linalg_cross
  dtypes: [int, float, complex]
  same_dtype: [self, other]
  expect: {self: "[..b]", other: "[..b]"}
  broadcast: [b]
  widen: true
  require:
    - that: self.rank() == other.rank()
      else: Both tensors must have the same number of dimensions.
    - that: size(self, dim) == 3 && size(other, dim) == 3
      else: The vectors must have 3 elements.
  let: {along: "axis(self, dim)"}
  shape: "[..b]"
  lower: |
    let turned = |x, by| concatenate(&[narrow(x, along, by, 3 - by), narrow(x, along, 0, by)], along);
    turned(self, 1) * turned(other, 2) - turned(self, 2) * turned(other, 1)
  samples: ["f32[2,3], f32[1,3]", "i32[2,3].permute(1,0), i32[3,2], dim=0"]
  rejects: ["f32[2], f32[2]", "f32[2,3], f32[3]"]

- op: cross
  let:
    first: self.sizes().iter().position(|&size| size == 3).unwrap_or(0) as i64
  decompose: linalg_cross(self, other, dim = dim.unwrap_or(first))
  samples: ["f32[2,3,3], f32[2,3,3]", "f32[3,3], f32[3,3], 1"]
  rejects: ["f32[2], f32[2]"]

- op: kron
  let:
    rank: self.rank().max(other.rank())
    left: with_leading_ones(self.sizes(), rank)
    right: with_leading_ones(other.sizes(), rank)
  out: cast
  decompose: |
    let outer = reshape(self, left.iter().flat_map(|&size| [size, 1]).collect::<Vec<_>>());
    let inner = reshape(other, right.iter().flat_map(|&size| [1, size]).collect::<Vec<_>>());
    reshape(mul::Tensor(outer, inner), left.iter().zip(&right).map(|(a, b)| a.saturating_mul(*b)).collect::<Vec<_>>())
  samples: ["f32[2,2], f32[3]", "i64[], f32[2,3]"]

- op: bilinear
  expect: {weight: "[outputs, left, right]", input1: "[..b, left]", input2: "[..b, right]", bias: "[outputs]"}
  decompose: |
    let count: i64 = b.iter().product();
    let (first, second) = (reshape(input1, [count, left]), reshape(input2, [count, right]));
    let products = reshape(_trilinear(first, weight, second, [1, 3], [0], [1, 2], [2, 3]), [b, &[outputs]].concat());
    match bias { Some(bias) => add::Tensor(products, bias), None => products }
  samples: ["f32[2,3], f32[2,2], f32[4,3,2], f32[4]", "f64[3], f64[2], f64[1,3,2]"]
  rejects: ["f32[2,3], f32[1,2], f32[4,3,2]"]

- op: _trilinear
  decompose: |
    let mut factors = [i1, i2, i3];
    for (factor, added) in factors.iter_mut().zip([expand1, expand2, expand3]) {
        let mut added = added.to_vec();
        added.sort_unstable();
        for dim in added { *factor = unsqueeze(*factor, dim); }
    }
    let equation = triple_product_equation(factors[0].rank(), sumdim);
    let mut parts = Vec::new();
    for (start, length) in triple_product_pieces([factors[0], factors[1], factors[2]], sumdim, unroll_dim) {
        let mut cut = factors;
        for factor in &mut cut {
            if size(*factor, unroll_dim) > 1 { *factor = narrow(*factor, unroll_dim, start, length); }
        }
        parts.push(einsum(&*equation, cut));
    }
    let place = unroll_dim - sumdim.iter().filter(|&&dim| dim < unroll_dim).count() as i64;
    contiguous(if parts.len() == 1 { parts[0] } else { cat(parts, place) })
  samples: ["f32[2,3], f32[4,3,2], f32[2,2], [1,3], [0], [1,2], [2,3]"]

- op: _int_mm
  dtypes: [i8]
  decompose: mm(to::dtype(self, i32), to::dtype(mat2, i32))
  samples: ["i8[2,3] in 50..100, i8[3,2]"]

- op: _int_mm.out
  decompose: written_to(out, _int_mm(self, mat2))
  samples: ["i8[2,3] in 50..100, i8[3,2], out=i32[2,2]"]
  rejects: ["i8[2,3], i8[3,2], out=i64[2,2]"]

- op: _compute_linear_combination
  dtypes: [int, float, complex]
  expect: {input: "[n, ..size]", coefficients: "[m, n]"}
  require:
    - that: input.numel() > 0 && coefficients.dtype() == input.dtype().real()
      else: The input must not be empty, and the coefficients must be real numbers of its dtype.
  shape: "[m, ..size]"
  widen: true
  lower: reshape(dot(cast(coefficients, input.dtype()), reshape(input, &[n, input.numel() / n])), out.sizes())
  growth: {work: Each result is a sum of products.}
  samples: ["f32[3,2,2].permute(0,2,1), f32[2,3]", "c128[2,3], f64[1,2]", "i64[2], i64[3,2]"]
  rejects: ["f32[0,2], f32[1,0]"]

# PyTorch adds to what `out` holds.
- op: _compute_linear_combination.out
  same_dtype: [input, out]
  decompose: add_::Tensor(out, _compute_linear_combination(input, coefficients))
  samples: ["f32[3,2], f32[2,3], out=f32[2,2]"]

- op: _weight_int8pack_mm
  dtypes: [f32, f16, bf16]
  decompose: to::dtype(mul::Tensor(linear(to::dtype(self, f32), to::dtype(mat2, f32)), scales), self.dtype())
  samples: ["f32[2,16], i8[4,16], f32[4]"]

# PyTorch has these only for accelerators.
- template: wider_product
  dtypes: [float, complex]
  require:
    - that: out_dtype == given || out_dtype == given.widened()
      else: "`out_dtype` must be that of the factors, or f32 for f16 and bf16."

- op: mm.dtype
  decompose: mm(to::dtype(self, out_dtype), to::dtype(mat2, out_dtype))
  reference: self.to(out_dtype) @ mat2.to(out_dtype)
  samples: ["bf16[2,3], bf16[3,2], f32"]

- op: bmm.dtype
  decompose: bmm(to::dtype(self, out_dtype), to::dtype(mat2, out_dtype))
  reference: self.to(out_dtype) @ mat2.to(out_dtype)
  samples: ["f16[2,2,3], f16[2,3,2], f32"]

- op: addmm.dtype
  use: wider_product
  with: {given: mat1.dtype()}
  same_dtype: [mat1, mat2]
  decompose: addmm(to::dtype(self, out_dtype), to::dtype(mat1, out_dtype), to::dtype(mat2, out_dtype), beta = beta, alpha = alpha)
  reference: torch.addmm(self.to(out_dtype), mat1.to(out_dtype), mat2.to(out_dtype), beta=beta, alpha=alpha)
  samples: ["bf16[2], bf16[2,3], bf16[3,2], f32", "f32[2,2], f16[2,3], f16[3,2], f32, beta=0.5, alpha=-2"]
  rejects: ["f32[3], f16[2,3], f16[3,2], f32"]

- op: baddbmm.dtype
  use: wider_product
  with: {given: batch1.dtype()}
  same_dtype: [batch1, batch2]
  decompose: baddbmm(to::dtype(self, out_dtype), to::dtype(batch1, out_dtype), to::dtype(batch2, out_dtype), beta = beta, alpha = alpha)
  reference: torch.baddbmm(self.to(out_dtype), batch1.to(out_dtype), batch2.to(out_dtype), beta=beta, alpha=alpha)
  samples: ["f16[2,2,2], f16[2,2,3], f16[2,3,2], f32, beta=0.5, alpha=2", "f32[1]=nan, bf16[2,2,3], bf16[2,3,2], f32, beta=0"]
  rejects: ["f32[2], f16[2,2,3], f16[1,3,2], f32"]
