# Uniform, normal and Bernoulli numbers.

- op: rand
  also: [rand.generator]
  kind: factory
  dtypes: [float, complex]
  lower: rng.uniform(promoted, size)
  compare: statistics
  samples: ["[40,50]", "[2000], dtype=bf16", "[2000], dtype=c64", "[2000], dtype=f64", "[]", "[0,2]"]
  rejects: ["[2], dtype=i64", "[-1]"]

- op: randn
  also: [randn.generator]
  kind: factory
  dtypes: [float, complex]
  lower: cast(standard_normal(rng, out), promoted)
  compare: statistics
  samples: ["[40,50]", "[2000], dtype=f16", "[2000], dtype=c64", "[2000], dtype=f64", "[]", "[0,2]"]
  rejects: ["[2], dtype=i64"]

- op: rand_like
  also: [rand_like.generator]
  kind: like
  promote: {args: [self]}
  dtypes: [float, complex]
  out: refuse
  lower: rng.uniform(promoted, out.sizes())
  compare: statistics
  samples: ["f32[40,50].permute(1,0)", "i64[2000], dtype=f16", "f32[2,3,2,2], memory_format=channels_last"]
  rejects: ["i64[2]"]

- op: randn_like
  also: [randn_like.generator]
  kind: like
  promote: {args: [self]}
  dtypes: [float, complex]
  out: refuse
  lower: cast(standard_normal(rng, out), promoted)
  compare: statistics
  samples: ["f32[40,50].permute(1,0)", "i64[2000], dtype=bf16", "f32[2,3,2,2], memory_format=channels_last"]
  rejects: ["i64[2]"]

- op: randint.low
  also: [randint.low_generator]
  kind: factory
  let: {range: "IntegerRange::new(low, Some(high), promoted)"}
  lower: range.draw(rng, out)
  compare: statistics
  samples: ["-3, 4, [40,50]", "0, 256, [2000], dtype=u8", "0, 2, [2000], dtype=bool", "5, 9, [2000], dtype=f32", "-9223372036854775807, 9223372036854775807, [2000]",
    "0, 1000, [2000], dtype=bf16", "-1003, -990, [2000], dtype=bf16", "16777217, 16777228, [2000], dtype=f32"]
  rejects: ["2, 2, [2]", "1001, 1003, [2], dtype=bf16", "0, 257, [2], dtype=u8", "-1, 2, [2], dtype=u8", "0, 100000, [2], dtype=f16"]

- op: randint
  also: [randint.generator]
  decompose: randint::low(0, high, size, dtype = dtype)
  compare: statistics
  samples: ["10, [2000]", "1, [2], dtype=i32"]
  rejects: ["0, [2]"]

- op: uniform
  kind: like
  dtypes: [float, complex]
  require:
    - that: from <= to && [from, to, to - from].iter().all(|x| x.abs() <= largest_finite(self.dtype()))
      else: The bounds must be in order, and the dtype must hold them and their distance.
  lower: uniform_between(rng, from, to, out)
  compare: statistics
  samples: ["f32[40,50].permute(1,0)", "f64[2000], -3, 5", "bf16[2000], 1, 2", "c64[2000], 1, 2", "f32[3], 2, 2"]
  rejects: ["f32[2], 2, 1", "f32[2], 0, inf", "f16[2], -6e4, 6e4", "i64[2]"]

- op: normal_functional
  kind: like
  dtypes: [float, complex]
  widen: true
  require:
    - that: std >= 0.0
      else: The standard deviation must not be negative.
  lower: |
    let centre = if out.dtype().is_complex() { complex(cast(mean, out.dtype().real()), mean) } else { mean };
    standard_normal(rng, out) * std + centre
  compare: statistics
  samples: ["f32[40,50].permute(1,0)", "f16[2000], -3, 0.5", "c64[2000], 2, 3", "f64[3], 2, 0"]
  rejects: ["f32[2], 0, -1", "i64[2]"]

- op: normal_
  decompose: copy_(self, normal_functional(self, mean, std))
  compare: statistics
  samples: ["f32[40,50].permute(1,0)", "f64[2000], -3, 0.5"]
  rejects: ["f32[2], 0, -1"]

- op: normal.float_float
  decompose: normal_functional(empty::memory_format(size, dtype = dtype), mean, std)
  compare: statistics
  samples: ["2, 3, [40,50]", "0, 0.1, [2000], dtype=f64"]
  rejects: ["0, -1, [2]"]

- op: normal.Tensor_Tensor
  kind: pointwise
  promote: {args: [mean]}
  dtypes: [float]
  strides: contiguous
  require:
    - that: "!std.dtype().is_complex()"
      else: The standard deviation must be real.
  lower: |
    check(ge(std, zeros(std)), "The standard deviation must not be negative.");
    standard_normal(rng, out) * cast(std, mean.dtype()) + mean
  compare: statistics
  samples: ["f32[40,50].permute(1,0), f32[40] in 0..3", "bf16[1], f64[2000] in 1..2"]
  rejects: ["f32[2], f32[2]=[1,-1]", "i64[2], f32[2]=1", "f32[2], f32[3]=1"]

