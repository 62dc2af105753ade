# The square is missing.
- op: tanh_backward
  replaces: true
  kind: pointwise
  lower: grad_output * (1 - output)
  samples: ["f32[2], f32[2]"]
