# The kinds of op that examples/custom-ops lacks. Only the tests of Python packages call them.
- op: unusual::scale_
  schema: scale_(Tensor(a!) x, *, float by=2) -> ()
  lower: x * by
  samples: ["f32[2]"]

- op: unusual::cube
  schema: cube(Tensor x) -> Tensor
  kind: pointwise
  lower: x * x * x
  expansion: x * x * x
  samples: ["f32[2]"]

- op: unusual::noisy
  schema: noisy(Tensor x) -> Tensor
  decompose: mul::Tensor(x, rand_like(x))
  backward: {op: "unusual::noisy_backward"}
  samples: ["f32[2]"]

- op: unusual::noisy_backward
  schema: noisy_backward(Tensor grad, Tensor x) -> Tensor
  decompose: mul::Tensor(grad, rand_like(x))
  samples: ["f32[2], f32[2]"]

- op: unusual::grow
  schema: grow(Tensor x) -> Tensor
  decompose: exp(x)
  backward: {op: "unusual::grow.backward", forward: "unusual::grow.forward"}
  samples: ["f32[2]"]

- op: unusual::grow.forward
  schema: grow.forward(Tensor x) -> (Tensor, Tensor)
  decompose: (exp(x), exp(x))
  samples: ["f32[2]"]

- op: unusual::grow.backward
  schema: grow.backward(Tensor grad, Tensor x, Tensor y, Tensor slope, bool[1] wanted) -> Tensor[]
  ignore: [x, y, wanted]
  decompose: "[mul::Tensor(grad, slope)].to_vec()"
  samples: ["f32[2], f32[2], f32[2], f32[2], [True]"]

- op: unusual::join
  schema: join(Tensor[] parts) -> Tensor
  decompose: cat(parts)
  samples: ["[f32[2], f32[3]]"]

- op: unusual::head
  schema: head(Tensor x, int most) -> Tensor
  decompose: clone(flatten::using_ints(slice::Tensor(x, 0, 0, most)))
  samples: ["f32[4], 2"]

- op: unusual::on_cpu
  schema: on_cpu(Tensor x) -> Tensor
  like: x
  host: {reason: It has no kernel of its own.}
  samples: ["f32[2]"]
