# Products of runs of rows with one matrix each, as in a mixture of experts.

- op: _grouped_mm
  dtypes: [f32, f16, bf16]
  same_dtype: [self, mat2]
  require:
    - that: bias.is_none() && out_dtype.is_none_or(|dtype| dtype == self.dtype())
      else: It takes no bias, and the output has the dtype of the factors.
    - that: if left.and(right).is_some() { left == right && offs.is_none() } else { offs.is_some() }
      else: It takes two batches of one size and no `offs`, or else a matrix and `offs`.
  ignore: [bias, out_dtype]
  expect: {self: "[left?, m, k]", mat2: "[right?, k, n]", offs: "i32[groups]"}
  let:
    groups: left.or(right).or(offs.map(|offs| offs.numel())).unwrap_or(0)
  shape: if left.is_some() == right.is_some() { [groups, m, n] } else { [m, n] }
  strides: aligned_row_strides(out)
  widen: true
  lower: grouped_product(self, mat2, offs, out.sizes())
  growth: {work: Each result is a sum of products.}
  samples:
    - f32[9,4], f32[3,3,4].permute(0,2,1), i32[3]=[7,7,9]
    - f32[8,4].permute(1,0), f32[8,4], i32[3]=[1,1,8]
    - f32[2,3,4], f32[8,4].permute(1,0), i32[2]=[3,8]
    - bf16[2,2,8], bf16[2,8,8]
  rejects: ["f32[4,4], f32[2,4,4]", "f32[4,4], f32[2,4,4], i64[2]=[1,4]"]

# What transformers calls, and exports, in its place.
- op: transformers::grouped_mm_fallback
  schema: grouped_mm_fallback(Tensor input, Tensor weight, Tensor offs) -> Tensor
  dtypes: [float]
  same_dtype: [input, weight]
  expect: {input: "[m, k]", weight: "[groups, k, n]", offs: "i32[groups]"}
  shape: "[m, n]"
  widen: true
  lower: grouped_product(input, weight, Some(offs), out.sizes())
  reference: torch.cat(list(map(torch.mm, input.tensor_split(offs.tolist()), weight)))
  samples: ["f32[5,3], f32[3,3,2], i32[3]=[2,2,5]"]
