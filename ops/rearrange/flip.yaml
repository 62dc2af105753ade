# Flips, rolls and rotations.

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
