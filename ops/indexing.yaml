# Reads at the positions that a tensor gives.

- op: index.Tensor
  let:
    _fit: Indexing::new(self, indices)
  decompose: |
    let mut integers = Vec::new();
    for index in indices {
        match index {
            Some(mask) if is_mask_without_axes(mask) => {}
            Some(mask) if is_mask(mask) => integers.extend(nonzero_numpy(mask).iter().map(Some)),
            _ => integers.push(index.as_ref()),
        }
    }
    _unsafe_index::Tensor(self, integers)
  samples:
    - f32[4,3], [i64[2,2] in -4..4]
    - f32[2,3,4], [None, i64[2,1] in -3..3, i32[3] in -4..4]
    - f32[2,3,4,2], [None, i64[2] in 0..3, None, i64[] in 0..2]
    - f32[2,3], [bool[2,3]=[1,0,1,0,0,1]]
    - f32[2,3,2,2], [None, bool[3,2]=[1,0,1,0,0,1]]
    - f32[3,2,4], [u8[3]=[2,0,1], None, i64[2] in 0..4]
    - f32[2,3], [bool[2]=0]
    - f32[2,3], [bool[]=0, i64[1]=1]
  rejects: ["f32[3], [i64[1]=3]", "f32[2,3], [bool[3]]", "f32[2], [bool[]]", "f32[3,3], [bool[3]=1, i64[2]=0]"]

# It is checked all the same: PyTorch's is too, on the CPU.
- op: _unsafe_index.Tensor
  let:
    indexing: Indexing::new(self, indices)
  rule: indexing.output(self, indices)?
  lower: take_at(self, indices, &indexing, out)
  samples:
    - f32[2,3,2,2].channels_last(), [i64[3] in -2..2]
    - i64[3,4].permute(1,0), [i64[2,3] in 0..4.permute(1,0)]
    - bool[2,3,4].permute(2,0,1), [None, None, i64[2,2] in 0..3]
    - f32[2,3,4], [i64[2,1] in 0..2, None, i64[3] in 0..4]
    - bf16[3], [i64[]=-1]
    - f32[0,2], [i64[0]]
    - f32[2,0], [i64[1]=5]
  rejects:
    - f32[3], [i64[2]=[0,-4]]
    - f32[0,2], [i64[1]=0]
    - f32[3], [i64[1]=0, None]
    - f32[3,3], [i64[2]=0, i64[3]=0]
    - f32[3], [f32[1]=0]
    - f32[3], [bool[3]]

- op: index_select
  out_apart: true
  require:
    - that: self.rank() > 0 || index.numel() == 1
      else: A 0-d tensor takes exactly one index.
  shape: slice_sizes(self, dim, index)
  lower: take_slices(self, dim, index, out)
  samples: ["f32[3,2], 0, i64[4] in 0..3", "i64[2,3,4].permute(2,0,1), -1, i32[2] in 0..3", "f32[3], 0, i64[]=2", "f32[], 0, i64[1]=0", "f32[0,2], 0, i64[0]"]
  rejects: ["f32[3], 0, i64[1]=-1", "f32[0,3], 1, i64[1]=3", "f32[3], 0, i64[1,1]=0", "f32[], 0, i64[2]=0"]

- op: embedding
  ignore: [padding_idx, scale_grad_by_freq, sparse]
  expect: {weight: "[rows, width]"}
  let:
    _fit: require_indices(indices)
  shape: "[..indices.sizes(), width]"
  lower: |
    check_index(indices, rows);
    gather(weight, &[0], &[indices])
  samples: ["f32[5,3], i64[2,3] in 0..5", "bf16[3,5].permute(1,0), i32[2,2] in 0..5.permute(1,0), 1", "f32[3,2], i64[]=2", "f32[3,2], i64[0,2]"]
  rejects: ["f32[3,2], i64[2]=[0,3]", "f32[3,2], i64[1]=-1", "f32[3], i64[1]=0", "f32[3,2], u8[1]=0"]

- op: gather
  out_apart: true
  ignore: [sparse_grad]
  let:
    picking: Picking::new(self, dim, index, None)
  shape: index.sizes()
  lower: pick(self, index, &picking)
  samples:
    - f32[3,4], 1, i64[3,2] in 0..4
    - i64[2,3,4].permute(2,0,1), 0, i32[5,1,2] in 0..4
    - f32[2,4,3], -2, i64[2,2,1] in 0..4.expand(2,2,3)
    - f32[2,1,3], 2, i64[1,1,2] in 0..3.expand(2,1,2)
    - f32[], 0, i64[3]=0
    - bool[3], 0, i64[]=2
    - f32[3,2], 0, i64[0,5]
  rejects: ["f32[3], 0, i64[1]=-1", "f32[2,3], 1, i64[1,1]=3", "f32[2,3], 1, i64[3,1]=0", "f32[3], 0, i64[1,1]=0", "f32[3], 0, f32[1]=0"]

