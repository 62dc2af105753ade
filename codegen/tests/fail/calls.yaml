# Decompositions that call what they cannot.

- op: sin
  decompose: cos(self)
  samples: ["f32[2]"]

- op: cos
  decompose: neg(sin_(self))
  samples: ["f32[2]"]

- op: tan
  decompose: add::Tensr(self, self, alpha = 2)
  samples: ["f32[2]"]

- op: square
  decompose: mul::Tensor(self, othr = self)
  samples: ["f32[2]"]

- op: exp
  decompose: Some(self).map(|x| sin(x)).unwrap_or(self)
  samples: ["f32[2]"]

- op: selu
  backward: {op: sin, forward: "mylib::selu"}
  decompose: self
  samples: ["f32[2]"]

- op: relu6
  backward: {op: sin, on_cpu_if: "self.dim() > 1"}
  decompose: self
  samples: ["f32[2]"]
