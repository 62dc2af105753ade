# The flash and the memory-efficient attention of accelerators, which `varlen_attn` and their exports call.
# None has a CPU kernel. There are `l` queries and `s` keys, in `count` sequences if they are packed.

- template: fused
  dtypes: [float]
  static: [dropout_p]
  require:
    - that: (0.0..1.0).contains(&dropout_p)
      else: "`dropout_p` must be from 0 to just below 1, but is {dropout_p}."
    - require_shared_heads(Some(h), &[Some(h_kv)])
  widen: true
  growth: {memory: A window or a sequence's end is a mask with an element for each query and key.}
  tolerance: 1e-4

- template: flash
  use: fused
  expect: {query: "[b?, l, h, e]", key: "[b_k?, s, h_kv, e]", value: "[b_k?, s, h_kv, e_v]"}
  let:
    band: flash_band(is_causal, window_size_left, window_size_right)
  require:
    - that: if count.is_some() { b.is_none() && b_k.is_some() == is_paged } else { b.is_some() && b_k == b }
      else: A batch or a table of pages has 4 dimensions, and packed sequences have 3.

- op: _flash_attention_forward
  use: flash
  random_if: dropout_p
  ignore: [num_splits, return_debug_mask, alibi_slopes]
  same_dtype: [query, key, value]
  with:
    count: packed_count([cum_seq_q, cum_seq_k], seqused_k, block_table)
    is_paged: block_table.is_some()
  require:
    # The gradient is not told of the slopes, so it would be wrong.
    - that: "!return_debug_mask && alibi_slopes.is_none()"
      else: "`return_debug_mask` and `alibi_slopes` are not supported."
  returns:
    output: {shape: "[b?, l, h, e_v]", strides: "flash_strides(out, query)"}
    logsumexp: {shape: "[b?, h, l]", dtype: query.dtype().widened()}
    rng_state: {shape: "[2]", dtype: u64}
    unused: {shape: "[]", dtype: u64}
    debug_mask: {shape: "[0]"}
  lower: |
    let tokens = packed_tokens([query, key], [cum_seq_q, cum_seq_k], [seqused_k, block_table], [max_q, max_k]);
    let results = fused_attention([query, key, value], tokens, band, [None, scale], dropout_p).flash_results(rng, out.0);
    (results[0], results[1], results[2], zeros(out.3), zeros(out.4))
  reference: |
    (items := lambda x, bounds: x if cum_seq_q is None else x.split(bounds.diff().tolist()),
     held := lambda x: items(x, cum_seq_k) if block_table is None else x[block_table].flatten(1, 2),
     used := lambda x: held(x) if seqused_k is None else [item[:n] for item, n in zip(held(x), seqused_k)],
     heads := lambda x: x.repeat_interleave(query.size(-2) // x.size(1), 1).transpose(0, 1).to(torch.promote_types(x.dtype, torch.float32)),
     reach := lambda window: 9999 if window is None or window < 0 else window,
     seen := lambda l, s: torch.ones(l, s).tril(s - l + (0 if is_causal else reach(window_size_right))).triu(s - l - reach(window_size_left)),
     scores := [heads(q) @ heads(k).mT * (scale or q.size(-1) ** -0.5) + seen(len(q), len(k)).log() for q, k in zip(items(query, cum_seq_q), used(key))],
     join := torch.stack if cum_seq_q is None else torch.cat,
     output := join([(torch.dropout(aten._safe_softmax(x, -1), dropout_p, True) @ heads(v)).transpose(0, 1) for x, v in zip(scores, used(value))]),
     sums := join([x.logsumexp(-1).T for x in scores]).mT.nan_to_num(neginf=torch.inf).contiguous(),
    ) and (torch.empty_like(query).resize_as_(output).copy_(output), sums, torch.zeros(2).to(torch.uint64), torch.zeros(()).to(torch.uint64), query.new_empty(0))
  compare: statistics
  samples:
    - f32[2,2,3,4].permute(0,2,1,3), f32[2,5,2,4], f32[2,5,2,4], None, None, 3, 5, 0, False, False, scale=0.3
    - f32[1,3,4,2], f32[1,3,2,2], f32[1,3,2,3], None, None, 3, 3, 0, True, False
    - f32[1,2,1,2], f32[1,4,1,2], f32[1,4,1,2], None, None, 2, 4, 0, True, False
    - f64[1,4,1,2], f64[1,2,1,2], f64[1,2,1,2], None, None, 4, 2, 0, True, False
    - f32[2,5,1,2], f32[2,6,1,2], f32[2,6,1,2], None, None, 5, 6, 0, False, False, window_size_left=1, window_size_right=2
    - bf16[1,3,2,4], bf16[1,3,2,4], bf16[1,3,2,4] in 1..2, None, None, 3, 3, 0, False, False, window_size_left=-1, window_size_right=-1
    - f32[1,1000,1,2], f32[1,4,1,2], f32[1,4,1,1] in 1..2, None, None, 1000, 4, 0.3, False, False
    # Packed, with an empty sequence, then with a NaN beyond the keys in use, and then in pages.
    - f32[5,4,2], f32[7,2,2], f32[7,2,2], i32[4]=[0,2,2,5], i32[4]=[0,3,3,7], 3, 4, 0, True, False, window_size_left=1
    - f32[3,1,1], f32[5,1,1]=[1,2,nan,-1,nan], f32[5,1,1]=[3,4,nan,5,nan], i32[3]=[0,1,3], i32[3]=[0,3,5], 2, 3, 0, False, False, seqused_k=i32[2]=[2,1]
    - f32[3,2,2], f32[4,2,1,2], f32[4,2,1,2], i32[3]=[0,2,3], None, 2, 4, 0, True, False, seqused_k=i32[2]=[3,2], block_table=i32[2,2]=[3,0,1,-1]
  rejects:
    - f32[1,2,1,2], f32[1,2,1,3], f32[1,2,1,2], None, None, 2, 2, 0, False, False
    - f32[3,1,2], f32[3,1,2], f32[3,1,2], i32[2]=[0,4], i32[2]=[0,3], 4, 3, 0, False, False
    - f32[1,1,2], f32[2,2,1,2], f32[2,2,1,2], i32[2]=[0,1], None, 1, 2, 0, False, False, seqused_k=i32[1]=2, block_table=i32[1,1]=2

- op: _flash_attention_forward_no_dropout_inplace
  random_if: dropout_p
  same_dtype: [query, out]
  require:
    - that: dropout_p == 0.0
      else: This op has no dropout.
    - that: leading(out, 1) == leading(query, 1) && size(out, -1) == size(value, -1)
      else: "`out`, {out}, does not have the sizes of the result."
  decompose: |
    let results = _flash_attention_forward(
        query, key, value, cum_seq_q, cum_seq_k, max_q, max_k, dropout_p, is_causal, return_debug_mask,
        scale, window_size_left, window_size_right, seqused_k, alibi_slopes, block_table, num_splits);
    copy_(out, results.0);
    results.1
  reference: |
    (results := aten._scaled_dot_product_flash_attention_for_cpu(*(x.transpose(1, 2) for x in (query, key, value)), 0, is_causal, scale=scale),
     out.copy_(results[0].transpose(1, 2))) and results[1].contiguous()
  samples: ["f32[2,3,2,4], f32[2,3,2,4], f32[2,3,2,4], f32[2,3,2,4], None, None, 3, 3, 0, True, False, scale=0.3"]
  rejects: ["f32[1,2,1,2], f32[1,3,1,2], f32[1,3,1,2], f32[1,3,1,2], None, None, 3, 3, 0, False, False"]

- op: _flash_attention_backward
  use: flash
  optional: [cum_seq_q, cum_seq_k]
  ignore: [unused, grad_logsumexp]
  same_dtype: [query, key, value, out, grad_out]
  with:
    count: packed_count([cum_seq_q, cum_seq_k], None, None)
    is_paged: "false"
  expect: {out: "[b?, l, h, e_v]", grad_out: "[b?, l, h, e_v]", logsumexp: "[b?, h, l]"}
  require:
    - that: logsumexp.dtype() == query.dtype().widened() && (dropout_p == 0.0 || (rng_state.dtype() == u64 && rng_state.sizes() == [2]))
      else: "`logsumexp` and `rng_state` must be those of the forward call."
    - that: grad_logsumexp.is_none()
      else: The log-sum-exp has no gradient.
  returns: {grad_query: {like: query}, grad_key: {like: key}, grad_value: {like: value}}
  lower: |
    let tokens = packed_tokens([query, key], [cum_seq_q, cum_seq_k], [None, None], [max_q, max_k]);
    fused_attention([query, key, value], tokens, band, [None, scale], dropout_p)
        .flash_gradients([grad_out, out], logsumexp, (dropout_p > 0.0).then_some(rng_state))
  # The CPU's kernel, with all the sequences as one. It has no dropout.
  reference: |
    (lengths := [(query.size(1), key.size(1))] if cum_seq_q is None else zip(cum_seq_q.diff().tolist(), cum_seq_k.diff().tolist()),
     reach := lambda window: 99 if window is None or window < 0 else window,
     seen := lambda l, s: query.new_ones(l, s).tril(s - l + (0 if is_causal else reach(window_size_right))).triu(s - l - reach(window_size_left)),
     heads := lambda x: (x if x.dim() == 4 else x[None]).transpose(1, 2).contiguous(),
     found := aten._scaled_dot_product_flash_attention_for_cpu_backward(
       *map(heads, (grad_out, query, key, value, out)), logsumexp.view(-1, *logsumexp.shape[-2:]), 0, False,
       attn_mask=torch.block_diag(*(seen(l, s) for l, s in lengths)).log(), scale=scale),
    ) and tuple(torch.empty_like(x).copy_(grad.transpose(1, 2).reshape(x.shape)) for x, grad in zip((query, key, value), found))
  samples:
    - f32[2,3,2,4], f32[2,2,3,4].permute(0,2,1,3), f32[2,5,2,4], f32[2,5,2,4], f32[2,3,2,4], f32[2,2,3] in 2..4, None, None, 3, 5, 0, False, u64[2], u64[], scale=0.3
    - f32[1,3,4,2], f32[1,3,4,2], f32[1,3,2,2], f32[1,3,2,2], f32[1,3,4,2], f32[1,4,3] in 2..4, None, None, 3, 3, 0, True, u64[2], u64[]
    - f64[1,3,1,2], f64[1,3,1,2], f64[1,2,1,2], f64[1,2,1,2], f64[1,3,1,2], f64[1,1,3]=[inf,2,3], None, None, 3, 2, 0, True, u64[2], u64[]
    - f32[5,4,2], f32[5,4,2], f32[7,2,2], f32[7,2,2], f32[5,4,2], f32[4,5] in 2..4, i32[3]=[0,2,5], i32[3]=[0,3,7], 3, 4, 0, False, u64[2], f32[0], window_size_left=1, window_size_right=1

- op: _scaled_dot_product_flash_attention
  random_if: dropout_p
  expect: {query: "[_, _, l, _]", key: "[_, _, s, _]"}
  decompose: |
    let (query, key, value) = (transpose::int(query, 1, 2), transpose::int(key, 1, 2), transpose::int(value, 1, 2));
    let (output, sums, state, unused, debug_mask) =
        _flash_attention_forward(query, key, value, None, None, l, s, dropout_p, is_causal, return_debug_mask, scale);
    (transpose::int(output, 1, 2), sums, None::<&Tensor>, None::<&Tensor>, l, s, state, unused, debug_mask)
  reference: |
    (l := query.size(2), s := key.size(2),
     results := aten._scaled_dot_product_flash_attention_for_cpu(
       query, key, value, attn_mask=torch.ones(l, s).tril(s - l).log() if is_causal else None, scale=scale),
    ) and (results[0], results[1].contiguous(), None, None, l, s, torch.zeros(2).to(torch.uint64), torch.zeros(()).to(torch.uint64), query.new_empty(0))
  samples: ["f32[2,3,2,4].permute(0,2,1,3), f32[2,2,5,4], f32[2,2,5,4], is_causal=True", "f32[1,4,3,2], f32[1,2,3,2], f32[1,2,3,2], scale=0.3"]
  rejects: ["f32[2,3,2], f32[2,3,2], f32[2,3,2]"]

- op: _scaled_dot_product_flash_attention_backward
  optional: [cum_seq_q, cum_seq_k]
  decompose: |
    let (grad_query, grad_key, grad_value) = _flash_attention_backward(
        transpose::int(grad_out, 1, 2), transpose::int(query, 1, 2), transpose::int(key, 1, 2), transpose::int(value, 1, 2),
        transpose::int(out, 1, 2), logsumexp, cum_seq_q, cum_seq_k, max_q, max_k, dropout_p, is_causal, philox_seed, philox_offset, scale);
    (transpose::int(grad_query, 1, 2), transpose::int(grad_key, 1, 2), transpose::int(grad_value, 1, 2))
  reference: |
    tuple(x.contiguous() for x in aten._scaled_dot_product_flash_attention_for_cpu_backward(
      grad_out, query, key, value, out, logsumexp, 0, False,
      attn_mask=torch.ones(max_q, max_k).tril(max_k - max_q).log() if is_causal else None, scale=scale))
  tolerance: 1e-4
  samples: ["f32[2,2,3,4], f32[2,2,3,4], f32[2,2,5,4], f32[2,2,5,4], f32[2,2,3,4], f32[2,2,3] in 2..4, None, None, 3, 5, 0, True, u64[2], u64[], scale=0.3"]

# The custom ops of `torch.nn.attention.varlen`. Their `backend` chooses between kernels that agree.
- template: varlen
  require:
    - that: window_size.is_none_or(|window| window.len() == 2)
      else: "`window_size` must have a left and a right size."
  let:
    left: window_size.and_then(|window| window.first().copied())
    right: window_size.and_then(|window| window.last().copied())
  tolerance: 1e-4

- op: torch_attn::_varlen_attn
  schema: >-
    _varlen_attn(Tensor query, Tensor key, Tensor value, Tensor cu_seq_q, Tensor? cu_seq_k, SymInt max_q, SymInt max_k,
    bool is_causal=False, float? scale=None, SymInt[]? window_size=None, bool enable_gqa=False, Tensor? seqused_k=None,
    Tensor? block_table=None, SymInt? num_splits=None, SymInt backend=1, bool return_lse=False) -> (Tensor, Tensor, Tensor)
  use: varlen
  ignore: [enable_gqa, num_splits, backend, return_lse]
  decompose: |
    let (output, sums, state, _, _) = _flash_attention_forward(
        query, key, value, cu_seq_q, cu_seq_k, max_q, max_k, 0.0, is_causal, false, scale, left, right, seqused_k, None, block_table);
    (output, sums, state)
  # These references take one sequence.
  reference: |
    (mask := torch.ones(max_q, max_k).tril(max_k - max_q + window_size[1]).triu(max_k - max_q - window_size[0]).log(),
     results := aten._scaled_dot_product_flash_attention_for_cpu(*(x.transpose(0, 1)[None] for x in (query, key, value)), attn_mask=mask, scale=scale),
    ) and (results[0][0].transpose(0, 1), results[1][0].contiguous(), torch.zeros(2).to(torch.uint64))
  samples: ["f32[4,2,2], f32[5,2,2], f32[5,2,2], i32[2]=[0,4], i32[2]=[0,5], 4, 5, False, 0.3, [2,1]"]

- op: torch_attn::_varlen_attn_out
  schema: >-
    _varlen_attn_out(Tensor(a0!) out, Tensor query, Tensor key, Tensor value, Tensor cu_seq_q, Tensor? cu_seq_k, SymInt max_q,
    SymInt max_k, bool is_causal=False, float? scale=None, SymInt[]? window_size=None, bool enable_gqa=False,
    Tensor? seqused_k=None, Tensor? block_table=None, SymInt? num_splits=None, SymInt backend=1) -> Tensor
  use: varlen
  ignore: [enable_gqa, num_splits, backend]
  decompose: |
    _flash_attention_forward_no_dropout_inplace(
        out, query, key, value, cu_seq_q, cu_seq_k, max_q, max_k, 0.0, is_causal, false, scale, left, right, seqused_k, None, block_table)
  reference: |
    (results := aten._scaled_dot_product_flash_attention_for_cpu(*(x.transpose(0, 1)[None] for x in (query, key, value)), 0, is_causal, scale=scale),
     out.copy_(results[0][0].transpose(0, 1))) and results[1][0].contiguous()
  samples: ["f32[4,2,2], f32[4,2,2], f32[4,2,2], f32[4,2,2], i32[2]=[0,4], i32[2]=[0,4], 4, 4, True, 0.3"]

- op: torch_attn::_varlen_attn_backward
  schema: >-
    _varlen_attn_backward(Tensor grad_out, Tensor query, Tensor key, Tensor value, Tensor out, Tensor lse, Tensor cu_seq_q,
    Tensor cu_seq_k, SymInt max_q, SymInt max_k, bool is_causal, Tensor rng_state, float? scale=None, SymInt[]? window_size=None,
    SymInt backend=1, Tensor? grad_lse=None) -> (Tensor, Tensor, Tensor)
  use: varlen
  ignore: [backend]
  decompose: |
    _flash_attention_backward(
        grad_out, query, key, value, out, lse, cu_seq_q, cu_seq_k, max_q, max_k, 0.0, is_causal, rng_state, rng_state, scale, left, right, grad_lse)
  reference: |
    tuple(x[0].transpose(0, 1) for x in aten._scaled_dot_product_flash_attention_for_cpu_backward(
      *(x.transpose(0, 1)[None] for x in (grad_out, query, key, value, out)), lse[None], 0, is_causal, scale=scale))
  samples: ["f32[4,2,2], f32[4,2,2], f32[4,2,2], f32[4,2,2], f32[4,2,2], f32[2,4] in 2..4, i32[2]=[0,4], i32[2]=[0,4], 4, 4, True, u64[2], 0.3"]

- template: efficient
  use: fused
  with:
    band: efficient_band(custom_mask_type, window_size)
  expect: {query: "[b, l, h, e]", key: "[b, s, h_kv, e]", value: "[b, s, h_kv, e_v]", bias: "[b, h, l, s]"}
  let:
    # PyTorch pads each row of the log-sum-exp.
    width: ((if count.is_some() { max_seqlen_q } else { l }) + 31) / 32 * 32
  require:
    - that: count.is_none() || (b == 1 && bias.is_none() && max_seqlen_q >= 0)
      else: Packed sequences are a batch of one, with a maximum length and no bias.

# It is `_efficient_attention_forward` without the two numbers that this returns.
- op: opwright::efficient_attention
  schema: >-
    efficient_attention(Tensor query, Tensor key, Tensor value, Tensor? bias, Tensor? cu_seqlens_q, Tensor? cu_seqlens_k,
    int max_seqlen_q, int max_seqlen_k, float dropout_p, int custom_mask_type, bool compute_log_sumexp=True, float? scale=None,
    Tensor? seqlen_k=None, int? window_size=None) -> (Tensor output, Tensor logsumexp, Tensor philox_seed, Tensor philox_offset)
  use: efficient
  random_if: dropout_p
  same_dtype: [query, key, value, bias]
  with:
    count: packed_count([cu_seqlens_q, cu_seqlens_k], seqlen_k, None)
  let:
    kept: if compute_log_sumexp { width } else { 0 }
  returns:
    output: {shape: "[b, l, h, e_v]"}
    logsumexp: {shape: "[count.unwrap_or(b), h, kept]", dtype: query.dtype().widened()}
    philox_seed: {shape: "[]", dtype: i64}
    philox_offset: {shape: "[]", dtype: i64}
  lower: |
    let tokens = packed_tokens([query, key], [cu_seqlens_q, cu_seqlens_k], [seqlen_k, None], [max_seqlen_q, max_seqlen_k]);
    fused_attention([query, key, value], tokens, band, [bias, scale], dropout_p).efficient_results(rng, out.0, kept)
  reference: |
    (items := lambda x, bounds: x if bounds is None else x[0].split(bounds.diff().tolist()),
     used := lambda x: [item[:None if seqlen_k is None else seqlen_k[at]] for at, item in enumerate(items(x, cu_seqlens_k))],
     heads := lambda x: x.repeat_interleave(query.size(2) // x.size(1), 1).transpose(0, 1),
     band := lambda l, s, diagonal: torch.ones(l, s).tril(diagonal).triu(diagonal + 1 - (window_size or 99)).log(),
     mask := lambda l, s: band(l, s, s - l if custom_mask_type == 2 else 0) if custom_mask_type else 0,
     scores := [heads(q) @ heads(k).mT * (scale or q.size(-1) ** -0.5) + mask(len(q), len(k)) + (0 if bias is None else bias[at])
       for at, (q, k) in enumerate(zip(items(query, cu_seqlens_q), used(key)))],
     output := torch.cat([(torch.dropout(aten._safe_softmax(x, -1), dropout_p, True) @ heads(v)).transpose(0, 1) for x, v in zip(scores, used(value))]),
     sums := [torch.constant_pad_nd(x.logsumexp(-1).nan_to_num(neginf=0), [0, 32 * compute_log_sumexp - x.size(1)], torch.inf) for x in scores],
    ) and (output.view(*query.shape[:3], -1), torch.stack(sums), torch.tensor(0), torch.tensor(0))
  compare: statistics
  samples:
    - f32[2,2,3,4].permute(0,2,1,3), f32[2,5,2,4], f32[2,5,2,3], f32[2,1,3,5].expand(2,2,3,5), None, None, 3, 5, 0, 0, scale=0.3
    - f32[1,3,4,2], f32[1,4,2,2], f32[1,4,2,2], f32[1,4,3,4], None, None, 3, 4, 0, 1, False
    - f64[1,4,1,2], f64[1,3,1,2], f64[1,3,1,2], f64[1,1,4,3], None, None, 4, 3, 0, 2, window_size=2
    - f32[1,5,2,2], f32[1,7,2,2], f32[1,7,2,2], None, i32[3]=[0,2,5], i32[3]=[0,3,7], 3, 4, 0, 2, seqlen_k=i32[2]=[3,2]
    - f32[1,5,1,2], f32[1,7,1,2], f32[1,7,1,2], None, i32[3]=[0,2,5], i32[3]=[0,3,7], 3, 4, 0, 1
    - f32[1,1000,1,2], f32[1,4,1,2], f32[1,4,1,1] in 1..2, None, None, None, 1000, 4, 0.3, 0, False
  rejects: ["f32[1,2,1,2], f32[1,2,1,3], f32[1,2,1,2], None, None, None, 2, 2, 0, 0"]

- op: _efficient_attention_forward
  random_if: dropout_p
  expect: {query: "[_, l, _, _]", key: "[_, s, _, _]"}
  let:
    longest_query: max_seqlen_q.filter(|_| cu_seqlens_q.is_some()).unwrap_or(l)
    longest_key: max_seqlen_k.unwrap_or(s)
  decompose: |
    let (output, sums, seed, offset) = opwright::efficient_attention(
        query, key, value, bias, cu_seqlens_q, cu_seqlens_k, longest_query, longest_key, dropout_p,
        custom_mask_type, compute_log_sumexp, scale, seqlen_k, window_size);
    (output, sums, seed, offset, longest_query, longest_key)
  reference: |
    (results := aten._scaled_dot_product_flash_attention_for_cpu(
       *(x.transpose(1, 2) for x in (query, key, value)), 0, custom_mask_type == 1, attn_mask=bias, scale=scale),
     sums := torch.constant_pad_nd(results[1], [0, 32 * compute_log_sumexp - query.size(1)], torch.inf),
    ) and (results[0].transpose(1, 2).contiguous(), sums.contiguous(), torch.tensor(0), torch.tensor(0), query.size(1), key.size(1))
  samples: ["f32[2,3,2,4], f32[2,5,2,4], f32[2,5,2,4], f32[2,2,3,5], None, None, None, None, 0, 1, True, scale=0.3"]

- op: _efficient_attention_backward
  use: efficient
  ignore: [num_splits_key, shared_storage_dqdkdv]
  same_dtype: [query, key, value, bias, out, grad_out_]
  with:
    count: packed_count([cu_seqlens_q, cu_seqlens_k], None, None)
  expect: {out: "[b, l, h, e_v]", grad_out_: "[b, l, h, e_v]"}
  require:
    - that: logsumexp.dtype() == query.dtype().widened() && logsumexp.sizes() == [count.unwrap_or(b), h, width]
      else: "`logsumexp` must be that of a forward call with `compute_log_sumexp=True`."
    - that: dropout_p == 0.0 || [philox_seed, philox_offset].iter().all(|x| x.dtype() == i64 && x.rank() == 0)
      else: The seed and the offset must be those of the forward call.
  returns:
    grad_query: {like: query}
    grad_key: {like: key}
    grad_value: {like: value}
    grad_bias: {shape: "[b, h, l, s]", when: bias_requires_grad && bias.is_some()}
  lower: |
    let tokens = packed_tokens([query, key], [cu_seqlens_q, cu_seqlens_k], [None, None], [max_seqlen_q, max_seqlen_k]);
    let state = (dropout_p > 0.0).then_some([philox_seed, philox_offset]);
    fused_attention([query, key, value], tokens, band, [bias, scale], dropout_p)
        .efficient_gradients([grad_out_, out], logsumexp, state, bias_requires_grad)
  # The saved results are given, so this differentiates a sum that has the same gradients. It has no dropout.
  reference: |
    (lengths := [(query.size(1), key.size(1))] if cu_seqlens_q is None else [*zip(cu_seqlens_q.diff().tolist(), cu_seqlens_k.diff().tolist())],
     band := lambda l, s, diagonal: torch.ones(l, s).tril(diagonal if custom_mask_type else 99).triu(diagonal + 1 - (window_size or 99)),
     mask := torch.block_diag(*(band(l, s, s - l if custom_mask_type == 2 else 0) for l, s in lengths)).log(),
     sums := logsumexp[..., :query.size(1)] if cu_seqlens_q is None else torch.cat([x[:, :l] for x, (l, _) in zip(logsumexp, lengths)], 1),
     dots := lambda a, b: torch.einsum("blhe,bshe->bhls", a, b),
     loss := lambda q, k, v, added: ((dots(q, k) * (scale or q.size(-1) ** -0.5) + mask + added - sums[..., None]).exp()
       * (dots(grad_out_, v) - (grad_out_ * out).sum(-1, True).transpose(1, 2))).sum(),
     found := torch.func.grad(loss, (0, 1, 2, 3))(query, key, value, torch.zeros(()) if bias is None else bias),
    ) and (*(torch.empty_like(x).copy_(grad) for x, grad in zip((query, key, value), found)), found[3].contiguous() if bias_requires_grad else None)
  samples:
    - f32[2,3,2,3], f32[2,2,3,4].permute(0,2,1,3), f32[2,5,2,4], f32[2,5,2,3], f32[2,2,3,5], f32[2,3,2,3], None, None, 3, 5, f32[2,2,32] in 2..4, 0, i64[], i64[], 0, True, scale=0.3
    - f64[1,3,1,2], f64[1,3,1,2], f64[1,4,1,2], f64[1,4,1,2], f64[1,1,3,4], f64[1,3,1,2], None, None, 3, 4, f64[1,1,32] in 2..4, 0, i64[], i64[], 2, True, window_size=2
    - f32[1,5,2,2], f32[1,5,2,2], f32[1,7,2,2], f32[1,7,2,2], None, f32[1,5,2,2], i32[3]=[0,2,5], i32[3]=[0,3,7], 3, 4, f32[2,2,32] in 2..4, 0, i64[], i64[], 1, False

- op: _scaled_dot_product_efficient_attention
  random_if: dropout_p
  decompose: |
    let (query, key, value) = (transpose::int(query, 1, 2), transpose::int(key, 1, 2), transpose::int(value, 1, 2));
    let (output, sums, seed, offset, _, _) = _efficient_attention_forward(
        query, key, value, attn_bias, None, None, None, None, dropout_p, is_causal as i64, compute_log_sumexp, scale);
    (transpose::int(output, 1, 2), sums, seed, offset)
  reference: |
    (results := aten._scaled_dot_product_flash_attention_for_cpu(query, key, value, 0, is_causal, attn_mask=attn_bias, scale=scale),
     sums := torch.constant_pad_nd(results[1], [0, 32 * compute_log_sumexp - query.size(2)], torch.inf),
    ) and (results[0].transpose(1, 2).contiguous().transpose(1, 2), sums.contiguous(), torch.tensor(0), torch.tensor(0))
  samples:
    - f32[2,2,3,4], f32[2,2,5,4], f32[2,2,5,4], f32[2,2,3,5], True, scale=0.3
    - f32[1,2,3,2], f32[1,2,4,2], f32[1,2,4,2], None, False, is_causal=True

- op: _scaled_dot_product_efficient_attention_backward
  optional: [attn_bias]
  random_if: dropout_p
  expect: {query: "[_, _, l, _]", key: "[_, _, s, _]"}
  decompose: |
    let mut swapped = [grad_out_, query, key, value, out];
    for x in &mut swapped {
        *x = contiguous(transpose::int(*x, 1, 2));
    }
    let (grad_query, grad_key, grad_value, grad_bias) = _efficient_attention_backward(
        swapped[0], swapped[1], swapped[2], swapped[3], attn_bias, swapped[4], None, None, l, s, logsumexp,
        dropout_p, philox_seed, philox_offset, is_causal as i64, grad_input_mask.get(3) == Some(&true), scale);
    (transpose::int(grad_query, 1, 2), transpose::int(grad_key, 1, 2), transpose::int(grad_value, 1, 2), grad_bias)
  reference: |
    (*aten._scaled_dot_product_flash_attention_for_cpu_backward(
      grad_out_, query, key, value, out, logsumexp[..., :query.size(2)].contiguous(), 0, is_causal, attn_mask=attn_bias, scale=scale), None)
  tolerance: 1e-4
  samples:
    - f32[2,2,3,4], f32[2,2,3,4], f32[2,2,5,4], f32[2,2,5,4], f32[2,2,3,5], f32[2,2,3,4], f32[2,2,32] in 2..4, i64[], i64[], 0, [True,True,True,False], scale=0.3
    - f32[1,2,3,2], f32[1,2,3,2], f32[1,2,4,2], f32[1,2,4,2], None, f32[1,2,3,2], f32[1,2,32] in 2..4, i64[], i64[], 0, [True,True,True,False], True
