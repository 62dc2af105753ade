# Views that show all of a tensor's elements, under new geometry on the same storage.

- op: alias
  also: [detach, lift_fresh]
  view: self.clone()
  samples: ["f32[2,3].permute(1,0)", "i64[]", "bool[6].slice(0,1,6,2)"]

- op: view
  view: viewed(self, size)
  without: [view_copy]
  samples:
    - f32[2,3,4], [6,-1]
    - f32[2,3,4].permute(2,0,1), [4,6]
    - f32[4,6].slice(1,1,5,1), [2,2,1,2,2]
    - f32[1,4].expand(6,4), [2,3,4]
    - i64[], [1,1]
    - f32[0,3], [3,0,2]
  rejects: ["f32[2,3].permute(1,0), [6]", "f32[2,3], [4,-1]", "f32[2,3], [-1,-1]", "f32[0,3], [0,-1]"]

- op: _unsafe_view
  aliases: [self]
  decompose: view(self, size)
  samples: ["f32[2,3,4], [6,-1]", "f32[2,3,4].permute(2,0,1), [4,6]"]
  rejects: ["f32[2,3].permute(1,0), [6]"]

- op: _reshape_alias
  view: self.with_geometry(size, stride, self.offset())?
  samples: ["f32[2,3,4], [6,4], [4,1]", "f32[4,6].slice(0,1,4,2), [2,2,3], [12,3,1]"]

# Forward-mode differentiation keeps its tangents above the device.
- op: _fw_primal
  bridge: bookkeeping
  ignore: [level]
  view: self.clone()
  samples: ["f32[2,3].permute(1,0), 0"]

- op: view_as
  decompose: view(self, other.sizes())
  samples: ["f32[2,3], i64[3,1,2]"]
  rejects: ["f32[2,3].permute(1,0), f32[6]"]

- op: reshape
  decompose: |
    let is_viewable = try_view(self, shape).is_some();
    view(if is_viewable { self } else { clone(self, memory_format = MemoryFormat::Contiguous) }, shape)
  samples: ["f32[2,3,4], [6,-1]", "f32[2,3].permute(1,0), [6]", "i64[1,3].expand(2,3), [-1]", "f32[0,2], [2,0]"]
  rejects: ["f32[2,3], [4]"]

- op: reshape_as
  decompose: reshape(self, other.sizes())
  samples: ["f32[2,3], i64[3,1,2]", "f32[2,3].permute(1,0), f32[6]"]
  rejects: ["f32[2,3], f32[5]"]

- op: _reshape_from_tensor
  expect: {shape: "i64[rank]"}
  from_cpu: [shape]
  expansion: self.reshape(shape.tolist())
  aliases: [self]
  decompose: |
    let mut sizes = Vec::new();
    for axis in 0..rank {
        sizes.push(item(select::int(shape, 0, axis)).to_i64());
    }
    reshape(self, sizes)
  samples: ["f32[2,3], i64[2]=[3,-1]"]
  rejects: ["f32[2,3], i64[1]=4"]

- op: flatten.using_ints
  decompose: reshape(self, flattened_sizes(self, start_dim, end_dim))
  samples: ["f32[2,3,4]", "f32[2,3,2,2].channels_last(), 2", "f32[2,3,4].permute(2,1,0), 0, -2", "f32[]", "f32[2,0,3], 1", "f32[2,3].permute(1,0), 1, 1"]
  rejects: ["f32[2,3], 1, 0", "f32[2,3], 2"]

- op: unflatten.int
  view: unflattened(self, dim, sizes)
  samples: ["f32[2,6], -1, [3,-1]", "f32[2,6].permute(1,0), 0, [2,1,3]", "f32[0,4], 1, [-1,2]"]
  rejects: ["f32[2,6], 1, [4,2]", "f32[2,1], 1, []", "f32[], 0, [1]"]

- op: squeeze
  view: squeezed(self, &other_axes(self.rank(), &[]))
  samples: ["f32[1,2,1,3].permute(3,0,1,2)", "f32[1,1]", "f32[]", "f32[0,1]"]

