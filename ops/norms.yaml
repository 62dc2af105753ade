# Vector norms, and the distances that they give.

- op: linalg_vector_norm
  kind: reduction
  dtypes: [float, complex]
  static: [ord]
  let: {_norm: "require_norm(self, ord, axes, promoted)"}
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

- op: dist
  decompose: linalg_vector_norm(sub::Tensor(self, other), p)
  samples: ["f32[2,3].permute(1,0), f32[2]", "f64[3], i64[], 0", "bf16[4], bf16[4], -inf", "c64[2], f32[2], 1.5"]
  rejects: ["i64[2], i64[2]", "f32[2], f32[3]"]

- op: _cdist_forward
  also: [cdist]
  dtypes: [float]
  static: [p]
  let: {by_product: "takes_product(x1, x2, p, compute_mode)"}
  require:
    - that: p >= 0.0
      else: The order must not be negative.
    - that: x1.dtype() == x2.dtype() && (by_product || x1.numel() == 0 || x2.numel() == 0 || x1.dtype().bytes() > 2)
      else: The points must be all f32 or all f64, unless a matrix product is used.
  shape: distance_sizes(x1, x2)
  lower: if by_product { distances_by_product(x1, x2) } else { distances(x1, x2, p) }
  samples:
    - f32[3,2].permute(1,0), f32[2,4,3], 2, None
    - f64[26,2], f64[2,2], 2, None
    - f32[2,1,2,3], f32[3,2,3], 2, 1
    - f32[2,2]=[1,nan,0,2], f32[2,2]=[1,2,0,0], 0, 2
    - f32[2,2]=[1,nan,0,2], f32[2,2], inf, 0
    - f64[2,3], f64[2,3], 1.5, 1
    - f32[2,0], f32[3,0], inf, None
    - f32[0,2], f32[3,2], 1, None
  rejects: ["f32[2], f32[2,2], 2, None", "f32[2,2], f32[2,3], 2, None", "f32[2,2], f32[2,2], -1, None", "f32[2,2], f32[2,2], 2, 3", "bf16[2,2], bf16[2,2], 1, None"]

- op: _euclidean_dist
  decompose: _cdist_forward(x1, x2, 2.0, 1)
  samples: ["f32[3,2].permute(1,0), f32[2,4,3]", "bf16[2,3], bf16[2,3]"]
  rejects: ["f32[2,2], f32[2,3]"]

- op: _cdist_backward
  dtypes: [f32, f64]
  static: [p]
  let: {sizes: "distance_sizes(x1, x2)"}
  require:
    - that: "[grad_output, cdist].iter().all(|x| x.sizes() == sizes) && [x1, x2, cdist].iter().all(|x| x.dtype() == grad_output.dtype())"
      else: The tensors must be those of one call of `cdist`.
  shape: if x1.numel() == 0 || x2.numel() == 0 { x1.sizes().to_vec() } else { with_size(cdist, -1, size(x1, -1)) }
  lower: if x1.numel() == 0 || x2.numel() == 0 { zeros(out) } else { distances_gradient(grad_output, x1, x2, p, cdist) }
  samples:
    - f32[2,2,4], f32[3,2].permute(1,0), f32[2,4,3], 2, f32[2,2,4] in 1..3
    - f32[2,2], f32[2,2]=[1,2,0,5], f32[2,2]=[1,2,0,3], 0.5, f32[2,2]=[0,4,7.5,2]
    - f32[2,2], f32[2,2]=[1,2,0,5], f32[2,2]=[1,2,0,3], inf, f32[2,2]=[0,1,3,2]
    - f64[2,1], f64[2,3], f64[1,3], 1, f64[2,1] in 1..3
    - f64[2,1], f64[2,3], f64[1,3], 3, f64[2,1] in 1..3
    - f32[2,1], f32[2,3], f32[1,3], 0, f32[2,1] in 1..3
    - f32[2,3,0], f32[3,2], f32[2,0,2], 2, f32[2,3,0]

- op: _pdist_forward
  dtypes: [f32, f64]
  static: [p]
  expect: {self: "[n, _]"}
  require:
    - that: self.is_contiguous()
      else: The input must be contiguous.
  shape: "[pair_count(n)]"
  lower: distances_within(self, p)
  samples: ["f32[7,3]", "f64[4,2], 1.5", "f32[3,2]=[1,nan,0,2,0,3], inf", "f32[3,2] in 0..2, 0", "f32[1,2], 1", "f32[3,0]"]
  rejects: ["f32[2,3].permute(1,0)", "bf16[2,2]"]

- op: pdist
  require:
    - that: p >= 0.0
      else: The order must not be negative.
  decompose: _pdist_forward(contiguous(self), p)
  samples: ["f32[3,4].permute(1,0)", "f64[3,2], 3"]
  rejects: ["f32[3]", "f32[2,2], -1", "i64[2,2]"]

- op: _pdist_backward
  dtypes: [f32, f64]
  static: [p]
  expect: {self: "[n, width]", grad_output: "[pair_count(n)]", pdist: "[pair_count(n)]"}
  require:
    - that: self.dtype() == grad_output.dtype() && pdist.dtype() == grad_output.dtype()
      else: The tensors must have one dtype.
  shape: "[n, width]"
  lower: distances_within_gradient(grad_output, self, p, pdist)
  samples: ["f32[6], f32[4,3], 2, f32[6] in 1..3", "f64[3], f64[3,2], 1.5, f64[3]=[0,1,2]", "f32[3], f32[3,2]=[1,2,0,5,0,3], inf, f32[3]=[3,1,2]", "f32[0], f32[1,2], 1, f32[0]"]