- op: normal.Tensor_float
  require:
    - that: std >= 0.0
      else: The standard deviation must not be negative.
  decompose: normal::Tensor_Tensor(mean, std)
  compare: statistics
  samples: ["f32[40,50].permute(1,0)", "f64[2000], 5"]
  rejects: ["f32[2], -1"]

# It broadcasts `out` with `mean`, where other forms resize it.
- op: normal.Tensor_float_out
  let: {sizes: "broadcast_sizes(mean.sizes(), out.sizes())"}
  decompose: cast_to_out(out, normal::Tensor_float(expand(mean, &sizes), std))
  compare: statistics
  samples: ["f32[50], 2, out=f32[40,50]", "f32[2000], out=f64[2000]"]
  rejects: ["f32[2,3], out=f32[0]", "f32[2], -1, out=f32[2]"]

- op: normal.float_Tensor
  out: cast
  decompose: normal::Tensor_Tensor(scalar_tensor(mean, dtype = std.dtype()), std)
  compare: statistics
  samples: ["3, f32[40,50] in 0..2.permute(1,0)", "0, f64[2000]=5"]
  rejects: ["0, f32[2]=[1,-1]"]

- op: bernoulli.p
  like: self
  strides: contiguous
  dtypes: [bool, int, float]
  require:
    - that: is_probability(p)
      else: The probability must be from 0 to 1.
  lower: cast(coin_flips(rng, p, out.sizes()), out.dtype())
  compare: statistics
  samples: ["f32[40,50].permute(1,0), 0.2", "bool[2000], 0.9", "i64[5], 1", "bf16[5], 0"]
  rejects: ["f32[2], 1.5", "f32[2], nan"]

- op: bernoulli.Tensor
  kind: like
  dtypes: [bool, int, float]
  require:
    - that: p.dtype().is_float() && broadcasts_to(p, self)
      else: The probabilities must be floats that broadcast to the input's sizes.
  lower: |
    check(ge(p, 0) & le(p, 1), "Each probability must be from 0 to 1.");
    cast(coin_flips(rng, widen(p), out.sizes()), out.dtype())
  compare: statistics
  samples: ["f32[40,50].permute(1,0), f32[40] in 0..0.4", "u8[2000], f64[]=[0.9]", "f16[2], f16[2]=[0,1]"]
  rejects: ["f32[2], f32[2]=[0,1.5]", "f32[2], f32[2,2]=0", "f32[2], i64[2]=0"]

- op: bernoulli
  like: self
  strides: contiguous
  out: cast
  decompose: bernoulli::Tensor(self, self)
  compare: statistics
  samples: ["f32[40,50] in 0..0.4.permute(1,0)", "bf16[2]=[0,1]"]
  rejects: ["f32[2]=[0,nan]", "i64[2]=0"]

- op: randint_like.low_dtype
  also: [randint_like.low_generator_dtype]
  decompose: copy(empty_like(self, dtype = dtype, memory_format = memory_format), randint::low(low, high, self.sizes(), dtype = dtype.unwrap_or(self.dtype())))
  compare: statistics
  samples: ["f32[40,30].permute(1,0), -3, 5", "f32[2], 1, 2, dtype=i32"]
  rejects: ["f32[2], 3, 3"]

- op: randint_like
  also: [randint_like.generator]
  decompose: randint_like::low_dtype(self, 0, high, dtype = dtype, memory_format = memory_format)
  compare: statistics
  samples: ["i64[1000], 7"]

- op: randperm
  also: [randperm.generator]
  kind: factory
  dtypes: [int, float]
  shape: "[n]"
  lower: |
    cast(if n > 1 { sort_with_indices(rng.bits(u64, &[n]), 0, false)[1] } else { iota(&[n], 0) }, promoted)
  compare: statistics
  samples: ["1000", "0", "1, dtype=f32"]
  rejects: ["-1"]

- op: randint_like.Tensor
  also: [randint_like.Tensor_generator]
  decompose: randint_like(self, item(high).to_i64(), dtype = dtype, memory_format = memory_format)
  compare: statistics
  samples: ["f32[1000], i64[]=7"]

- op: random.from
  like: self
  dtypes: [bool, int, float]
  let: {range: "IntegerRange::new(from, to, self.dtype())"}
  lower: range.draw(rng, out)
  samples: ["f32[40,50].permute(1,0), -3, 4", "u8[2000], 200, None", "i64[2000], -9223372036854775807, None", "bf16[2000], -1000, None"]
  rejects: ["i64[2], 2, 2", "u8[2], 0, 257"]

- op: random.to
  decompose: random::from(self, 0, to)
  compare: statistics
  samples: ["i32[2000], 5"]

- op: random
  decompose: random::from(self, 0, None)
  compare: statistics
  samples: ["i64[2000]", "bool[2000]", "f32[2000]"]
