# Lowerings: promotion, symbolic and static scalars, checks and random numbers.

- op: hardshrink
  kind: pointwise
  dtypes: [float]
  lower: select(le(abs(self), lambd), 0.0, self)
  samples: ["f32[3]"]

- op: mylib::dither
  schema: dither(Tensor self, Tensor? bias, float step, float amount, int size) -> Tensor
  like: self
  widen: true
  static: [step]
  lower: |
    check(ge(self, 0.0), "The input must not be negative.");
    let noise = rng.uniform(f32, out.sizes()) * amount * (size / size(self, 0));
    bias.map_or(self, |bias| self + bias) + noise * step.sqrt()
  samples: ["f32[3], None, 0.5, 1.0, 3"]
