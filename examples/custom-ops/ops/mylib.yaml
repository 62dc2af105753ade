- op: mylib::squared_relu
  schema: squared_relu(Tensor x) -> Tensor
  kind: pointwise
  dtypes: [float]
  lower: maximum(x, 0) * maximum(x, 0)
  backward: {op: "mylib::squared_relu_backward"}
  reference: x.relu().square()
  samples: ["f32[2,3].permute(1,0)", "bf16[3]=[nan,-1,3]"]

- op: mylib::squared_relu_backward
  schema: squared_relu_backward(Tensor grad, Tensor x) -> Tensor
  kind: pointwise
  dtypes: [float]
  lower: select(le(x, 0), 0, grad * x * 2)
  reference: torch.where(x <= 0, 0, grad * x * 2)
  samples: ["f32[2,3], f32[2,3]", "f32[3]=[1,inf,1], f32[3]=[nan,-1,3]"]

- op: mylib::feed_forward
  schema: feed_forward(Tensor x, Tensor weight) -> Tensor
  decompose: mylib::squared_relu(linear(x, weight))
  backward: {op: "mylib::feed_forward_backward"}
  reference: torch.nn.functional.linear(x, weight).relu().square()
  samples: ["f32[2,3], f32[4,3]"]
  rejects: ["f32[2,3], f32[4,2]"]

# It computes the product again, so that a step keeps no activation.
- op: mylib::feed_forward_backward
  schema: feed_forward_backward(Tensor grad, Tensor x, Tensor weight) -> (Tensor, Tensor)
  expect: {x: "[..b, k]", weight: "[n, k]", grad: "[..b, n]"}
  decompose: |
    let inner = mylib::squared_relu_backward(grad, linear(x, weight));
    let rows = b.iter().product();
    (matmul(inner, weight), mm(t(reshape(inner, [rows, n])), reshape(x, [rows, k])))
  reference: "torch.func.vjp(lambda x, w: (x @ w.T).relu().square(), x, weight)[1](grad)"
  samples: ["f32[2,5,4], f32[2,5,3], f32[4,3]", "f32[4], f32[3], f32[4,3]"]
  rejects: ["f32[2,4], f32[2,3], f32[4,2]"]

- op: mylib::run_lengths
  schema: run_lengths(Tensor x) -> Tensor
  dtypes: [f32]
  expect: {x: "[n]"}
  shape: "[unknown(n)]"
  dtype: i64
  host: {kernel: runs::lengths, reason: The output's size depends on the values.}
  reference: x.unique_consecutive(return_counts=True)[1]
  samples: ["f32[6]=[1,1,2,1,1,1]", "f32[0]"]
