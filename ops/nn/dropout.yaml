# Dropout.

- op: native_dropout
  random_if: train
  like: input
  widen: true
  out: refuse
  returns: {output: {}, mask: {dtype: bool}}
  require:
    - that: train == Some(false) || (random::is_probability(p) && input.dtype().is_float())
      else: It takes floats, and a probability from 0 to 1.
  lower: if train == Some(false) { (input, full(out.1, true)) } else { drop_out(rng, input, p) }
  compare: statistics
  samples: ["f32[40,50]=3.permute(1,0), 0.25, True", "bf16[2000] in 1..2, 0.8, None", "f32[4], 1, True", "f64[4], 0, True", "i64[3], 0.5, False"]
  rejects: ["f32[2], 1.5, True", "i64[2], 0.5, True"]

- op: native_dropout_backward
  kind: pointwise
  promote: {to: float}
  lower: grad_output * mask * scale
  samples: ["f32[2,3].permute(1,0), bool[3,2], 1.25", "bf16[4], bool[4], 3", "f64[2]=[nan,1], bool[2]=0, 0"]
  rejects: ["f32[2], bool[3], 2"]

# The older form, for accelerators only. Its `p` is the probability that an element is kept.
- op: _fused_dropout
  decompose: |
    let (output, mask) = native_dropout(self, 1.0 - p, true);
    (output, to::dtype(mask, u8))
  reference: (results := torch.native_dropout(self, 1 - p, True)) and (results[0], results[1].byte())
  compare: statistics
  samples: ["f32[40,50]=3, 0.25"]
  rejects: ["f32[2], 1.5"]

- op: _masked_scale
  dtypes: [float]
  expect: {self: "[..size]", mask: "u8[..size]"}
  decompose: native_dropout_backward(self, mask, scale)
  reference: self * mask * scale
  samples: ["f32[2,3], u8[2,3] in 0..2, 1.25"]

- op: dropout
  aliases: [input]
  require:
    - that: random::is_probability(p)
      else: The probability must be from 0 to 1.
  decompose: |
    if !train || p == 0.0 || input.numel() == 0 { input }
    else if p == 1.0 { all_dropped(input) }
    else { native_dropout(input, p, true).0 }
  compare: statistics
  samples: ["f32[40,50]=3.permute(1,0), 0.25, True", "f32[2,3], 0.5, False", "i64[3], 0, True", "f32[3], 1, True", "f32[0], 0.5, True"]
  rejects: ["f32[2], 1.5, False", "i64[2], 0.5, True"]

- op: feature_dropout
  aliases: [input]
  require:
    - that: random::is_probability(p)
      else: The probability must be from 0 to 1.
  decompose: |
    if !train || p == 0.0 || input.numel() == 0 { input } else {
        mul::Tensor(input, dropout(new_ones(input, feature_sizes(input)), p, true))
    }
  compare: statistics
  samples: ["f32[40,50,2]=3, 0.25, True", "f32[2,3,2,2].channels_last(), 1, True", "f32[3], 0.5, False", "f32[2,3], 0, True"]
  rejects: ["f32[3], 0.5, True", "f32[2,2], -0.5, True"]

- op: alpha_dropout
  aliases: [input]
  require: &probability
    - that: random::is_probability(p)
      else: The probability must be from 0 to 1.
  decompose: if train && p > 0.0 && input.numel() > 0 { alpha_dropped(input, input.sizes(), p) } else { input }
  compare: statistics
  samples: ["f32[40,50]=3.permute(1,0), 0.25, True", "f32[2,3], 0.5, False", "f32[3], 1, True"]
  rejects: ["f32[2], 1.5, False"]

- op: feature_alpha_dropout
  aliases: [input]
  require: *probability
  decompose: if train && p > 0.0 && input.numel() > 0 { alpha_dropped(input, &feature_sizes(input), p) } else { input }
  compare: statistics
  samples: ["f32[40,50,2]=3, 0.25, True", "f32[3], 0.5, False"]
  rejects: ["f32[3], 0.5, True"]

- op: rrelu_with_noise
  random_if: training
  dtypes: [float]
  require:
    - that: fit_as_reals(&[lower, upper], f64)
      else: The bounds must be real.
    - that: noise.dtype() == self.dtype() && (noise.sizes() == self.sizes() || !training)
      else: The noise must be like the input.
  shape: self.sizes()
  lower: |
    let slope = if training { random::uniform_between(rng, lower, upper, out) } else { cast((cast(lower, f64) + upper) / 2, out.dtype()) };
    let factor = select(le(self, 0), slope, 1);
    (self * factor, if training { factor } else { noise })
  samples: ["f32[40,50], f32[40,50], 0.1, 0.4, True", "f32[2,3].permute(1,0), f32[3,2]"]

- op: rrelu_with_noise.out
  random_if: training
  decompose: written_to(out, rrelu_with_noise(self, noise, lower, upper, training))
  compare: statistics
  samples: ["f32[40,50], f32[40,50], 0.1, 0.4, True, out=f32[40,50]", "f32[2,3], f32[2,3], out=f32[0]"]
  rejects: ["f32[2], f32[2], out=f64[2]"]

- op: rrelu_with_noise_functional
  random_if: training
  decompose: |
    let noise = clone(noise);
    (rrelu_with_noise(self, noise, lower, upper, training), noise)
  compare: statistics
  samples: ["f32[2000], f32[2000], training=True"]

- op: rrelu
  require:
    - that: lower.to_f64() <= upper.to_f64()
      else: The bounds must be in order.
  decompose: rrelu_with_noise(self, empty_like(self), lower, upper, training)
  compare: statistics
  samples: ["f32[2000], training=True", "f64[3], 0.5, 0.7"]
  rejects: ["f32[2], 0.5, 0.1"]
