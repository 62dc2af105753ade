# Arguments that get lost.

- op: add.Tensor
  kind: pointwise
  require:
    - that: alpha.to_bool()
      else: Checking an argument is not using it.
  lower: self + other
  samples: ["f32[2], f32[2]"]

- op: mul.Tensor
  kind: pointwise
  ignore: [self]
  let: {half: self.rank() / 2}
  lower: self * self
  samples: ["f32[2], f32[2]"]

- op: sum.dim_IntList
  kind: reduction
  lower: sum_over(self, &[0])
  samples: ["f32[2], [0]"]

- op: div.Tensor
  also: [div.Tensor_mode]
  kind: pointwise
  lower: self / other
  samples: ["f32[2], f32[2]"]