- op: one_hot
  dtypes: [i64]
  let:
    stated: Some(num_classes).filter(|&count| count != -1)
  require:
    - that: num_classes > 0 || (num_classes == -1 && self.numel() > 0)
      else: The number of classes must be positive, or -1 to take it from a tensor that is not empty.
  shape: "[..self.sizes(), known_or_unknown(stated)]"
  lower: |
    check_index(self, num_classes);
    cast(eq(reshape(self, &[..self.sizes(), 1]), iota(&[num_classes], 0)), i64)
  host:
    when: stated.is_none()
    kernel: search::one_hot
    reason: Without `num_classes`, the output's size depends on the values.
  samples: ["i64[2,3] in 0..4.permute(1,0), 5", "i64[3]=[0,3,1]", "i64[]=1, 2", "i64[0], 3"]
  rejects: ["i64[1]=2, 2", "i64[1]=-1, 2", "i64[2]=[1,-1]", "i64[0]", "i32[1]=0, 2"]

- op: take
  out_apart: true
  require:
    - that: index.dtype() == i64
      else: The index must be i64.
  shape: index.sizes()
  lower: gather(raveled(self), &[0], &[wrap_index(index, self.numel())])
  samples: ["f32[2,3].permute(1,0), i64[2,2] in -6..6", "bool[], i64[]=-1", "i32[0], i64[0]"]
  rejects: ["f32[2], i64[1]=2", "f32[2], i32[1]=0"]

- op: take_along_dim
  require:
    - that: indices.dtype() == i64 && (dim.is_none() || indices.rank() == self.rank())
      else: The indices must be i64, and with `dim` have as many dimensions as the tensor.
  decompose: |
    let (x, places, dim) = match dim {
        Some(dim) => (self, remainder::Scalar(indices, size(self, dim).max(1)), dim),
        None => (ravel(self), ravel(indices), 0),
    };
    let others = Meta::contiguous(x.dtype(), &broadcast_sizes(&with_size(x, dim, 1), &with_size(places, dim, 1)))?;
    gather(expand(x, with_size(&others, dim, size(x, dim))), dim, expand(places, with_size(&others, dim, size(places, dim))))
  samples: ["f32[2,3], i64[1,4] in -3..3, 1", "f32[3,2], i64[2,2] in 0..6", "i32[1,3], i64[2,3]=0, 0"]
  rejects: ["f32[2,3], i64[2]=0, 1"]

- op: _unsafe_masked_index
  decompose: |
    let picked = if self.numel() == 0 { new_zeros(self, indexed_sizes(self, indices)) } else { _unsafe_index::Tensor(self, clamped_indices(self, indices)) };
    masked_fill::Scalar(picked, logical_not(mask), fill)
  samples: ["f32[3,2], bool[4,1]=[1,0,1,0], [i64[4]=[2,7,-1,-9]], 5", "f32[0], bool[2]=0, [i64[2]], 1"]

- op: _unsafe_masked_index_put_accumulate
  decompose: |
    if self.numel() == 0 { clone(self) } else {
        index_put(self, clamped_indices(self, indices), masked_fill::Scalar(values, logical_not(mask), 0), true)
    }
  samples: ["f32[3,2], bool[4,1]=[1,0,1,0], [i64[4]=[2,7,-1,-9]], f32[4,2]"]

- op: narrow.Tensor
  decompose: narrow(self, dim, item(start).to_i64(), length)
  require:
    - that: start.rank() == 0 && start.dtype().is_int()
      else: "`start` must be a 0-d integer."
  samples: ["f32[4,5], 1, i64[]=-3, 2"]
  rejects: ["f32[4], 0, f32[]=1, 2"]

- op: tensor_split.tensor_indices_or_sections
  from_cpu: [tensor_indices_or_sections]
  require:
    - that: tensor_indices_or_sections.rank() <= 1 && tensor_indices_or_sections.dtype() == i64
      else: The places must be one i64, or a vector of them.
  decompose: |
    let mut places = Vec::new();
    for place in unbind::int(ravel(tensor_indices_or_sections)) { places.push(item(place).to_i64()); }
    if tensor_indices_or_sections.rank() == 0 { tensor_split::sections(self, places[0], dim) } else { tensor_split::indices(self, places, dim) }
  samples: ["f32[2,7], i64[2]=[1,-2].cpu(), 1", "f32[5], i64[]=2.cpu()"]
