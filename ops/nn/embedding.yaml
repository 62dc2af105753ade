# Embeddings, their gradients, and one-hot vectors.

- op: embedding
  ignore: [padding_idx, scale_grad_by_freq, sparse]
  expect: {weight: "[rows, width]", indices: "[..b]"}
  require: [require_indices(indices)]
  shape: "[..b, width]"
  lower: |
    check_index(indices, rows);
    gather(weight, &[0], &[indices])
  samples: ["f32[5,3], i64[2,3] in 0..5", "bf16[3,5].permute(1,0), i32[2,2] in 0..5.permute(1,0), 1", "f32[3,2], i64[]=2", "f32[3,2], i64[0,2]"]
  rejects: ["f32[3,2], i64[2]=[0,3]", "f32[3,2], i64[1]=-1", "f32[3], i64[1]=0", "f32[3,2], u8[1]=0"]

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
    kernel: embedding::one_hot
    reason: Without `num_classes`, the output's size depends on the values.
  samples: ["i64[2,3] in 0..4.permute(1,0), 5", "i64[3]=[0,3,1]", "i64[]=1, 2", "i64[0], 3"]
  rejects: ["i64[1]=2, 2", "i64[1]=-1, 2", "i64[2]=[1,-1]", "i64[0]", "i32[1]=0, 2"]

- op: embedding_dense_backward
  dtypes: [float, complex]
  expect: {indices: "[..b]", grad_output: "[..b, width]"}
  require: [require_indices(indices)]
  shape: "[num_weights, width]"
  widen: true
  lower: summed_rows(grad_output, indices, padding_idx, scale_grad_by_freq, out)
  samples:
    - f32[2,3,2], i64[2,3] in 0..3, 4, -1, False
    - f32[2,5].permute(1,0), i32[5]=[1,1,2,0,1], 3, 2, True
    - f32[2,1]=[nan,1], i64[2]=[0,1], 2, 0, False
    - bf16[2], i64[]=1, 3, -1, False
    - c64[3,2], i64[3]=[1,0,1], 2, -1, False
    - f64[0,2], i64[0], 2, -1, True
  rejects: ["f32[3,2], i64[2]=0, 3, -1, False", "f32[2,2], f32[2]=0, 3, -1, False"]

- op: embedding_renorm
  dtypes: [float]
  expect: {self: "[rows, _]"}
  static: [norm_type]
  require: [require_indices(indices)]
  like: self
  lower: |
    let places = raveled(wrap_index(indices, rows));
    let limited = |x| linalg::with_norms_within(x, norm_type, 0, max_norm);
    if places.numel() > rows {
        select(indexing::named_slices(self, 0, places), limited(self), self)
    } else {
        scatter(self, &[0], &[places], limited(gather(self, &[0], &[places])), |_, new| new)
    }
  samples: ["f32[4,3], i64[2,2]=[1,-1,1,0], 1.5, 2", "f32[3,4], i64[5]=[2,0,2,-1,0], 0.5, 2", "f64[3,4].permute(1,0), i32[1]=2, 0.5, 1"]
  rejects: ["f32[2,2], i64[1]=2, 1, 2"]
