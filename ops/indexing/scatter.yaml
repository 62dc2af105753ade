# Writes at the positions that a tensor gives. None needs the host, even with a mask.

- op: masked_scatter
  require:
    - that: mask.dtype().is_bool()
      else: The mask must be bool.
    - that: source.dtype() == self.dtype()
      else: The source must have the tensor's dtype.
  let:
    spread: view::expanded(mask, &broadcast_sizes(self.sizes(), mask.sizes()))
  shape: spread.sizes()
  lower: fill_in_turn(self, broadcast_to(mask, out.sizes()), repeated_last_axes(&spread), source)
  samples:
    - f32[2,3], bool[2,3]=[1,0,1,0,0,1], f32[4]
    - i64[2,3].permute(1,0), bool[3,1]=[1,0,1], i64[2,2].permute(1,0)
    - f32[2,2,3], bool[2,2,1]=[0,1,1,0].expand(2,2,3), f32[7]
    - f32[3], bool[2,3], f32[6]
    - f32[], bool[]=1, f32[]
    - f32[2], bool[2]=0, f32[0]
  rejects: ["f32[3], bool[3]=1, f32[2]", "f32[2,2], bool[2,1]=1, f32[3]", "f32[3], u8[3]=1, f32[3]", "f32[3], bool[3], f64[3]", "f32[3], bool[2], f32[3]"]

- op: scatter.src
  let:
    places: GatherIndex::new(self, dim, index, Some(src))
  shape: self.sizes()
  lower: place(self, index, src, &places, |_, new| new)
  samples:
    - f32[2,4], 1, i64[2,2]=[3,0,1,2], f32[2,2]
    - i64[3,4].permute(1,0), 0, i32[1,2]=[3,1], i64[2,3]
    - f32[2,4,3], -2, i64[2,2,1]=[3,0,1,2].expand(2,2,3), f32[2,2,3]
    - f32[3], 0, i64[3]=[1,1,0], f32[3]
    - f32[], 0, i64[]=0, f32[2]
    - f32[3], 0, i64[0], f32[2,2]
  rejects: ["f32[3], 0, i64[1]=-1, f32[1]", "f32[3], 0, i64[2]=0, f32[1]", "f32[3], 0, i64[1]=0, f64[1]", "f32[2,2], 0, i64[1,3]=0, f32[1,3]"]

- op: scatter.value
  let:
    places: GatherIndex::new(self, dim, index, None)
  require:
    - that: index.numel() == 0 || fits_in(value, self.dtype())
      else: The value overflows the dtype.
  shape: self.sizes()
  lower: place(self, index, broadcast_to(cast(value, self.dtype()), &index.sizes()), &places, |_, new| new)
  samples: ["f32[2,4], 1, i64[2,2] in 0..4, -inf", "i64[3,4].permute(1,0), 0, i64[1,2] in 0..4, 2.5", "bool[3]=0, 0, i64[]=1, 2"]
  rejects: ["f32[3], 0, i64[1]=3, 1", "u8[3], 0, i64[1]=0, 300"]

- op: scatter_add
  widen: true
  let:
    places: GatherIndex::new(self, dim, index, Some(src))
  shape: self.sizes()
  lower: place(self, index, src, &places, |old, new| old + new)
  samples:
    - f32[2,3], 1, i64[2,5] in 0..3, f32[3,5]
    - i64[2,3].permute(1,0), 0, i64[4,1] in 0..3.expand(4,2), i64[4,2]
    - bf16[2]=256, 0, i64[4]=0, bf16[4]=1
    - bool[2]=0, 0, i64[2]=0, bool[2]=[1,0]
  rejects: ["f32[3], 0, i64[1]=3, f32[1]", "f32[3], 0, i64[1]=0, i64[1]"]