- op: squeeze.dims
  also: [squeeze.dim]
  view: squeezed(self, &distinct_axes(self, dim))
  samples: ["f32[1,2,1,3], [0,1,-2]", "f32[2,1,3].permute(2,1,0), [1]", "f32[2,3], [0]", "f32[1,2], []", "f32[], [-1]"]
  rejects: ["f32[1,2], [2]", "f32[1,2], [0,-2]"]

- op: unsqueeze
  view: unsqueezed(self, dim)
  samples: ["f32[2,3], 0", "f32[2,3].permute(1,0), 1", "f32[2,3], -1", "i64[], 0", "f32[0,2], 0"]
  rejects: ["f32[2,3], 3", "f32[], 1"]

- op: permute
  view: permuted(self, dims)
  samples: ["f32[2,3,4], [2,0,-2]", "f32[2,1,4].expand(2,3,4), [1,2,0]", "f32[], []"]
  rejects: ["f32[2,3], [0,0]", "f32[2,3], [0]"]

- op: transpose.int
  also: [swapdims]
  view: swapped(self, dim0, dim1)
  samples: ["f32[2,3,4], 0, -1", "f32[], 0, -1", "f32[2,3].permute(1,0), 1, 1"]
  rejects: ["f32[2,3], 0, 2"]

- op: swapaxes
  view: swapped(self, axis0, axis1)
  samples: ["f32[2,3,4], 0, -1"]
  rejects: ["f32[2,3], 0, 2"]

- op: t
  require:
    - that: self.rank() <= 2
      else: The tensor must have at most 2 dimensions.
  view: with_axes_reversed(self)
  samples: ["f32[2,3]", "f32[4,3].slice(0,1,4,2)", "f32[3]", "f32[]"]
  rejects: ["f32[2,3,4]"]

- op: numpy_T
  view: with_axes_reversed(self)
  samples: ["f32[2,3]", "f32[2,3,4]", "f32[]"]

- op: mT
  require:
    - that: self.rank() != 1
      else: The tensor must be a matrix, or a batch of them.
  view: swapped(self, -1, if self.rank() == 0 { 0 } else { -2 })
  samples: ["f32[2,3,4]", "f32[2,3].permute(1,0)", "f32[]"]
  rejects: ["f32[3]"]

- op: movedim.intlist
  also: [movedim.int, moveaxis.intlist, moveaxis.int]
  view: moved(self, source, destination)
  samples: ["f32[2,3,4], [0], [-1]", "f32[2,3,4,5], [3,0], [1,2]", "f32[], [0], [-1]"]
  rejects: ["f32[2,3], [0,1], [0]", "f32[2,3], [0,1], [1,1]", "f32[2,3], [2], [0]"]

- op: expand
  also: [broadcast_to]
  ignore: [implicit]
  view: expanded(self, size)
  samples: ["f32[3,1], [2,-1,4]", "f32[2,3].permute(1,0), [1,1,3,2]", "i64[], [1,2]", "f32[1,2], [0,2]"]
  rejects: ["f32[2,3], [3]", "f32[2,3], [4,3]", "f32[3], [-1,3]"]

- op: expand_as
  decompose: expand(self, other.sizes())
  samples: ["f32[3,1], i64[2,3,4]"]
  rejects: ["f32[2,3], f32[3]"]

- op: broadcast_tensors
  aliases: [tensors]
  let: {sizes: common_sizes(tensors)}
  decompose: |
    let mut views = Vec::new();
    for tensor in tensors { views.push(expand(tensor, &sizes)) }
    views
  samples: ["[f32[2,1], i64[3], bool[]]", "[f32[2,3].permute(1,0), f32[1,1,2]]", "[]"]
  rejects: ["[f32[2], f32[3]]"]

- op: meshgrid.indexing
  aliases: [tensors]
  let: {grids: "grid_views(tensors, indexing)"}
  decompose: |
    let mut views = Vec::new();
    for (line, grid) in tensors.iter().zip(&grids) { views.push(as_strided(line, grid.sizes(), grid.strides())) }
    views
  samples: ["[f32[2], f32[6].slice(0,1,6,2)], indexing='ij'", "[i64[2], i64[3], i64[]], indexing='xy'", "[f32[2]], indexing='xy'"]
  rejects: ["[f32[2], i64[2]], indexing='ij'", "[f32[2,2]], indexing='ij'", "[f32[2]], indexing='yx'", "[], indexing='ij'"]

