# Ops that each show one thing about the runtime. PyTorch has none of them, so nothing is recorded.

- op: probe::add
  schema: add(Tensor a, Tensor b, Scalar alpha=1) -> Tensor
  kind: pointwise
  lower: a + b * alpha
  samples: ["i64[2], i64[2]"]

- op: probe::lookup
  schema: lookup(Tensor table, Tensor indices) -> Tensor
  shape: indices.sizes()
  lower: |
    check_range(lt(indices, size(table, 0)), indices, "Index {} is too large.");
    gather(table, &[0], &[indices])
  samples: ["i64[2], i64[2]"]

- op: probe::lookup_twice
  schema: lookup_twice(Tensor table, Tensor indices) -> Tensor
  decompose: probe::lookup(table, probe::lookup(table, indices))
  samples: ["i64[2], i64[2]"]

- op: probe::noise
  schema: noise(int[] size) -> (Tensor, Tensor)
  kind: factory
  returns: {first: {}, second: {}}
  lower: (rng.uniform(f32, size), rng.uniform(f32, size))
  samples: ["[2]"]

- op: probe::quotient
  schema: quotient(Tensor a, Tensor b, bool noisy=False) -> Tensor
  kind: pointwise
  lower: if noisy { a + cast(rng.bits(u32, out.sizes()), a.dtype()) } else { checked_div(a, b) }
  samples: ["i64[2], i64[2]"]

- op: probe::extremes
  schema: extremes(Tensor x, bool both=True) -> (Tensor, Tensor)
  kind: reduction
  returns: {least: {}, greatest: {when: both}}
  lower: (min_over(x, axes), max_over(x, axes))
  samples: ["i64[2]"]

- op: probe::linear
  schema: linear(Tensor x, Tensor weight) -> Tensor
  expect: {x: "[rows, inner]", weight: "[columns, inner]"}
  shape: "[rows, columns]"
  lower: dot(x, transpose(weight, &[1, 0]))
  samples: ["f32[2,2], f32[2,2]"]

- op: probe::tally
  schema: tally(Tensor[] list, Tensor?[] slots, Tensor? extra, Tensor(a!) count) -> Tensor
  shape: "[]"
  dtype: i64
  host: {kernel: tally, reason: It is a probe.}
  samples: ["[], [], None, i64[1]"]

- op: probe::partly
  schema: partly(Tensor x) -> Tensor
  like: x
  lower: x
  host: {when: x.rank() == 2, kernel: identity, reason: Matrices go to the host.}
  samples: ["i64[2]"]

- op: probe::in_python
  schema: in_python(Tensor x) -> Tensor
  like: x
  host: {reason: It has no kernel of its own.}
  samples: ["i64[2]"]

- op: probe::wrong_kernel
  schema: wrong_kernel(Tensor x) -> Tensor
  shape: "[unknown(1)]"
  host: {kernel: identity, reason: It is a probe.}
  samples: ["i64[2]"]

- op: probe::wrong_lowering
  schema: wrong_lowering(Tensor x, int times) -> Tensor
  shape: "[x.numel() * times]"
  lower: x
  samples: ["i64[2], 2"]

- op: probe::plus_offset
  schema: plus_offset(Tensor x) -> Tensor
  like: x
  let:
    place: x.offset()
  lower: x + place
  samples: ["i64[2]"]

- op: probe::plus_extent
  schema: plus_extent(Tensor x) -> Tensor
  like: x
  let:
    end: Meta::extent(x)
  lower: x + end
  samples: ["i64[2]"]
