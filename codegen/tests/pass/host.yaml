# The host: a Rust kernel, PyTorch's kernel, and the ops that reach them.

- op: mylib::find
  schema: find(Tensor self) -> Tensor
  shape: "[unknown(self.numel()), self.rank() as i64]"
  dtype: i64
  host: {kernel: indexing::nonzero::nonzero, reason: The output's size depends on the values.}
  samples: ["f32[3]"]

- op: mylib::scramble
  schema: scramble(Tensor(a!) self, bool hard=False) -> ()
  lower: -self
  host: {when: hard, reason: XLA cannot do it the hard way.}
  samples: ["f32[3]"]

- op: mylib::always
  schema: always(Tensor x) -> Tensor
  decompose: mylib::find(x)
  samples: ["f32[3]"]

- op: mylib::sometimes
  schema: sometimes(Tensor x, bool search) -> Tensor
  aliases: [x]
  decompose: |
    if search { mylib::always(x) } else { x }
  samples: ["f32[3], True"]

- op: mylib::shake
  schema: shake(Tensor(a!) x) -> ()
  decompose: mylib::scramble(x, hard = true)
  samples: ["f32[3]"]
