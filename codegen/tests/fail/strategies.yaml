# Entries that do not add up.

- op: sin
  kind: pointwise
  samples: ["f32[2]"]

- op: cos
  kind: pointwise
  lower: cos(self)
  decompose: sin(self)
  host: {reason: It has no condition.}
  samples: ["f32[2]"]

- op: tan
  lower: tan(self
  samples: ["f32[2], f32[2]", "f33[2]"]

- op: sin
  kind: pointwise
  lower: sin(self) +

- op: sort
  returns:
    values: {like: self}
  let: {dim: "0", 2d: "1"}
  static: [descending]
  lower: (self, self)
  samples: ["f32[2]"]

- op: _unsafe_view
  view: view::viewed(self, size)
  samples: ["f32[2], [2]"]

- op: mylib::thing
  schema: thing(Tensr x) -> Tensor

- op: exp
  kind: pointwise
  backward: {op: exp_backward}
  lower: exp(self)
  samples: ["f32[2]"]

- op: expm1
  kind: pointwise
  itemwise: true
  expansion: self.exp() - 1
  reference: torch.expm1(self)
  lower: expm1(self)
  samples: ["f32[2]"]
