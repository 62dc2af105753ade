# The lower and upper triangles of matrices.

- op: tril
  expect: {self: "[.., _, _]"}
  shape: self.sizes()
  lower: select(le(diagonal_offsets(self), diagonal), self, zeros(self))
  samples: ["f32[2,2]=[1,nan,inf,2]", "i64[2,4,3].permute(0,2,1), 1", "bool[3,3]=1, -1", "f32[1,1]=1, -1", "f32[2,3], -9223372036854775807", "f32[0,2]"]
  rejects: ["f32[3]"]

- op: triu
  expect: {self: "[.., _, _]"}
  shape: self.sizes()
  lower: select(ge(diagonal_offsets(self), diagonal), self, zeros(self))
  samples: ["f32[3,3]=-inf, 1", "i64[2,4,3].permute(0,2,1), -1", "bool[3,2]=1", "f32[2,3], 9223372036854775807"]
  rejects: ["f32[3]"]

- op: tril_indices
  kind: factory
  dtypes: [i32, i64]
  shape: "[2, lower_triangle_size(row, col, offset)]"
  lower: cast(triangle_places([row, col], offset, true, out), promoted)
  samples: &triangles ["3, 4", "4, 2, -1, dtype=i32", "2, 3, 5", "2, 2, -4", "3, 7, 2", "7, 3, -2", "0, 3"]
  rejects: ["-1, 2"]

- op: triu_indices
  kind: factory
  dtypes: [i32, i64]
  shape: "[2, lower_triangle_size(col, row, -offset)]"
  lower: cast(triangle_places([row, col], offset, false, out), promoted)
  samples: *triangles
  rejects: ["-1, 2"]
