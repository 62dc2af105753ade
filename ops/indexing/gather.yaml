# Reads at the positions that a tensor gives.

- op: index_select
  out_apart: true
  require:
    - that: self.rank() > 0 || index.numel() == 1
      else: A 0-d tensor takes exactly one index.
  shape: slice_sizes(self, dim, index)
  lower: take_slices(self, dim, index, out)
  samples: ["f32[3,2], 0, i64[4] in 0..3", "i64[2,3,4].permute(2,0,1), -1, i32[2] in 0..3", "f32[3], 0, i64[]=2", "f32[], 0, i64[1]=0", "f32[0,2], 0, i64[0]"]
  rejects: ["f32[3], 0, i64[1]=-1", "f32[0,3], 1, i64[1]=3", "f32[3], 0, i64[1,1]=0", "f32[], 0, i64[2]=0"]

- op: gather
  out_apart: true
  ignore: [sparse_grad]
  let:
    places: GatherIndex::new(self, dim, index, None)
  shape: index.sizes()
  lower: pick(self, index, &places)
  samples:
    - f32[3,4], 1, i64[3,2] in 0..4
    - i64[2,3,4].permute(2,0,1), 0, i32[5,1,2] in 0..4
    - f32[2,4,3], -2, i64[2,2,1] in 0..4.expand(2,2,3)
    - f32[2,1,3], 2, i64[1,1,2] in 0..3.expand(2,1,2)
    - f32[], 0, i64[3]=0
    - bool[3], 0, i64[]=2
    - f32[3,2], 0, i64[0,5]
  rejects: ["f32[3], 0, i64[1]=-1", "f32[2,3], 1, i64[1,1]=3", "f32[2,3], 1, i64[3,1]=0", "f32[3], 0, i64[1,1]=0", "f32[3], 0, f32[1]=0"]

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
