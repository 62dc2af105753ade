- template: unary
  expect: {self: "[..size[d]]"}
  require:
    - {that: self.rank() > least, else: Too few.}
  like: self
  lower: -self
  samples: ["f32[2]"]

- template: unary
  like: self

- template: idle
  op: abs

- op: neg
  use: unary
  with: {d: 1, least: 0, most: 3}

- op: sin
  use: unary
  with: {d: 1}
  require:
    - {that: slef.rank() < 3, else: Too many.}

- op: cos
  use: unary
  with: {d: 1}

- op: tan
  use: unray
