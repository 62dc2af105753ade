# Diagonal and block-diagonal matrices.

- op: diag_embed
  let:
    pair: "[wrap_dim(dim1, self.rank() + 1), wrap_dim(dim2, self.rank() + 1)]"
  shape: embedded_sizes(self, offset, pair)
  lower: embedded(self, offset, pair, out)
  samples: ["f32[3]", "f32[2,3].permute(1,0), 1, 0, 2", "bool[2,2], -2, -1, 0", "i32[2,3,2], 1, 2, 1", "f32[0], 1"]
  rejects: ["f32[2], 0, 1, -1"]

- op: diag
  require:
    - that: self.rank() == 1 || self.rank() == 2
      else: It takes a vector or a matrix.
  decompose: if self.rank() == 1 { diag_embed(self, diagonal) } else { diagonal_copy(self, diagonal) }
  samples: ["f32[3], -1", "f32[2,3].permute(1,0)"]
  rejects: ["f32[2,2,2]"]

- op: diagflat
  decompose: diag_embed(ravel(self), offset)
  samples: ["f32[2,2].permute(1,0), 1", "i64[]"]

- op: block_diag
  promote: {args: [tensors]}
  shape: block_sizes(tensors)
  lower: on_the_diagonal(tensors, out)
  samples: ["[f32[2,3].permute(1,0), i64[2], f32[]]", "[bool[1,0], bool[2,1]]"]
  rejects: ["[f32[1,1,1]]"]
