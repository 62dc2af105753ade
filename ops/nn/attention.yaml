# Scaled dot-product attention (SDPA).

- template: attention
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
    attention: Attention::new([query, key, value], attn_mask, dropout_p, is_causal, b, h)
  require:
    - that: attn_mask.is_none() || !is_causal
      else: Give either `attn_mask` or `is_causal`, not both.
    - that: attn_mask.is_none_or(|mask| [bool, f32, query.dtype()].contains(&mask.dtype()))
      else: The mask must be bool, f32 or of the query's dtype, but is {attn_mask}.
    - that: dropout_p <= 1.0
      else: "`dropout_p` must be at most 1, but is {dropout_p}."
    - require_shared_heads(h, &[h_k, h_v])
    - element_count(&[..b, h?, l, s])
  widen: true
  # The flash kernel's entries have the same lowering and no such operand, so they test that the scores stay small.
  growth: {memory: An operand that broadcasts along the batch is repeated for each item.}

- op: scaled_dot_product_attention
  use: attention
  backward:
    op: opwright::attention_backward
    forward: opwright::attention
    # PyTorch's flash kernel takes none of these, so its expansion would hold all the scores.
    on_cpu_if: >-
      dropout_p > 0 or query.dim() not in (3, 4) or key.shape != value.shape or query.shape[:-3] != key.shape[:-3]
      or any(x.stride(-1) != 1 for x in (query, key, value))
      or attn_mask is not None and (attn_mask.requires_grad or attn_mask.dim() not in (2, query.dim()))
  shape: "[..b, h?, l, e_v]"
  strides: attention.strides(out, query)?
  lower: attention.attend([query, key, value], attn_mask, scale, Some(attention.dropout_state(rng, [query, key])))[0]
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

- op: _fused_sdp_choice
  ignore: [scale]
  read: Attention::new([query, key, value], attn_mask.map(|mask| mask.meta()), dropout_p, is_causal, &[], enable_gqa.then_some(1)).sdp_backend()
  samples:
    - f32[1,2,3,4], f32[1,2,3,4], f32[1,2,3,4], f32[3,3]
    - f32[1,2,3,4], f32[1,2,3,4], f32[1,2,3,4], dropout_p=0.1
    - f32[1,2,3,4], f32[1,2,3,4], f32[1,2,3,2]
    - f32[1,4,3,2], f32[1,2,3,2], f32[1,2,3,2], is_causal=True, enable_gqa=True

