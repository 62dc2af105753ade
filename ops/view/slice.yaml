# Views that show a part of a tensor, or cut it into parts.

- op: slice.Tensor
  view: sliced(self, dim, start, end, step)
  samples:
    - f32[4,5], 1, 1, -1
    - f32[4,5].permute(1,0), 0, -9, 9223372036854775807, 2
    - f32[2,7].slice(1,1,7,2), -1, 1
    - i64[1,4].expand(3,4), 0, None, 2
    - f32[4], 0, 3, 1
    - f32[4], 0, 9
    - f32[4], 0, 1, None, 9
  rejects: ["f32[4], 0, 0, 4, 0", "f32[4], 1", "f32[]"]

- op: narrow
  view: narrowed(self, dim, start, length)
  samples: ["f32[4,5], 1, 1, 3", "f32[4,5].permute(1,0), 0, -2, 2", "f32[3], 0, 3, 0"]
  rejects: ["f32[4], 0, 2, 3", "f32[4], 0, -5, 1", "f32[4], 0, 1, -1", "f32[], 0, 0, 1"]

- op: select.int
  view: selected(self, dim, index)
  samples: ["f32[2,3,4], 1, -1", "f32[2,3].permute(1,0), 0, 1", "i64[3], 0, 2", "f32[0,2], 1, 1"]
  rejects: ["f32[2,3], 1, 3", "f32[2,3], 0, -3", "f32[], 0, 0", "f32[0], 0, 0"]

- op: diagonal
  view: diagonal_of(self, offset, dim1, dim2)
  samples: ["f32[3,3]", "f32[3,4], 2", "f32[3,2,4].permute(2,1,0), -1, -1, 0", "f32[2,3], 3", "f32[2,3], -9"]
  rejects: ["f32[3,3], 0, 1, -1", "f32[3]"]

- op: unfold
  view: unfolded(self, dimension, size, step)
  samples: ["f32[7], 0, 3, 2", "f32[2,6], 1, 2, 2", "f32[5,2].permute(1,0), -1, 2, 3", "f32[], 0, 1, 1", "f32[3], 0, 0, 1"]
  rejects: ["f32[3], 0, 4, 1", "f32[3], 0, 2, 0", "f32[3], 0, -1, 1"]

- op: unbind.int
  view: unbound(self, dim)
  samples: ["f32[2,3]", "f32[2,3,2].permute(2,0,1), -1", "i64[2]", "f32[0,2]"]
  rejects: ["f32[]", "f32[2], 1"]

- op: split_with_sizes
  view: split_into(self, split_sizes, dim)
  samples: ["f32[5,2], [2,0,3]", "f32[4,2].permute(1,0), [1,3], -1", "f32[0], []"]
  rejects: ["f32[5], [2,2]", "f32[5], [6,-1]", "f32[], [1]"]

- op: split.sizes
  view: split_into(self, split_size, dim)
  samples: ["f32[2,5], [2,3], 1"]
  rejects: ["f32[5], [2,2]"]

- op: split.Tensor
  out: cast
  view: split_into(self, &lengths_of_at_most(self, dim, split_size), dim)
  samples: ["f32[5,2], 2", "f32[6,2].permute(1,0), 3, -1", "f32[3], 9", "f32[0,2], 0", "f32[0,2], 2"]
  rejects: ["f32[3], 0", "f32[3], -1", "f32[], 1"]

- op: unsafe_split.Tensor
  aliases: [self]
  decompose: split::Tensor(self, split_size, dim)
  samples: ["f32[5,2], 2", "f32[6,2].permute(1,0), 3, -1"]
  rejects: ["f32[3], 0"]

- op: unsafe_split_with_sizes
  aliases: [self]
  decompose: split_with_sizes(self, split_sizes, dim)
  samples: ["f32[4,2].permute(1,0), [1,3], -1"]
  rejects: ["f32[5], [2,2]"]

- op: unsafe_chunk
  aliases: [self]
  decompose: chunk(self, chunks, dim)
  samples: ["f32[2,5], 2, -1"]
  rejects: ["f32[3], 0"]

- op: chunk
  view: split_into(self, &chunk_lengths(self, dim, chunks), dim)
  samples: ["f32[2,6], 3, -1", "f32[2,5].permute(1,0), 4", "f32[2], 9", "f32[0,2], 3"]
  rejects: ["f32[3], 0", "f32[], 1"]

- op: tensor_split.sections
  view: split_into(self, &section_lengths(self, dim, sections), dim)
  samples: ["f32[2,7], 3, -1", "f32[2], 4"]
  rejects: ["f32[3], 0", "f32[], 1"]

- op: tensor_split.indices
  view: split_at_indices(self, indices, dim)
  samples: ["f32[2,7], [1,-2], 1", "f32[4], [3,1,9]", "f32[4], []"]
  rejects: ["f32[], [0]"]

