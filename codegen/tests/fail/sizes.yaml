- op: mm
  expect: {self: "[..a, ..b]", mat2: "[a, n?]"}
  shape: "[1]"
  lower: dot(self, mat2)
  samples: ["f32[2,2], f32[2,2]"]

- op: bmm
  expect: {self: "long[m, k] | [..k]", mat2: "[m, k + j]"}
  broadcast: [batch]
  shape: "[1]"
  lower: dot(self, mat2)
  samples: ["f32[2,2], f32[2,2]"]

- op: linear
  same_dtype: [bias, input]
  expect: {input: "k", weight: "if true { [n] }", bias: "[outputs]"}
  require:
    - input.rank() == 2
  shape: "[1]"
  lower: dot(input, weight) + bias.unwrap_or(input)
  samples: ["f32[2,2], f32[2,2]"]

- op: cat
  expect: {tensors: "[n]", dim: "[]"}
  decompose: stack(tensors, dim)
  samples: ["[f32[2]]"]

- op: dot
  require:
    - {that: "true", otherwise: Never.}
  decompose: mm(self, tensor)
  samples: ["f32[2], f32[2]"]

- op: clamp.Tensor
  expect: {self: "[..b]", min: "[..b]"}
  broadcast: [b]
  decompose: clip::Tensor(self, min, max)
  samples: ["f32[2], f32[2]"]
