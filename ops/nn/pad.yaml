# Padding with a constant, or with the tensor's own elements.

- op: pad
  require:
    - that: '["constant", "reflect", "replicate", "circular"].contains(&mode)'
      else: The mode must be 'constant', 'reflect', 'replicate' or 'circular'.
    - that: mode == "constant" || value.is_none_or(|value| value == 0.0)
      else: Only the mode 'constant' takes a value.
    - that: mode == "constant" || [2, 4, 6].contains(&pad.len())
      else: This mode pads 1, 2 or 3 dimensions, with two numbers for each.
  decompose: |
    match (mode, pad.len()) {
        ("constant", _) => constant_pad_nd(self, pad, value.unwrap_or(0.0)),
        ("reflect", 2) => reflection_pad1d(self, pad),
        ("reflect", 4) => reflection_pad2d(self, pad),
        ("reflect", _) => reflection_pad3d(self, pad),
        ("replicate", 2) => replication_pad1d(self, pad),
        ("replicate", 4) => replication_pad2d(self, pad),
        ("replicate", _) => replication_pad3d(self, pad),
        _ => _pad_circular(self, pad),
    }
  samples:
    - f32[2,3], [1,2], value=-inf
    - i64[2,3], [0,1,1,0]
    - f32[2,3], [2,1], 'reflect'
    - f32[1,2,3], [2,1,0,1], 'reflect', 0
    - f32[1,2,2,2], [1,0,0,1,1,0], 'reflect'
    - f32[2,3], [2,1], 'replicate'
    - f32[1,2,3], [2,1,0,1], 'replicate'
    - f32[1,2,2,2], [1,0,0,1,1,0], 'replicate'
    - f32[1,2,3], [2,1,0,1], 'circular'
  rejects: ["f32[2,3], [1,1], 'edge'", "f32[2,3], [1,1], 'reflect', 1", "f32[3], [1,1], 'replicate'", "f32[2,3], [], 'circular'"]

- op: constant_pad_nd
  expect: {self: "[..b, ..size[pad.len() / 2]]"}
  require:
    - that: fits_in(value, self.dtype()) || pad.iter().all(|&amount| amount <= 0)
      else: The value overflows the dtype.
    - cut_size(size, pad)
  shape: "[..b, ..padded_size(size, pad)]"
  strides: constant_pad_strides(out, self, pad)
  lower: pad(self, cast(value, self.dtype()), &edge_padding(self.rank(), pad))
  samples:
    - f32[2,3], [1,2,0,1], -inf
    - f32[2,3,2,2].channels_last(), [1,0,-1,2]
    - f32[3,4].permute(1,0), [-1,0,0,-1]
    - i32[3], [-3,2], 2.7
    - bool[2], [1,1], 2
    - bf16[0,2], [0,0,1,1], 0.1
    - f32[], []
  rejects: ["f32[3], [1]", "f32[3], [1,1,1,1]", "f32[3], [-4,2]", "u8[2], [1,0], 300"]

- op: _pad_circular
  expect: {self: "[n?, c, ..size[pad.len() / 2]]"}
  require:
    - require_one_wrap(size, pad)
  shape: "[n?, c, ..padded_size(size, pad)]"
  lower: wrap_edges(self, pad)
  samples: ["f32[2,3], [3,1]", "f32[2,2,2,3].channels_last(), [1,2,1,0]", "bool[1,4], [-1,2]", "f32[0,1,2], [1,1]"]
  rejects: ["f32[1,3], [4,0]", "f32[3], [1,0]"]

# `d` is the number of padded axes.
- template: edge_pad
  dtypes: [int, float, complex]
  expect: {self: "[n?, c, ..size[d]]"}
  let:
    padded: padded_size(size, padding)
  require:
    - that: c > 0 && !size.contains(&0) && !padded.contains(&0)
      else: Only the batch can be empty, but {self} is padded to {padded}.
  shape: "[n?, c, ..padded]"
  strides: suggested_strides(out, self)

- template: reflection_pad
  use: edge_pad
  require:
    - require_reflectable(size, padding)
  lower: reflect_edges(self, padding)

- op: reflection_pad1d
  use: reflection_pad
  with: {d: 1}
  samples: ["f32[2,4], [3,1]", "i64[2,4,2].permute(0,2,1), [-1,2]", "f16[1,4], [3,-5]", "f32[0,1,3], [1,1]"]
  rejects: ["f32[1,3], [3,0]", "f32[0,3], [1,1]", "f32[1,4], [-2,-2]"]

- op: reflection_pad2d
  use: reflection_pad
  with: {d: 2}
  samples: ["f32[2,3,4], [2,1,0,2]", "f32[2,2,3,3].channels_last(), [1,1,-1,2]"]
  rejects: ["f32[1,2,3], [0,0,0,2]", "f32[2,3], [1,1,1,1]"]

- op: reflection_pad3d
  use: reflection_pad
  with: {d: 3}
  samples: ["f32[1,2,3,2], [1,0,2,1,0,1]", "f32[1,2,2,2,2].channels_last(), [1,1,0,1,1,-1]"]
  rejects: ["f32[1,2,2,2], [0,0,0,0,2,0]"]

- template: replication_pad
  use: edge_pad
  lower: replicate_edges(self, padding)

- op: replication_pad1d
  use: replication_pad
  with: {d: 1}
  samples: ["f32[2,3], [4,1]", "i64[2,4,2].permute(0,2,1), [-1,2]", "f16[1,4], [-5,3]", "f32[0,1,3], [1,1]"]
  rejects: ["f32[3], [1,0]", "f32[1,0], [1,1]", "f32[1,4], [-2,-2]"]

- op: replication_pad2d
  use: replication_pad
  with: {d: 2}
  samples: ["f32[2,1,3], [2,1,0,2]", "f32[2,2,3,3].channels_last(), [1,1,-1,2]"]
  rejects: ["f32[2,3], [1,1,1,1]"]

- op: replication_pad3d
  use: replication_pad
  with: {d: 3}
  samples: ["f32[1,2,1,2], [1,0,2,1,0,1]", "f32[1,2,2,2,2].channels_last(), [1,1,0,1,1,-1]"]
  rejects: ["f32[2,2,2], [1,1,1,1,1,1]"]