# The inverses of views: a copy of the tensor, with `src` in the view's place.

- op: as_strided_scatter
  let:
    whole: copied_geometry(self)
    part: whole.with_geometry(size, stride, storage_offset.unwrap_or(whole.offset()))?
    reach: storage_to_copy(self, &part)
  require:
    - that: src.sizes() == size
      else: "`src` must have the sizes of the part that it replaces."
  decompose: |
    let storage = clone(if let Some(reach) = reach { as_strided(self, [reach], [1], 0) } else { self });
    copy_(as_strided(storage, size, stride, part.offset()), src);
    as_strided(storage, whole.sizes(), whole.strides(), whole.offset())
  samples:
    - f32[3,4], f32[2,2], [2,2], [1,5], 1
    - f32[3,4].permute(1,0), f64[3], [3], [2]
    - f32[6].slice(0,2,6,1), f32[2], [2], [1]
    - f32[6].slice(0,0,3,1), f32[3], [3], [2], 1
    - f32[1,3].expand(2,3), f32[2], [2], [3], 1
  rejects: ["f32[4], f32[1], [2], [1]", "f32[4], f32[2], [2], [4]", "f32[4], f32[2], [2], [0]"]

- op: slice_scatter
  let:
    part: sliced(&copied_geometry(self), dim, start, end, step)
  decompose: as_strided_scatter(self, src, part.sizes(), part.strides(), part.offset())
  samples:
    - f32[4,3], f32[2,3], 0, 1, -1
    - f32[5,2].permute(1,0), f32[2,3], -1, None, 9223372036854775807, 2
    - f32[4,6].slice(0,1,4,1).slice(1,0,6,2), i64[2,3], 0, 1
    - bool[1,3].expand(2,3), bool[2,1], 1, 2
    - f32[3], f32[0], 0, 2, 1
  rejects: ["f32[4], f32[1], 0, 0, 2", "f32[4], f32[4], 0, 0, 4, 0"]

# It undoes a slice: `self` is the part, and `src` has the geometry of the whole.
- op: slice_inverse
  ignore: [dim, start, end, step]
  view: self.with_geometry(src.sizes(), src.strides(), src.offset())?
  samples: ["f32[4,3].slice(0,1,3,1), f32[4,3], 0, 1, 3"]

- op: select_scatter
  let:
    part: selected(&copied_geometry(self), dim, index)
  decompose: as_strided_scatter(self, src, part.sizes(), part.strides(), part.offset())
  samples: ["f32[2,3], f32[2], 1, -1", "f32[2,3,2].permute(2,0,1), f32[2,3], 1, 0", "i64[5].slice(0,2,5,1), i64[], 0, 1"]
  rejects: ["f32[2,3], f32[3], 0, 2", "f32[2,3], f32[2], 0, 0"]

- op: diagonal_scatter
  let:
    part: diagonal_of(&copied_geometry(self), offset, dim1, dim2)
  decompose: as_strided_scatter(self, src, part.sizes(), part.strides(), part.offset())
  samples: ["f32[3,3], f32[3]", "f32[3,2,4].permute(2,1,0), f32[2,2], -1, -1, 0", "f32[2,2], f32[0], 5"]
  rejects: ["f32[3,3], f32[3], 1"]

- op: hsplit.int
  let: {along: "split_axis(self, 1, 1)"}
  require: &evenly
    - that: sections > 0 && size(self, along) % sections == 0
      else: The sections must divide the size.
  decompose: tensor_split::sections(self, sections, along)
  samples: ["f32[4], 2", "f32[4,2].permute(1,0), 4"]
  rejects: ["f32[3], 2", "f32[], 1"]

- op: vsplit.int
  let: {along: "split_axis(self, 0, 2)"}
  require: *evenly
  decompose: tensor_split::sections(self, sections, along)
  samples: ["f32[2,4].permute(1,0), 2"]
  rejects: ["f32[2], 2"]

- op: dsplit.int
  let: {along: "split_axis(self, 2, 3)"}
  require: *evenly
  decompose: tensor_split::sections(self, sections, along)
  samples: ["f32[1,2,4], 2"]
  rejects: ["f32[2,2], 2"]

- op: hsplit.array
  decompose: tensor_split::indices(self, indices, split_axis(self, 1, 1))
  samples: ["f32[4], [1,3]", "f32[2,4], [5]"]

- op: vsplit.array
  decompose: tensor_split::indices(self, indices, split_axis(self, 0, 2))
  samples: ["f32[4,2], [1,3]"]

- op: dsplit.array
  decompose: tensor_split::indices(self, indices, split_axis(self, 2, 3))
  samples: ["f32[1,2,4], [1,3]"]

- op: linalg_diagonal
  view: diagonal_of(A, offset, dim1, dim2)
  samples: ["f32[2,3,4], offset=1"]
  rejects: ["f32[2]"]
