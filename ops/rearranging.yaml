# Elements moved or dropped by their positions alone.

- op: flip
  kind: like
  let:
    flipped: distinct_axes(self, dims)
  lower: reverse(self, &flipped)
  samples: ["f32[2,3,2], [0,-1]", "i64[4,3].permute(1,0).slice(0,0,3,2), [1]", "bool[1,3].expand(2,3), [0,1]", "f32[], [0]", "f32[2], []"]
  rejects: ["f32[2,3], [0,-2]", "f32[2], [1]"]

- op: roll
  require:
    - that: shifts.len() == dims.len().max(1)
      else: There must be one shift for each dimension, or one shift and no dimension.
  decompose: |
    let (mut x, dims) = if dims.is_empty() { (flatten::using_ints(self), &[0][..]) } else { (self, dims) };
    for (&shift, &dim) in shifts.iter().zip(dims).filter(|_| self.numel() > 0) {
        let start = roll_start(x, dim, shift);
        x = cat([slice::Tensor(x, dim, start), slice::Tensor(x, dim, 0, start)], dim);
    }
    if self.numel() == 0 { clone(self) } else { view(x, self.sizes()) }
  samples:
    - f32[3,4], [1,-5], [0,-1]
    - f32[2,3].permute(1,0), [2]
    - f32[2,3,2,3].channels_last(), [1,1], [3,3]
    - i64[3], [3], [0]
    - f32[], [1]
    - f32[0,2], [1], [0]
  rejects: ["f32[2,3], [1,2]", "f32[2,3], [1], [0,1]", "f32[2], [1], [1]", "f32[], [1], [0]"]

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

- op: pixel_shuffle
  expect: {self: "[.., c, h, w]"}
  rule: pixels_shuffled(self, [c, h, w], upscale_factor)
  lower: |
    let r = upscale_factor;
    regrouped(self, [c / (r * r), r, r, h, w], [0, 3, 1, 4, 2], out)
  samples: ["f32[2,8,2,3], 2", "f32[1,8,2,3].channels_last(), 2", "i64[9,1,2], 3", "f32[2,1,4,1,2], 2", "f32[0,4,1,1], 2"]
  rejects: ["f32[1,3,2,2], 2", "f32[4,2], 2", "f32[1,4,2,2], 0"]

- op: pixel_unshuffle
  expect: {self: "[.., c, h, w]"}
  rule: pixels_unshuffled(self, [c, h, w], downscale_factor)
  lower: |
    let r = downscale_factor;
    regrouped(self, [c, h / r, r, w / r, r], [0, 2, 4, 1, 3], out)
  samples: ["f32[2,2,4,6], 2", "f32[1,2,4,6].channels_last(), 2", "i64[1,3,6], 3", "f32[2,1,1,2,4], 2"]
  rejects: ["f32[1,1,3,2], 2", "f32[2,2], 2", "f32[1,1,2,2], 0"]

- op: fliplr
  expect: {self: "[_, _, ..]"}
  decompose: flip(self, [1])
  samples: ["f32[2,3].permute(1,0)"]
  rejects: ["f32[2]"]

- op: flipud
  expect: {self: "[_, ..]"}
  decompose: flip(self, [0])
  samples: ["f32[2,3].permute(1,0)"]
  rejects: ["f32[]"]

- op: rot90
  require:
    - that: dims.len() == 2 && distinct_axes(self, dims).len() == 2
      else: It takes two different dimensions.
  decompose: |
    match k.rem_euclid(4) {
        0 => clone(self, memory_format = MemoryFormat::Contiguous),
        2 => flip(self, dims),
        turns => transpose::int(flip(self, [dims[usize::from(turns == 1)]]), dims[0], dims[1]),
    }
  samples: ["f32[2,3]", "f32[2,3,4].permute(2,0,1), -1, [2,0]", "i64[2,3], 2", "f32[2,3].permute(1,0), 4"]
  rejects: ["f32[2]", "f32[2,2], 1, [0,-2]"]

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
