# Advanced indexing: `x[indices]` and `x[indices] = values`. A write needs no host, even with a mask.

- op: index.Tensor
  require: ["Indexing::new(self, indices)"]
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

- op: index_put
  also: [_unsafe_index_put]
  kind: like
  let: {indexing: "Indexing::new(self, indices)"}
  require: ["indexing.require_values(self.dtype(), indices, values, accumulate)?"]
  lower: put_at(self, indices, values, accumulate, &indexing)
  growth: {work: Each index writes a whole slice.}
  samples:
    - f32[4,3], [i64[2]=[-1,1]], f32[3]
    - f32[2,3,4].permute(2,0,1), [None, i64[2,1]=[1,0], i32[2]=[2,0]], f32[4,1,2]
    - i64[2,3,4], [i64[2]=[1,0], None, i64[]=-1], i64[2,3]
    - f32[3], [i64[4]=[1,1,2,1]], f32[4]
    - f32[3,2], [i64[4]=[1,-2,2,1]], f32[4,1], True
    - bf16[2]=256, [i64[4]=0], bf16[]=1, True
    - bool[3]=[0,1,0], [i64[3]=[0,0,1]], bool[3]=[1,0,0], True
    - f32[3], [i64[0]], f32[]
    # One value for all that a mask selects.
    - f32[2,3], [bool[2,3]], f32[]=-inf
    - i64[2,3].permute(1,0), [None, bool[2]=[0,1]], f64[1,1]=2.5
    - f32[2,3,2,2], [None, bool[3,2]], f32[2,1,2], True
    - f32[2], [bool[]=1], f32[]
    # A value for each.
    - f32[2,3], [bool[2,3]=[1,0,1,0,0,1]], f32[3]
    - f32[2,3,2], [None, u8[3]=[2,0,1]], f32[2,2,1], True
    - f32[3], [bool[3]=0], f32[0]
    # A mask beside other indices.
    - f32[3,2,4], [bool[3]=[1,0,1], None, i64[2]=[-1,0]], f32[2,2]
    - f32[3,4], [bool[3]=[0,1,0], i64[3]=[3,0,1]], f32[3]
    - f32[3,4], [i64[2,1]=[2,0], bool[4]=[1,0,1,1]], f32[2,1], True
    - f32[3,4], [bool[3]=[0,1,0], bool[4]=[1,0,1,0]], f32[]
    - f32[3,4], [bool[3]=0, i64[]=9], f32[]
    - f32[2,3], [bool[]=0, i64[1]=1], f32[3]
    - f32[2,3], [bool[2]=[0,1], bool[]=0], f32[], True
  rejects:
    - f32[3], [bool[]=1], f32[3]
    - f32[3], [i64[1]=3], f32[]
    - f32[3], [i64[2]=0], f32[3]
    - f32[3], [i64[2]=0], f64[]
    - f32[3], [bool[2]], f32[]
    - f32[3], [bool[3]=[1,0,1]], f32[3]
    - f32[3], [bool[3]=[0,0,1]], f32[2]
    - f32[3,3], [bool[3]=[1,0,1], bool[3]=1], f32[]
    - u8[2], [bool[2]], i64[]=300

- op: _index_put_impl
  ignore: [unsafe]
  decompose: index_put(self, indices, values, accumulate)
  samples: ["f32[3,2], [i64[3]=[1,-2,2]], f32[3,2], True, True", "f32[2,3].permute(1,0), [bool[3]], f32[]"]
  rejects: ["f32[3], [i64[1]=3], f32[]"]