- op: scatter_reduce.two
  widen: true
  let:
    places: GatherIndex::new(self, dim, index, Some(src))
  require:
    - that: '["sum", "prod", "mean", "amax", "amin", "max", "min"].contains(&reduce)'
      else: The reduction must be 'sum', 'prod', 'mean', 'amax' or 'amin'.
    - that: reduce != "mean" || !self.dtype().is_bool()
      else: Bools have no mean.
    - that: '["sum", "prod", "mean"].contains(&reduce) || !self.dtype().is_complex()'
      else: Complex numbers have no order.
  shape: self.sizes()
  lower: place_reduced(self, index, src, &places, reduce, include_self)
  samples:
    - f32[2,3], 1, i64[2,5] in 0..2, f32[2,5], 'sum', include_self=False
    - f32[3,2].permute(1,0), 0, i64[3,2] in 0..2, f32[3,2], 'prod'
    - f32[4], 0, i64[5] in 0..3, f32[5], 'mean'
    - i64[3], 0, i64[4]=[0,0,1,1], i64[4]=[-3,-4,3,4], 'mean', include_self=False
    - f32[3]=9, 0, i64[4]=[0,0,1,1], f32[4]=[nan,1,-2,-1], 'amax', include_self=False
    - i32[3], 0, i64[4] in 0..2, i32[4], 'amin'
    - c64[3], 0, i64[4] in 0..2, c64[4], 'prod'
    - c128[3], 0, i64[4] in 0..2, c128[4], 'mean', include_self=False
  rejects: ["f32[3], 0, i64[1]=3, f32[1], 'sum'", "f32[3], 0, i64[1]=0, f32[1], 'median'"]

- op: index_add
  require:
    - that: source.rank() == self.rank()
      else: The source must have as many dimensions as the tensor.
    - that: fits_in(alpha, self.dtype())
      else: "`alpha` overflows the dtype."
    - require_slices(self, dim, index, source)
  shape: self.sizes()
  lower: put_slices(self, dim, index, scale(source, alpha), |old, new| old + new)
  samples:
    - f32[3,2], 0, i64[4]=[2,0,2,2], f32[4,2]
    - f32[3,2].permute(1,0), -1, i32[2]=[2,0], f32[2,2], alpha=-0.5
    - i64[3], 0, i64[2]=[1,1], i64[2], alpha=2.5
    - bf16[2]=256, 0, i64[4]=0, bf16[4]=1
    - f32[], 0, i64[1]=0, f32[]
    - f32[3,2], 0, i64[0], f32[0,2]
  rejects: ["f32[3], 0, i64[1]=-1, f32[1]", "f32[3,2], 0, i64[1]=0, f32[1,1]", "f32[3], 0, i64[1]=0, f32[]", "f32[3], 0, i64[1]=0, f64[1]"]

- op: index_copy
  require:
    - that: index.dtype() == i64
      else: The index must be i64.
    - require_slices(self, dim, index, source)
  shape: self.sizes()
  lower: put_slices(self, dim, index, source, |_, new| new)
  samples:
    - f32[2,4,2], 1, i64[2]=[3,1], f32[2,2,2]
    - i64[3,2].permute(1,0), -1, i64[]=2, i64[2,1]
    - f32[3], 0, i64[1]=1, f32[]
    - f32[], 0, i64[1]=0, f32[1]
  rejects: ["f32[3], 0, i64[1]=-1, f32[1]", "f32[3], 0, i32[1]=0, f32[1]", "f32[3,2], 0, i64[2]=[0,1], f32[1,2]"]

- op: scatter.reduce
  let: {how: "legacy_reduction(reduce)"}
  decompose: scatter_reduce::two(self, dim, index, src, how)
  samples: ["f32[3,2].permute(1,0), 1, i64[2,2] in 0..3, f32[2,2], reduce='add'", "i32[3], 0, i64[2]=1, i32[2], reduce='multiply'"]
  rejects: ["f32[3], 0, i64[2]=1, f32[2], reduce='sum'"]

