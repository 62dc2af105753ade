# Views: new geometry on the same storage.

- op: view
  view: viewed(self, size)
  samples: ["f32[2,3,4], [6,-1]", "f32[2,3,4].permute(2,0,1), [4,6]", "i64[], [1,1]", "f32[0,3], [3,0,2]"]
  rejects: ["f32[2,3].permute(1,0), [6]", "f32[2,3], [4,-1]", "f32[2,3], [-1,-1]"]

- op: permute
  view: permuted(self, dims)
  samples: ["f32[2,3,4], [2,0,-2]", "f32[], []"]
  rejects: ["f32[2,3], [0,0]", "f32[2,3], [0]"]

- op: transpose.int
  view: swapped(self, dim0, dim1)
  samples: ["f32[2,3,4], 0, -1", "f32[], 0, -1", "f32[2,3].permute(1,0), 1, 1"]
  rejects: ["f32[2,3], 0, 2"]

- op: reshape
  decompose: |
    let is_viewable = try_view(self, shape).is_some();
    view(if is_viewable { self } else { clone(self, memory_format = MemoryFormat::Contiguous) }, shape)
  samples: ["f32[2,3,4], [6,-1]", "f32[2,3].permute(1,0), [6]"]
  rejects: ["f32[2,3], [4]"]
