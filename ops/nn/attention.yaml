# Scaled dot-product attention (SDPA).

- op: scaled_dot_product_attention
  dtypes: [float]
  same_dtype: [query, key, value]
  # There are `l` queries and `s` keys. With `enable_gqa`, several of the `h` heads share each key and value.
  expect:
    query: if enable_gqa { [..b, h, l, e] } else { [..b, l, e] }
    key: if enable_gqa { [..b, h_k, s, e] } else { [..b, s, e] }
    attn_mask: "[..b, h?, l, s]"
    value: if enable_gqa { [..b, h_v, s, e_v] } else { [..b, s, e_v] }
  broadcast: [b, attn_mask]
  let:
    attention: Attention::new([query, key, value], attn_mask, dropout_p, is_causal, h)
  require:
    - that: attn_mask.is_none() || !is_causal
      else: Give either `attn_mask` or `is_causal`, not both.
    - that: attn_mask.is_none_or(|mask| [bool, f32, query.dtype()].contains(&mask.dtype()))
      else: The mask must be bool, f32 or of the query's dtype, but is {attn_mask}.
    - that: dropout_p <= 1.0
      else: "`dropout_p` must be at most 1, but is {dropout_p}."
    - require_shared_heads(h, &[h_k, h_v])
    - element_count(&[..b, h?, l, s])
  shape: "[..b, h?, l, e_v]"
  strides: attention.strides(out, query)?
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

- template: flash_attention
  dtypes: [float]
  ignore: [dropout_p]
  expect:
    query: "[n, h, l, e]"
    key: "[n, h_kv, s, e]"
    value: "[n, h_kv, s, e]"
    attn_mask: "[n, h, l, s]"
  broadcast: [attn_mask]
  require:
    - that: dropout_p == 0.0
      else: This kernel has no dropout. Call `scaled_dot_product_attention`.
    - that: attn_mask.is_none_or(|mask| [f32, query.dtype()].contains(&mask.dtype()) && matches!(mask.rank(), 2 | 4))
      else: The mask must be f32 or of the query's dtype, with 2 or 4 dimensions, but is {attn_mask}.
    - require_shared_heads(Some(h), &[Some(h_kv)])
    - element_count(&[n, h, l, s])
  let:
    attention: Attention::flash(h, is_causal)
  widen: true

- op: _scaled_dot_product_flash_attention_for_cpu
  random_if: dropout_p
  use: flash_attention
  same_dtype: [query, key, value]
  returns:
    output: {like: query}
    logsumexp:
      shape: "[n, h, l]"
      dtype: query.dtype().widened()
      strides: dense_strides(out.sizes(), &[0, 2, 1])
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
  use: flash_attention
  same_dtype: [query, key, value, out, grad_out]
  expect: {out: "[n, h, l, e]", grad_out: "[n, h, l, e]", logsumexp: "[n, h, l]"}
  require:
    - that: logsumexp.dtype() == query.dtype().widened()
      else: "`logsumexp` must have the dtype in which the scores are computed."
  strides: dense_strides(out.sizes(), &[0, 2, 1, 3])
  returns:
    grad_query: {shape: "[n, h, l, e]"}
    grad_key: {shape: "[n, h_kv, s, e]"}
    grad_value: {shape: "[n, h_kv, s, e]"}
  lower: attention.gradients(grad_out, [query, key, value], [out, logsumexp], attn_mask, scale)
  tolerance: 1e-4
  samples:
    - f32[2,2,3,4], f32[2,3,2,4].permute(0,2,1,3), f32[2,2,5,4], f32[2,2,5,4], f32[2,2,3,4], f32[2,2,3] in 2..4, 0, False, scale=0.3
    - f32[1,4,3,2], f32[1,4,3,2], f32[1,2,3,2], f32[1,2,3,2], f32[1,4,3,2], f32[1,4,3] in 2..4, 0, True
    - f64[1,1,2,2], f64[1,1,2,2], f64[1,1,2,2], f64[1,1,2,2], f64[1,1,2,2], f64[1,1,2]=[2,0], 0, False, attn_mask=f64[2,2]=[0,1,-inf,-inf]
