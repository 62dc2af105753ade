# Names that are not there.

- op: sin
  kind: pointwise
  lower: sine(slef)
  samples: ["f32[2]"]

- op: cos
  kind: pointwise
  lower: |
    let doubled = { let inner = self * 2.0; inner };
    select(gt(doubled, 0), inner, Target::Cpus)
  samples: ["f32[2]"]

- {op: tan, kind: pointwise, lower: "\"é\"; maximum(self) + relu(self) + todo!()", samples: ["f32[2]"]}

- op: ad.Tensor
  kind: pointwise
  lower: self

- op: add.tensor
  kind: pointwise
  lower: self

- op: neg
  also: [negate]
  without: [abs_]
  kind: pointwise
  promote: {args: [other]}
  dtypes: [flaot]
  shape: out.sizes()
  lower: -self
  samples: ["f32[2]"]

- op: nonzero
  shape: "[unknown(self.numel()), 1]"
  host: {kernel: indexing::nonzero::nonzer, reason: The size depends on the values.}
  samples: ["f32[2]"]

- op: tanh
  kind: pointwise
  lower: matmul(sigmoid(self), sum(self))
  samples: ["f32[2]"]
