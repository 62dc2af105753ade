# Variances and covariances.

- op: var.correction
  kind: reduction
  dtypes: [float, complex]
  dtype: promoted.real()
  out: cast
  lower: cast(variance_and_mean(self, axes, correction).0, out.dtype())
  samples: &moments
    - f32[2,3,4].permute(2,0,1), [0,2]
    - f32[2,50] in 10000..10001, [1], correction=0, keepdim=True
    - f32[3,2]=[1e30,-1e30,nan,1,3,3], [1]
    - bf16[300] in 1..2, correction=0.5
    - f64[3], correction=5
    - f32[0,2], [0], correction=-1
    - f32[]
    - c64[2,3], [1]
    - f32[3,3]=[inf,1,2,1,2,-inf,1,inf,inf], [1]
  rejects: &no_moments ["i64[3]", "f32[2], [1]"]

- op: var.dim
  also: [var]
  out: cast
  decompose: var::correction(self, dim, correction = i64::from(unbiased), keepdim = keepdim)
  samples: &older_moments ["f32[2,3], [1]", "f32[2,3].permute(1,0), None, False, True"]
  rejects: ["i64[3], [0]"]

- op: std.correction
  kind: reduction
  dtypes: [float, complex]
  dtype: promoted.real()
  out: cast
  lower: cast(sqrt(variance_and_mean(self, axes, correction).0), out.dtype())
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
  dtypes: [float, complex]
  returns: {var: {dtype: promoted.real()}, mean: {}}
  lower: |
    let (variance, mean) = variance_and_mean(self, axes, correction);
    (cast(variance, promoted.real()), cast(as_running_mean(mean, self, axes), promoted))
  samples: *moments
  rejects: *no_moments

- op: var_mean.dim
  also: [var_mean]
  decompose: var_mean::correction(self, dim, correction = i64::from(unbiased), keepdim = keepdim)
  samples: *older_moments
  rejects: ["i64[3], [0]"]

- op: std_mean.correction
  kind: reduction
  dtypes: [float, complex]
  returns: {std: {dtype: promoted.real()}, mean: {}}
  lower: |
    let (variance, mean) = variance_and_mean(self, axes, correction);
    (cast(sqrt(variance), promoted.real()), cast(as_running_mean(mean, self, axes), promoted))
  samples: *moments
  rejects: *no_moments

- op: std_mean.dim
  also: [std_mean]
  decompose: std_mean::correction(self, dim, correction = i64::from(unbiased), keepdim = keepdim)
  samples: *older_moments
  rejects: ["i64[3], [0]"]

- op: cov
  dtypes: [int, float, complex]
  rule: covariance_output(self, fweights, aweights)
  lower: covariance(self, correction, fweights, aweights, out)
  growth: {work: Each result is a sum of products.}
  samples:
    - f32[5,3].permute(1,0)
    - f32[2,4], correction=2, fweights=i64[4] in 1..5, aweights=f32[4] in 0.1..2
    - i64[2,4], correction=0, fweights=i32[4] in 0..4
    - f32[4], aweights=f64[4] in 0.1..2
    - bf16[2,6]
    - c64[2,3]
    - f32[2,2], correction=5
    - f32[2,0]
    - f32[]
  rejects:
    - f32[2,2,2]
    - bool[2]
    - f32[2], fweights=f32[2]=1
    - f32[2], aweights=f32[3]=1
    - f32[2], fweights=i64[2]=[2,-1]
    - f32[2], aweights=f32[2]=0

- op: corrcoef
  decompose: |
    let covariance = cov(self);
    if covariance.rank() == 0 {
        div::Tensor(covariance, covariance)
    } else {
        let deviations = sqrt(abs(diagonal(covariance)));
        let ratios = div::Tensor(div::Tensor(covariance, unsqueeze(deviations, 1)), deviations);
        if ratios.dtype().is_complex() { view_as_complex(clamp(view_as_real(ratios), -1, 1)) } else { clamp(ratios, -1, 1) }
    }
  samples: ["f32[5,3].permute(1,0)", "i64[2,3]=[1,1,1,1,2,4]", "f64[4]", "c64[2,3]", "f32[]"]
  rejects: ["f32[2,2,2]", "bool[2]"]
