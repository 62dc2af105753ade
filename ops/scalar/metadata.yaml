# Numbers that are read from a tensor's metadata, with no need for its values.

- op: sym_size.int
  read: self.sizes()[existing_axis(self, dim)]
  samples: ["f32[2,3], 0", "f32[2,0].permute(1,0), -2"]
  rejects: ["f32[2,3], 2", "f32[], 0"]

- op: sym_stride.int
  read: self.strides()[existing_axis(self, dim)]
  samples: ["f32[2,3], 0", "f32[2,3].permute(1,0), -1", "f32[1].expand(3), 0"]
  rejects: ["f32[2,3], -3", "f32[], 0"]

- op: sym_numel
  read: self.numel()
  samples: ["f32[2,3]", "f32[]", "f32[2,0]"]

- op: sym_storage_offset
  reads_offset: true
  read: self.offset()
  samples: ["f32[2,3]", "f32[4,3].slice(0,2,4,1)"]

- op: sym_is_contiguous
  read: has_format(self, memory_format)
  samples:
    - f32[2,3]
    - f32[2,3].permute(1,0)
    - f32[1,3].permute(1,0)
    - f32[2,3,2,2].channels_last(), channels_last
    - f32[2,3,2,2], channels_last
    - f32[2,3], channels_last

- op: _shape_as_tensor
  shape: "[self.rank() as i64]"
  dtype: i64
  lower: constants(i64, self.sizes())
  samples: ["f32[2,3]"]

- op: is_same_size
  bridge: bookkeeping
  read: self.sizes() == other.sizes()
  samples: ["f32[2,3], i64[3,2].permute(1,0)", "f32[2,3], f32[3,2]", "f32[], f32[1]"]
