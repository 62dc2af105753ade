# Distances and similarities between vectors.

- op: dist
  decompose: linalg_vector_norm(sub::Tensor(self, other), p)
  samples: ["f32[2,3].permute(1,0), f32[2]", "f64[3], i64[], 0", "bf16[4], bf16[4], -inf", "c64[2], f32[2], 1.5"]
  rejects: ["i64[2], i64[2]", "f32[2], f32[3]"]

- op: _cdist_forward
  also: [cdist]
  dtypes: [float]
  same_dtype: [x1, x2]
  static: [p]
  expect: {x1: "[..b, m, k]", x2: "[..b, n, k]"}
  broadcast: [b]
  let: {by_product: "takes_product(x1, x2, p, compute_mode)"}
  require:
    - that: p >= 0.0
      else: The order must not be negative.
    - that: by_product || x1.numel() == 0 || x2.numel() == 0 || x1.dtype().bytes() > 2
      else: The points must be f32 or f64, unless a matrix product is used.
  shape: "[..b, m, n]"
  lower: if by_product { distances_by_product(x1, x2) } else { distances(x1, x2, p, out) }
  growth: {work: Each pair of rows is compared.}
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
  same_dtype: [grad_output, x1, x2, cdist]
  static: [p]
  expect: {x1: "[..b, m, k]", x2: "[..b, n, k]", cdist: "[..distances]", grad_output: "[..distances]"}
  broadcast: [b]
  let: {distances: "[..b, m, n]"}
  shape: if x1.numel() == 0 || x2.numel() == 0 { [..x1.sizes()] } else { [..b, m, k] }
  lower: if x1.numel() == 0 || x2.numel() == 0 { zeros(out) } else { distances_gradient([grad_output, x1, x2, cdist], p, out) }
  growth: {work: Each pair of rows is compared.}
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
  growth: {work: Each pair of rows is compared.}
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
  same_dtype: [grad_output, self, pdist]
  static: [p]
  expect: {self: "[n, width]", grad_output: "[pair_count(n)]", pdist: "[pair_count(n)]"}
  shape: "[n, width]"
  lower: distances_within_gradient([grad_output, self, pdist], p, out)
  growth: {work: Each pair of rows is compared.}
  samples: ["f32[6], f32[4,3], 2, f32[6] in 1..3", "f64[3], f64[3,2], 1.5, f64[3]=[0,1,2]", "f32[3], f32[3,2]=[1,2,0,5,0,3], inf, f32[3]=[3,1,2]", "f32[0], f32[1,2], 1, f32[0]"]

- op: pairwise_distance
  decompose: norm::ScalarOpt_dim(add::Scalar(sub::Tensor(x1, x2), eps), p, [-1], keepdim)
  samples: ["f32[2,3], f32[3]", "f64[3,2].permute(1,0), f64[2,3], 1, 0.1, True"]
  rejects: ["f32[2,3], f32[2]"]

- op: cosine_similarity
  promote: {args: [x1, x2]}
  dtypes: [float]
  expect: {x1: "[..b]", x2: "[..b]"}
  broadcast: [b]
  shape: sizes_without(&both, &along)
  widen: true
  require:
    - that: eps >= 0.0
      else: "`eps` must not be negative."
  let:
    both: Meta::contiguous(promoted, b)
    along: distinct_axes(&both, &[dim])
  lower: |
    let [a, b] = [x1, x2].map(|x| broadcast_to(x, both.sizes()));
    let unit = |x| x / spread_over(maximum(norm_over(x, 2.0, &along), eps), x, &along);
    sum_over(unit(a) * unit(b), &along)
  samples: ["f32[2,3], f32[2,3]", "f64[3,2].permute(1,0), f64[2,1], -1", "f32[2]=0, f32[2], 0"]
  rejects: ["i64[2,2], i64[2,2]", "f32[2], f32[2]"]
