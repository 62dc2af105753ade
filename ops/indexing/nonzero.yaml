# Searches for the elements that are not zero. How many there are is known only on the host.

- op: nonzero
  also: [argwhere]
  shape: "[unknown(self.numel()), self.rank() as i64]"
  dtype: i64
  strides: dense_strides(out.sizes(), &[1, 0])
  host:
    kernel: nonzero::nonzero
    reason: The output's size depends on the values.
  samples: ["f32[2,3]=[0,1,nan,0,-0.0,2]", "bool[2,3,2].permute(2,0,1)", "i64[]=[3]", "i64[3]=[0,0,0]", "c64[3]=[0,0+1j,2]", "f32[0,2]"]

- op: nonzero_numpy
  decompose: unbind::int(nonzero(if self.rank() == 0 { unsqueeze(self, 0) } else { self }), 1)
  samples: ["f32[2,3]=[0,1,nan,0,-0.0,2]", "i64[]=3", "bool[2,2]=0"]

- op: where
  decompose: nonzero_numpy(condition)
  samples: ["bool[2,3].permute(1,0)", "f32[]=0"]

- op: masked_select
  out_apart: true
  let:
    sizes: broadcast_sizes(self.sizes(), mask.sizes())
  require:
    - that: mask.dtype().is_bool()
      else: The mask must be bool.
  decompose: |
    let places = nonzero_numpy(flatten::using_ints(expand(mask, &sizes)));
    _unsafe_index::Tensor(flatten::using_ints(expand(self, &sizes)), places)
  samples: ["f32[2,3], bool[2,3]", "i64[2,3].permute(1,0), bool[2,1,2]=[1,0,1,1]", "f32[], bool[]=1", "f32[2], bool[2]=0"]
  rejects: ["f32[3], u8[3]=1", "f32[3], bool[2]"]

- op: nonzero_static
  shape: "[size, self.rank() as i64]"
  dtype: i64
  lower: true_rows(cast(self, bool), size, fill_value)
  samples: ["f32[2,3]=[0,1,nan,0,-0.0,2], size=5", "bool[2,3]=1.permute(1,0), size=4", "i64[0], size=2, fill_value=7", "f32[]=1, size=2"]
  rejects: ["f32[2], size=-1"]

- op: count_nonzero.dim_IntList
  decompose: sum::dim_IntList(ne::Scalar(self, 0), dim)
  samples: ["f32[2,3]=[0,1,nan,0,-0,2].permute(1,0), [0]", "bool[2,2], []", "c64[], [0]"]
  rejects: ["f32[2], [1]"]

- op: count_nonzero
  decompose: count_nonzero::dim_IntList(self, Vec::from_iter(dim))
  samples: ["i64[2,3] in 0..2", "f32[2,3], -1"]
