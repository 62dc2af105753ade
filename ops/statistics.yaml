# Variances and norms.

- op: var.correction
  kind: reduction
  dtypes: [float]
  out: cast
  lower: cast(variance_and_mean(self, axes, correction).0, promoted)
  samples: &moments
    - f32[2,3,4].permute(2,0,1), [0,2]
    - f32[2,50] in 10000..10001, [1], correction=0, keepdim=True
    - f32[3,2]=[1e30,-1e30,nan,1,3,3], [1]
    - bf16[300] in 1..2, correction=0.5
    - f64[3], correction=5
    - f32[0,2], [0], correction=-1
    - f32[]
  rejects: &no_moments ["i64[3]", "f32[2], [1]"]

- op: var.dim
  also: [var]
  out: cast
  decompose: var::correction(self, dim, correction = i64::from(unbiased), keepdim = keepdim)
  samples: &older_moments ["f32[2,3], [1]", "f32[2,3].permute(1,0), None, False, True"]
  rejects: ["i64[3], [0]"]

- op: std.correction
  kind: reduction
  dtypes: [float]
  out: cast
  lower: cast(sqrt(variance_and_mean(self, axes, correction).0), promoted)
  samples: *moments
  rejects: *no_moments

- op: std.dim
  also: [std]
  out: cast
  decompose: std::correction(self, dim, correction = i64::from(unbiased), keepdim = keepdim)
  samples: *older_moments
  rejects: ["i64[3], [0]"]

- op: var_mean.correction
  kind: reduction
  dtypes: [float]
  returns: {var: {}, mean: {}}
  lower: |
    let (variance, mean) = variance_and_mean(self, axes, correction);
    (cast(variance, promoted), cast(mean, promoted))
  samples: *moments
  rejects: *no_moments

- op: var_mean.dim
  also: [var_mean]
  decompose: var_mean::correction(self, dim, correction = i64::from(unbiased), keepdim = keepdim)
  samples: *older_moments
  rejects: ["i64[3], [0]"]

- op: std_mean.correction
  kind: reduction
  dtypes: [float]
  returns: {std: {}, mean: {}}
  lower: |
    let (variance, mean) = variance_and_mean(self, axes, correction);
    (cast(sqrt(variance), promoted), cast(mean, promoted))
  samples: *moments
  rejects: *no_moments

- op: std_mean.dim
  also: [std_mean]
  decompose: std_mean::correction(self, dim, correction = i64::from(unbiased), keepdim = keepdim)
  samples: *older_moments
  rejects: ["i64[3], [0]"]

- op: linalg_vector_norm
  kind: reduction
  dtypes: [float]
  static: [ord]
  let: {_norm: "require_norm(self, ord, axes, promoted)"}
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
  rejects: ["i64[3]", "i64[3], dtype=f32", "f64[3], dtype=f32", "f32[0,2], inf, [0]", "f32[0], -1", "f32[2], 1j"]

- op: linalg_norm
  decompose: linalg_vector_norm(self, vector_norm_order(self, ord, dim), dim, keepdim, dtype = dtype)
  samples: ["f32[2,3,2]", "f32[2,3].permute(1,0), 1, [-1], True", "f32[3], inf, dtype=f64", "f32[2,3,2], None, [0,2]"]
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
