# Derived forms, views and reads.

- op: lerp.Tensor
  also: [lerp.Scalar]
  without: [_foreach_lerp.List, _foreach_lerp.Scalar, _foreach_lerp.ScalarList]
  kind: pointwise
  lower: self + weight * (end - self)
  samples: ["f32[2], f32[2], f32[2]"]

- op: t
  view: view::swapped(self, 0, -1)
  samples: ["f32[2,3]"]

- op: _local_scalar_dense
  read: item(self)
  samples: ["f32[]"]
