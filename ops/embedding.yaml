# The gradients of embeddings, and bags of them.

- op: embedding_dense_backward
  dtypes: [float]
  expect: {grad_output: "[.., width]"}
  require:
    - that: leading(grad_output, 1) == indices.sizes()
      else: The gradient must have one row for each index.
  let:
    _fit: require_indices(indices)
  shape: "[num_weights, width]"
  widen: true
  lower: summed_rows(grad_output, indices, padding_idx, scale_grad_by_freq, out)
  samples:
    - f32[2,3,2], i64[2,3] in 0..3, 4, -1, False
    - f32[2,5].permute(1,0), i32[5]=[1,1,2,0,1], 3, 2, True
    - f32[2,1]=[nan,1], i64[2]=[0,1], 2, 0, False
    - bf16[2], i64[]=1, 3, -1, False
    - f64[0,2], i64[0], 2, -1, True
  rejects: ["f32[3,2], i64[2]=0, 3, -1, False", "f32[2,2], f32[2]=0, 3, -1, False"]
