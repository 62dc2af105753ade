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
