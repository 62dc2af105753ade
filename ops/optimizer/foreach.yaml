# The ops on lists of tensors that are not derived from an op on one.

- op: _foreach_norm.Scalar
  require: &not_empty
    - that: "!self.is_empty()"
      else: The list must not be empty.
  decompose: |
    let mut norms = Vec::new();
    for tensor in self { norms.push(linalg_vector_norm(tensor, ord, dtype = dtype)) }
    norms
  samples: ["[f32[2,3].permute(1,0), bf16[300], f64[]]", "[f32[3], f32[0]], 1, f64", "[f32[3]=[1,nan,2], f16[2]], inf"]
  rejects: ["[]", "[i64[2]]", "[f32[0]], inf"]

- op: _foreach_powsum.Scalar
  require: *not_empty
  decompose: |
    let mut sums = Vec::new();
    for tensor in self {
        let given = dtype.unwrap_or(tensor.dtype());
        let magnitudes = abs(to::dtype(tensor, given.widened()));
        sums.push(to::dtype(sum(pow::Tensor_Scalar(magnitudes, ord)), given.real()));
    }
    sums
  samples: ["[f32[2,3].permute(1,0), bf16[300], f64[]]", "[f32[3], f32[0]], 1.5, f64"]
  rejects: ["[]"]

- op: _foreach_maximum.Scalar
  decompose: _foreach_clamp_min::Scalar(self, scalar)
  samples: &one_bound ["[f32[3]=[nan,-1,1], f16[2,3].permute(1,0)], 0.5", "[i64[3]], 2", "[i64[3]], 0.5"]
  rejects: ["[], 1"]

- op: _foreach_minimum.Scalar
  decompose: _foreach_clamp_max::Scalar(self, scalar)
  samples: *one_bound
  rejects: ["[], 1"]

- op: _foreach_maximum.ScalarList
  decompose: _foreach_clamp_min::ScalarList(self, scalars)
  samples: &bounds ["[f32[3]=[nan,-1,1], i64[2,3].permute(1,0)], [0.5, 2]"]
  rejects: ["[f32[2]], [1, 2]"]

- op: _foreach_minimum.ScalarList
  decompose: _foreach_clamp_max::ScalarList(self, scalars)
  samples: *bounds
  rejects: ["[f32[2]], [1, 2]"]

- op: _foreach_addcmul.Tensor
  expect: {scalars: "[count]"}
  from_cpu: [scalars]
  decompose: |
    let mut values = Vec::new();
    for index in 0..count { values.push(item(select::int(scalars, 0, index))) }
    _foreach_addcmul::ScalarList(self, tensor1, tensor2, values)
  samples: &factors ["[f32[2,3], f64[2]], [f32[2,3], f64[2]], [f32[2,3], f64[2]], f64[2].cpu()"]
  rejects: &no_factors ["[f32[2]], [f32[2]], [f32[2]], f32[2].cpu()", "[f32[2]], [f32[2]], [f32[2]], f32[].cpu()"]

- op: _foreach_addcdiv.Tensor
  expect: {scalars: "[count]"}
  from_cpu: [scalars]
  decompose: |
    let mut values = Vec::new();
    for index in 0..count { values.push(item(select::int(scalars, 0, index))) }
    _foreach_addcdiv::ScalarList(self, tensor1, tensor2, values)
  samples: *factors
  rejects: *no_factors

# As derived forms, these two could not take their items in turn, since `scalars` is no list.
- op: _foreach_addcmul_.Tensor
  expect: {scalars: "[count]"}
  from_cpu: [scalars]
  decompose: |
    let mut values = Vec::new();
    for index in 0..count { values.push(item(select::int(scalars, 0, index))) }
    _foreach_addcmul_::ScalarList(self, tensor1, tensor2, values)
  samples: *factors
  rejects: *no_factors

- op: _foreach_addcdiv_.Tensor
  expect: {scalars: "[count]"}
  from_cpu: [scalars]
  decompose: |
    let mut values = Vec::new();
    for index in 0..count { values.push(item(select::int(scalars, 0, index))) }
    _foreach_addcdiv_::ScalarList(self, tensor1, tensor2, values)
  samples: *factors
  rejects: *no_factors
