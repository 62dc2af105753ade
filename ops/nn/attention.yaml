# Scaled dot-product attention (SDPA).

- op: scaled_dot_product_attention
  dtypes: [float]
  let:
    attention: Attention::new([query, key, value], attn_mask, dropout_p, is_causal, enable_gqa)
  rule: attention.output()
  widen: true
  lower: attention.attend([query, key, value], attn_mask, scale, Some(rng)).0
  compare: statistics
  samples:
    # The output follows the query's strides where PyTorch takes its flash kernel...
    - f32[2,3,2,4].permute(0,2,1,3), f32[2,2,5,4], f32[2,2,5,4]
    - f32[3,2,2,2].permute(1,2,0,3), f32[2,2,4,2], f32[2,2,4,2], bool[2,1,1,4], scale=0.3
    - f32[3,2,2].permute(1,0,2), f32[2,4,2], f32[2,4,2], f32[2,3,4]
    - f32[1,3,4,2].permute(0,2,1,3), f32[1,2,5,2], f32[1,2,5,2], is_causal=True, enable_gqa=True
    - f32[1,3,2,2].permute(0,2,1,3), f32[1,1,2,2], f32[1,1,2,2], is_causal=True
    # ...and is contiguous where it does not.
    - f32[2,3,2,2].permute(0,2,1,3), f32[2,2,4,2], f32[2,2,4,3]
    - f32[2,3,2,2].permute(0,2,1,3), f32[2,2,4,2], f32[2,2,4,2], f32[2,3,4]
    - f32[2,3,2,2].permute(0,2,1,3), f32[1,2,4,2], f32[1,2,4,2]
    - f32[1,3,2,2].permute(0,2,1,3), f32[1,2,2,4].permute(0,1,3,2), f32[1,2,4,2]
    - f32[1,3,4,2].permute(0,2,1,3), f32[1,2,3,2], f32[1,1,3,2], enable_gqa=True
    - f32[3,2], f32[4,2], f32[2,4,3], is_causal=True
    # Masked rows, and masked NaNs.
    - f32[1,1,2,2], f32[1,1,2,2], f32[1,1,2,2], bool[2,2]=[0,0,1,0]
    - f64[2,2], f64[2,2], f64[2,2], f32[2,2]=[-inf,-inf,0,-inf]
    - f32[1,1,2,2], f32[1,1,2,2], f32[1,1,2,2], f32[2,2]=[-3e38,-3e38,0,-3e38]
    - f32[1,1,2,2], f32[1,1,2,2]=[1,2,nan,3], f32[1,1,2,2], is_causal=True
    - f32[2,2], f32[2,2]=[1,2,nan,3], f32[2,2], is_causal=True
    - bf16[1,2,3,4], bf16[1,2,3,4], bf16[1,2,3,4] in 1..2, bf16[3,3]
    - f32[1,1,2,2], f32[1,1,0,2], f32[1,1,0,2]
    - f32[2,0], f32[3,0], f32[3,2]
    - f32[2000,2], f32[4,2], f32[4,1] in 1..2, dropout_p=0.3
    - f32[2,2], f32[2,2], f32[2,2], dropout_p=1
  rejects:
    - f32[2,3], f32[2,2], f32[2,2]
    - f32[2,2], f32[3,2], f32[2,2]
    - f32[2,2], f64[2,2], f32[2,2]
    - f32[2], f32[2], f32[2]
    - f32[2,2], f32[2,2], f32[2,2], f32[2,2,2]
    - f32[2,2], f32[2,2], f32[2,2], i64[2,2]
    - f32[2,2], f32[2,2], f32[2,2], bool[2,2], is_causal=True
    - f32[2,2], f32[2,2], f32[2,2], dropout_p=1.5
    - f32[1,4,2,2], f32[1,2,2,2], f32[1,2,2,2]
    - f32[1,3,2,2], f32[1,2,2,2], f32[1,2,2,2], enable_gqa=True

- op: _scaled_dot_product_flash_attention_for_cpu
  random_if: dropout_p
  dtypes: [float]
  expect:
    query: "[batch, _, _, features]"
    key: "[batch, heads, keys, features]"
    value: "[batch, heads, keys, features]"
  require:
    - that: dropout_p == 0.0
      else: This kernel has no dropout. Call `scaled_dot_product_attention`.
  ignore: [dropout_p]
  let:
    attention: Attention::flash([query, key, value], attn_mask, is_causal)
  rule: (attention.output(), attention.log_sum_exp_output()?)
  widen: true
  lower: attention.attend([query, key, value], attn_mask, scale, None)
  samples:
    - f32[2,3,2,4].permute(0,2,1,3), f32[2,2,5,4], f32[2,2,5,4], scale=0.3
    - f32[1,4,3,2], f32[1,2,3,2], f32[1,2,3,2], is_causal=True, attn_mask=f32[1,1,3,3]
    - f64[1,1,2,2], f64[1,1,2,2], f64[1,1,2,2], attn_mask=f64[2,2]=[0,1,-inf,-inf]
    - bf16[1,2,2,4], bf16[1,2,1,4], bf16[1,2,1,4]
  rejects:
    - f32[2,2,2], f32[2,2,2], f32[2,2,2]
    - f32[1,1,2,2], f32[1,1,2,2], f32[1,1,2,3]
    - f32[1,1,2,2], f32[1,1,2,2], f32[1,1,2,2], 0.5
    - f32[1,1,2,2], f32[1,1,2,2], f32[1,1,2,2], attn_mask=bool[2,2]

- op: _scaled_dot_product_flash_attention_for_cpu_backward
  dtypes: [float]
  expect:
    query: "[batch, query_heads, queries, features]"
    key: "[batch, heads, keys, features]"
    value: "[batch, heads, keys, features]"
    logsumexp: "[batch, query_heads, queries]"
  require:
    - that: dropout_p == 0.0
      else: This kernel has no dropout.
    - that: logsumexp.dtype() == query.dtype().widened()
      else: "`logsumexp` must have the dtype in which the scores are computed."
  ignore: [dropout_p]
  let:
    _fit: (require_gradient(grad_out, query), require_gradient(out, query))
    attention: Attention::flash([query, key, value], attn_mask, is_causal)
  strides: dense_strides(out.sizes(), &[0, 2, 1, 3])
  returns: {grad_query: {like: query}, grad_key: {like: key}, grad_value: {like: value}}
  widen: true
  lower: attention.gradients(grad_out, [query, key, value], [out, logsumexp], attn_mask, scale)
  tolerance: 1e-4
  samples:
    - f32[2,2,3,4], f32[2,3,2,4].permute(0,2,1,3), f32[2,2,5,4], f32[2,2,5,4], f32[2,2,3,4], f32[2,2,3] in 2..4, 0, False, scale=0.3
    - f32[1,4,3,2], f32[1,4,3,2], f32[1,2,3,2], f32[1,2,3,2], f32[1,4,3,2], f32[1,4,3] in 2..4, 0, True
    - f64[1,1,2,2], f64[1,1,2,2], f64[1,1,2,2], f64[1,1,2,2], f64[1,1,2,2], f64[1,1,2]=[2,0], 0, False, attn_mask=f64[2,2]=[0,1,-inf,-inf]
