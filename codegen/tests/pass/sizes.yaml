# Size patterns, templates, and both forms of `require`.

- op: matmul
  same_dtype: [self, other]
  expect: {self: "[..b, m, k] | [k]", other: "[..b, k, n] | [k]"}
  broadcast: [b]
  shape: "[..b, m?, n?]"
  lower: matrix_product(self, other)
  samples: ["f32[2,3], f32[3]"]

- template: shrink
  expect:
    x: "[n?, c, ..size[d]]"
    places: if flat { i64[count] } else { i64[n?, ..halved] | i32[n?, ..halved] }
    offset: "[n?, c]"
  broadcast: [offset]
  let:
    halved: size.iter().map(|size| size / 2).collect::<Vec<_>>()
    total: c * 2
  require:
    - that: c % 2 == 0
      else: "{x} has {c} channels, not {2, 4, ..}."
  shape: if flat { [count?] } else { [n?, total, ..halved] }
  lower: zeros(out) + offset.unwrap_or(zeros(out))

- op: mylib::shrink2d
  schema: shrink2d(Tensor x, Tensor places, Tensor? offset, bool flat) -> Tensor
  use: shrink
  with: {d: 2}
  require: ["axis(x, 2)"]
  samples: ["f32[2,4,4], i64[2,2], None, False"]