- op: scatter.value_reduce
  decompose: scatter::reduce(self, dim, index, new_full(self, index.sizes(), value), reduce = reduce)
  samples: ["f32[2,3], 1, i64[2,2] in 0..3, 1.5, reduce='multiply'", "i32[3], 0, i64[2]=1, 2, reduce='add'"]

- op: index_fill.int_Scalar
  kind: like
  require:
    - that: index.dtype() == i64 && index.rank() <= 1
      else: The index must be a vector of i64, or one of them.
    - that: fits_in(value, self.dtype())
      else: The value overflows the dtype.
  let: {along: "axis(self, dim)", length: "size(self, dim)"}
  lower: select(named_slices(self, along, wrap_index(index, length)), cast(value, self.dtype()), self)
  samples: ["f32[3,4].permute(1,0), 1, i64[2] in -3..3, 1.5", "i32[3], 0, i64[]=1, 2", "bool[], 0, i64[1]=0, True"]
  rejects: ["f32[3], 0, i64[1]=3, 1", "f32[3], 0, i64[1,1]=0, 1"]

- op: index_fill.int_Tensor
  kind: like
  expect: {value: "[]"}
  require:
    - that: index.dtype() == i64 && index.rank() <= 1
      else: The index must be a vector of i64, or one of them.
  let: {along: "axis(self, dim)", length: "size(self, dim)"}
  lower: select(named_slices(self, along, wrap_index(index, length)), checked_cast(value, self.dtype()), self)
  samples: ["f32[3,4].permute(1,0), 1, i64[2] in -3..3, f32[]", "i32[3], 0, i64[]=1, f64[]=2.5"]
  rejects: ["f32[3], 0, i64[1]=0, f32[1]"]

- op: index_reduce
  dtypes: [int, float, complex]
  require:
    - that: '["prod", "mean", "amax", "amin"].contains(&reduce)'
      else: The reduction must be 'prod', 'mean', 'amax' or 'amin'.
    - require_slices(self, dim, index, source)
  decompose: |
    let ones = Meta::contiguous(i64, &vec![1; source.rank()])?;
    let places = expand(reshape(index, with_size(&ones, dim, index.numel())), source.sizes());
    scatter_reduce::two(self, dim, to::dtype(places, i64), source, reduce, include_self = include_self)
  samples:
    - f32[3,2].permute(1,0), 1, i64[4]=[0,2,0,2], f32[2,4], 'mean'
    - f64[3,2], 0, i32[2]=1, f64[2,2], 'amax', include_self=False
    - i32[3], 0, i64[2]=1, i32[2], 'prod'
  rejects: ["f32[3], 0, i64[1]=0, f32[1], 'sum'", "f32[3], 0, i64[1]=3, f32[1], 'prod'"]

- op: put
  kind: like
  require:
    - that: index.dtype() == i64 && index.numel() == source.numel() && source.dtype() == self.dtype()
      else: The index must be i64, and the source must have the tensor's dtype and an element for each index.
  lower: |
    let places = wrap_index(raveled(index), self.numel());
    let combine = |old, new| if accumulate { old + new } else { new };
    reshape(scatter(raveled(self), &[0], &[places], raveled(source), combine), out.sizes())
  samples: ["f32[2,3].permute(1,0), i64[2]=[-1,2], f32[1,2]", "i32[3], i64[3]=[1,1,0], i32[3], True"]
  rejects: ["f32[2], i64[1]=2, f32[1]", "f32[2], i64[1]=0, f32[2]"]

- op: masked_scatter_backward
  let: {count: "element_count(sizes)"}
  require:
    - that: mask.dtype().is_bool()
      else: The mask must be bool.
  shape: sizes
  lower: reshape(compacted(grad_output, mask, count), sizes)
  samples: ["f32[2,3].permute(1,0), bool[3,2]=[1,0,0,1,1,0], [2,2]", "f64[2,2], bool[2]=[0,1], [5]"]
