- op: mylib::squared_relu
  schema: squared_relu(Tensor x) -> Tensor
  kind: pointwise
  dtypes: [float]
  lower: maximum(x, 0) * maximum(x, 0)
  reference: x.relu().square()
  samples: ["f32[2,3].permute(1,0)", "bf16[3]=[nan,-1,3]"]

- op: mylib::feed_forward
  schema: feed_forward(Tensor x, Tensor weight) -> Tensor
  decompose: mylib::squared_relu(linear(x, weight))
  reference: torch.nn.functional.linear(x, weight).relu().square()
  samples: ["f32[2,3], f32[4,3]"]
  rejects: ["f32[2,3], f32[4,2]"]

- op: mylib::run_lengths
  schema: run_lengths(Tensor x) -> Tensor
  dtypes: [f32]
  expect: {x: "[n]"}
  shape: "[unknown(n)]"
  dtype: i64
  host: {kernel: runs::lengths, reason: The output's size depends on the values.}
  reference: x.unique_consecutive(return_counts=True)[1]
  samples: ["f32[6]=[1,1,2,1,1,1]", "f32[0]"]