# A query's weights are `exp(score - peak) / total`. Their sum as one logarithm would lose the total
# beside a mask such as -1e9. `state` is Philox's, from which the gradient draws the dropout again.
- op: opwright::attention
  schema: >-
    attention(Tensor query, Tensor key, Tensor value, Tensor? attn_mask=None, float dropout_p=0., bool is_causal=False,
    float? scale=None, bool enable_gqa=False) -> (Tensor output, Tensor peak, Tensor total, Tensor state)
  use: attention
  random_if: dropout_p
  returns:
    output: {shape: "[..b, h?, l, e_v]"}
    peak: {shape: "[..b, h?, l]", dtype: query.dtype().widened()}
    total: {shape: "[..b, h?, l]", dtype: query.dtype().widened()}
    state: {shape: "[3]", dtype: i64}
  lower: |
    let state = attention.dropout_state(rng, [query, key]);
    let results = attention.attend([query, key, value], attn_mask, scale, Some(state));
    (results[0], results[1], results[2], state)
  expansion: |
    (wide := torch.promote_types(query.dtype, torch.float32),
     shared := lambda x: (x.repeat_interleave(query.size(-3) // x.size(-3), -3) if enable_gqa else x).to(wide),
     scores := query.to(wide) @ shared(key).mT * (query.size(-1) ** -0.5 if scale is None else scale),
     mask := torch.ones_like(scores, dtype=torch.bool).tril() if is_causal else attn_mask,
     scores := scores if mask is None else scores + (mask.to(wide).log() if mask.dtype == torch.bool else mask),
     output := torch.dropout(aten._safe_softmax(scores, -1), dropout_p, True) @ shared(value),
     scores := scores.expand(*output.shape[:-1], -1).contiguous(),
     peak := scores.amax(-1).nan_to_num(torch.nan, torch.inf, 0),
    ) and (output.to(query.dtype), peak, (scores - peak[..., None]).exp().sum(-1), peak.new_zeros(3, dtype=torch.int64))
  tolerance: 1e-5
  samples:
    - f32[2,3,2,4].permute(0,2,1,3), f32[2,2,5,4], f32[2,2,5,3], bool[2,1,1,5], scale=0.3
    - f32[1,6,3,2], f32[1,2,4,2], f32[1,3,4,2], is_causal=True, enable_gqa=True
    - f32[3,2], f32[4,2], f32[2,4,3], f32[4]
    - f64[3,2], f64[2,2], f64[2,2], f32[3,2]=[-inf,-inf,0,-inf,-1e30,-1e30]
    - bf16[2,3,4], bf16[1,3,4], bf16[1,3,4] in 1..2
    - f32[2,2], f32[2,2], f32[2,2], dropout_p=1
    - f32[1000,2], f32[4,2], f32[4,1] in 1..2, dropout_p=0.3

- op: opwright::attention_backward
  schema: >-
    attention_backward(Tensor grad_output, Tensor query, Tensor key, Tensor value, Tensor? attn_mask, float dropout_p,
    bool is_causal, float? scale, bool enable_gqa, Tensor output, Tensor peak, Tensor total, Tensor state,
    bool[4] output_mask) -> (Tensor grad_query, Tensor grad_key, Tensor grad_value, Tensor grad_mask)
  use: attention
  same_dtype: [query, key, value, output, grad_output]
  require:
    - that: grad_output.sizes() == [..b, h?, l, e_v] && output.sizes() == grad_output.sizes()
      else: The output and its gradient must have the sizes that the forward call gives.
    - that: '[peak, total].iter().all(|x| x.sizes() == [..b, h?, l] && x.dtype() == query.dtype().widened())'
      else: "`peak` and `total` must be those of the forward call."
    - that: state.dtype() == i64 && state.sizes() == [3]
      else: "`state` must be i64[3], but is {state}."
    - that: output_mask.len() == 4 && (!output_mask[3] || attn_mask.is_some_and(|mask| mask.dtype().is_float()))
      else: "`output_mask` must have four flags, and only a mask of floats has a gradient."
  returns:
    grad_query: {shape: query.sizes(), when: "output_mask[0]"}
    grad_key: {shape: key.sizes(), when: "output_mask[1]"}
    grad_value: {shape: value.sizes(), when: "output_mask[2]"}
    grad_mask: {shape: attn_mask.unwrap_or(query).sizes(), dtype: attn_mask.unwrap_or(query).dtype(), when: "output_mask[3]"}
  lower: attention.operand_gradients(grad_output, [query, key, value], [output, peak, total], (attn_mask, output_mask[3]), scale, Some(state))
  # The saved results are given, so this differentiates a sum that has the same gradients. It has no dropout.
  reference: |
    (shared := lambda x: x.repeat_interleave(query.size(-3) // x.size(-3), -3) if enable_gqa else x,
     seen := torch.ones(query.size(-2), key.size(-2)).tril() if is_causal else attn_mask,
     bias := torch.zeros(()) if seen is None else seen.log() if is_causal or seen.dtype == torch.bool else seen,
     weights := lambda q, k, bias:
       (q @ shared(k).mT * (scale or q.size(-1) ** -0.5) + bias - peak[..., None]).exp() / total.where(total != 0, 1)[..., None],
     loss := lambda q, k, v, bias:
       (weights(q, k, bias) * (grad_output @ shared(v).mT - (grad_output * output).sum(-1, True))).sum(),
    ) and tuple(x.contiguous() if wanted else None for x, wanted in zip(torch.func.grad(loss, (0, 1, 2, 3))(query, key, value, bias), output_mask))
  tolerance: 1e-4
  samples:
    - f32[2,2,3,3], f32[2,3,2,4].permute(0,2,1,3), f32[2,2,5,4], f32[2,2,5,3], bool[2,1,1,5], 0, False, 0.3, False, f32[2,2,3,3], f32[2,2,3] in 2..4, f32[2,2,3] in 1..3, i64[3], [True,True,True,False]
    - f32[6,3,2], f32[6,3,2], f32[2,4,2], f32[3,4,2], None, 0, True, None, True, f32[6,3,2], f32[6,3] in 2..4, f32[6,3] in 1..3, i64[3], [True,True,True,False]
    - f32[2,3,3], f32[3,2], f32[4,2], f32[2,4,3], f32[4], 0, False, None, False, f32[2,3,3], f32[2,3] in 2..4, f32[2,3] in 1..3, i64[3], [True,False,True,True]
    - f64[2,2], f64[2,2], f64[2,2], f64[2,2], f32[2,2]=[0,1,-inf,-inf], 0, False, None, False, f64[2,2], f64[2]=[2,0], f64[2]=[1.5,0], i64[3], [True,True,True,True]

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
    attention: Attention::flash([n, h], is_causal)
  widen: true
  growth: {work: Each query meets each key.}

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
  lower: attention.attend_as_flash([query, key, value], attn_mask, scale)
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
  lower: attention.gradients_as_flash(grad_out, [query, key, value], [out, logsumexp], attn_mask, scale)
  tolerance: 1e-4
  samples:
    - f32[2,2,3,4], f32[2,3,2,4].permute(0,2,1,3), f32[2,2,5,4], f32[2,2,5,4], f32[2,2,3,4], f32[2,2,3] in 2..4, 0, False, scale=0.3
    - f32[1,4,3,2], f32[1,4,3,2], f32[1,2,3,2], f32[1,2,3,2], f32[1,4,3,2], f32[1,4,3] in 2..4, 0, True
    - f64[1,1,2,2], f64[1,1,2,2], f64[1,1,2,2], f64[1,1,2,2], f64[1,1,2,2], f64[1,1,2]=[2,0], 0, False, attn_mask=f64[2,2]=[0,1,-inf,-inf]
