# Random numbers that are neither uniform nor normal.

- op: exponential
  like: self
  dtypes: [float]
  require:
    - that: lambd > 0.0
      else: The rate must be positive.
  lower: cast(standard_exponential(rng, &self.sizes(), self.dtype()) / lambd, self.dtype())
  compare: statistics
  samples: ["f32[40,30].permute(1,0), 2", "bf16[1000]"]
  rejects: ["f32[2], 0", "i64[2]"]

- op: cauchy
  like: self
  dtypes: [float]
  require:
    - that: sigma > 0.0
      else: The scale must be positive.
  lower: |
    let angle = (rng.uniform(self.dtype().widened(), &self.sizes()) - 0.5) * std::f64::consts::PI;
    cast(median + sigma * tan(angle), self.dtype())
  compare: statistics
  samples: ["f32[1000], 1, 2"]
  rejects: ["f32[2], 0, 0"]

- op: log_normal
  like: self
  dtypes: [float]
  require:
    - that: std > 0.0
      else: The deviation must be positive.
  decompose: exp(normal_functional(self, mean, std))
  compare: statistics
  samples: ["f32[1000], 0.5, 0.5"]
  rejects: ["f32[2], 0, 0"]

- op: geometric
  like: self
  dtypes: [int, float]
  require:
    - that: p > 0.0 && p < 1.0
      else: The probability must lie between 0 and 1.
  lower: cast(maximum(ceil(standard_exponential(rng, &self.sizes(), f64) / -log1p(-p)), 1), self.dtype())
  compare: statistics
  samples: ["f32[1000], 0.3", "i64[1000], 0.8"]
  rejects: ["f32[2], 1"]

- op: multinomial
  dtypes: [float]
  widen: true
  require:
    - that: self.rank() == 1 || self.rank() == 2
      else: The weights must be a vector, or rows of them.
    - that: num_samples > 0 && size(self, -1) > 0 && (replacement || num_samples <= size(self, -1))
      else: It draws at least one sample, and without replacement at most one for each weight.
  shape: with_size(self, -1, num_samples)
  dtype: i64
  lower: weighted_draws(rng, self, replacement, out)
  compare: statistics
  samples: ["f32[5]=[1,0,3,2,0.5], 2000, True", "f64[2,3]=[0,1,0,0,0,2], 1", "f32[3]=[0,1,0].expand(1000,3), 1", "f32[3]=[1,2,5].expand(1000,3), 2"]
  rejects: ["f32[2]=1, 3", "f32[2]=[1,-1], 1", "f32[2]=0, 1, True", "f32[2]=[nan,1], 1"]

- op: poisson
  dtypes: [float]
  shape: self.sizes()
  lower: cast(poisson_draws(rng, cast(self, f64)), out.dtype())
  samples: ["f32[2000]=3", "f64[40,50] in 0..30.permute(1,0)", "f32[2000]=5000", "f32[2000]=0"]
  rejects: ["f32[1]=-1"]

- op: _standard_gamma
  dtypes: [f32, f64]
  shape: self.sizes()
  lower: gamma_draws(rng, self)
  samples: ["f32[2000]=0.3", "f64[40,50] in 1..9.permute(1,0)"]

- op: _sample_dirichlet
  dtypes: [f32, f64]
  expect: {self: "[.., _]"}
  shape: self.sizes()
  lower: dirichlet_draws(rng, self)
  samples: ["f32[3]=[0.2,1,4].expand(700,3)"]

- op: binomial
  dtypes: [f32, f64]
  same_dtype: [count, prob]
  expect: {count: "[..size]", prob: "[..size]"}
  broadcast: [prob]
  shape: size
  lower: cast(binomial_draws(rng, cast(count, f64), broadcast_to(cast(prob, f64), out.sizes())), out.dtype())
  samples:
    - f32[2000]=12, f32[2000]=0.3
    - f32[2000]=40, f32[2000]=0.9
    - f64[2000]=21, f64[2000]=0.5
    - f32[2000]=1e6, f32[2000]=0.7
    - f64[40,50] in 0..300.permute(1,0), f64[50,40] in 0..1
    - f32[5]=[0,-1,7,7,7], f32[5]=[0.5,0.5,0,1,nan]
  rejects: ["i64[2], f32[2]", "f32[2], f64[2]", "f32[2], f32[3]"]