- op: meshgrid
  aliases: [tensors]
  decompose: meshgrid::indexing(tensors, "ij")
  samples: ["[f32[2], f32[3]]"]
  rejects: ["[f32[2,2]]"]

- op: as_strided
  view: self.with_geometry(size, stride, storage_offset.unwrap_or(self.offset()))?
  samples:
    - f32[12], [2,3], [1,4], 2
    - f32[3,4].permute(1,0), [3,3], [2,1]
    - f32[3,4].slice(0,1,2,1), [2,2], [4,1]
    - f32[3,4].slice(0,1,2,1), [12], [1], 0
    - f32[2,3,2,2].channels_last(), [2,3], [5,7], 1
    - i64[4], [2,3], [0,1], 1
    - f32[4], [], [], 3
    - f32[4], [0,2], [9,9], 9
  rejects: ["f32[4], [5], [1]", "f32[4], [2], [-1], 2", "f32[4], [2], [1,1]", "f32[4], [2], [1], -1"]

- op: view.dtype
  view: reinterpreted(self, dtype)
  samples:
    - f32[2,3].permute(1,0), i32
    - f32[2,3], u8
    - f32[4,3].slice(0,1,4,2), i16
    - i16[3,8].slice(1,2,6,1), i32
    - i32[2,3,2].permute(1,0,2), i64
    - u8[7].slice(0,2,6,1), i16
    - bool[2,4], i32
    - u8[3]=[0,1,1], bool
    - bf16[], i16
    - c64[2,2], f32
    - f64[2,2], c128
    - f32[0,2], f64
  rejects: ["f32[], f64", "f32[3], f64", "f32[2,2].permute(1,0), u8", "f32[5].slice(0,1,5,1), f64"]

- op: view_as_real
  dtypes: [complex]
  view: as_real_pairs(self)
  samples: ["c64[2,3]", "c128[2,3].permute(1,0)", "c64[6].slice(0,1,6,2)", "c64[]", "c64[0]"]
  rejects: ["f32[2]", "c64[2].conj()"]

- op: view_as_complex
  dtypes: [f32, f64]
  view: as_complex_numbers(self)
  samples: ["f32[3,2]", "f64[2,3,2].permute(1,0,2)", "f32[3,6].slice(1,2,4,1)", "f32[2]", "f32[1,3].slice(1,0,2,1)", "f32[0,2]"]
  rejects: ["f32[2,3]", "f32[2,2].permute(1,0)", "f32[3].slice(0,1,3,1)", "f32[2,3].slice(1,0,2,1)", "i32[2]"]

- op: _conj
  dtypes: [complex]
  view: self.conjugate()
  samples: ["c64[2,3]", "c128[2,3].permute(1,0)", "c64[6].slice(0,1,6,2)", "c64[]", "c64[2].conj()"]

- op: _neg_view
  dtypes: [int, float, complex]
  view: self.negate()
  samples: ["f32[4]=[1,-0.0,0,nan]", "i64[2,3].permute(1,0)", "c64[6].slice(0,1,6,2)", "u8[3]"]

- op: ravel
  decompose: view(contiguous(self), [self.numel()])
  samples: ["f32[2,3]", "f32[2,3].permute(1,0)", "i64[]"]

- op: resize_
  bridge: resize
  view: resized_view(self, size, memory_format)
  samples: ["f32[2,3], [2,2]", "f32[3,4].slice(0,1,2), [2,3]", "f32[2,3].permute(1,0), [3,2]", "i64[12], [1,3,2,2], memory_format=channels_last"]
  rejects: ["f32[2], [-1]", "f32[2], [2], memory_format=channels_last"]

- op: resize_as_
  bridge: bookkeeping
  decompose: |
    let is_kept = memory_format == Some(MemoryFormat::Preserve);
    resize_(self, the_template.sizes(), memory_format = if is_kept { Some(suggested_format(the_template)) } else { memory_format })
  samples: ["f32[2,3], i64[4]"]

- op: resize
  decompose: resize_(clone(self), size, memory_format = memory_format)
  compare: metadata
  samples: ["f32[2], [2,3]", "f32[0], [4]"]

- op: resize_as
  decompose: resize_as_(clone(self), the_template, memory_format = memory_format)
  samples: ["f32[2,3], f32[2,2]"]
