# Keys and values that YAML reads, but not as they were meant.

- op: sin
  kind: pointwize
  lowr: sin(self)
  samples: "f32[2]"

- op: logical_not
  shape: [n, size(x, -1)]
  lower: !self
  samples: ["f32[2]"]

- op: nonzero
  returns:
    indices: {dtyp: i64}
  host: {kernel: indexing::nonzero::nonzero}
  mutates: self

- kind: pointwise

- just text

- {op: tanh, kind: pointwise, lower: tanh(self), tolerance: .inf, samples: ["f32[2]"]}
- {op: sinh, kind: pointwise, lower: self, growth: {work: ""}, samples: ["f32[2]"]}
