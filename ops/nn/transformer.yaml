# The fused layers that `nn.MultiheadAttention` and `nn.TransformerEncoderLayer` call in inference.
# A mask is true where attention is barred. Its type is 0 for one over the positions, 1 for one over
# each sequence's keys, and 2 for a whole one.

- op: _native_multi_head_attention
  dtypes: [float]
  expect:
    query: "[batch, length, embed_dim]"
    key: "[batch, length, embed_dim]"
    value: "[batch, length, embed_dim]"
    qkv_weight: "[3 * embed_dim, embed_dim]"
    proj_weight: "[embed_dim, embed_dim]"
  returns:
    output: {shape: "[batch, length, embed_dim]"}
    weights:
      shape: if average_attn_weights { [batch, length, length] } else { [batch, num_head, length, length] }
      when: need_weights
  decompose: |
    let mut heads = [query, key, value];
    for (x, part) in heads.iter_mut().zip(0..) {
        let projected = linear(*x, narrow(qkv_weight, 0, embed_dim * part, embed_dim), narrow(qkv_bias, 0, embed_dim * part, embed_dim));
        *x = transpose::int(view(projected, [batch, length, num_head, embed_dim / num_head]), 1, 2);
    }
    let mut barred = None;
    if let Some(mask) = mask {
        barred = Some(to::dtype(if mask_type == Some(1) { view(mask, [batch, 1, 1, length]) } else { mask }, bool));
    }
    let mut weights = None;
    let attended = if need_weights {
        let mut scores = matmul(div::Scalar(heads[0], (size(heads[0], 3) as f64).sqrt()), mT(heads[1]));
        if let Some(barred) = barred {
            scores = masked_fill::Scalar(scores, barred, f64::NEG_INFINITY);
        }
        let each = softmax::int(scores, -1);
        weights = Some(if average_attn_weights { mean::dim(each, [1]) } else { each });
        matmul(each, heads[2])
    } else {
        opwright::barred_attention(heads[0], heads[1], heads[2], barred)
    };
    (linear(flatten::using_ints(transpose::int(attended, 1, 2), 2), proj_weight, proj_bias), weights)
  without: [_native_multi_head_attention.out]
  tolerance: 1e-5
  samples:
    - f32[2,3,4], f32[2,3,4], f32[2,3,4], 4, 2, f32[12,4], f32[12], f32[4,4], f32[4]
    - f64[2,3,2], f64[2,3,2], f64[2,3,2], 2, 2, f64[6,2], f64[6], f64[2,2], f64[2], bool[2,3]=[0,0,1,0,1,0], True, False, 1
    - f64[1,2,2], f64[1,2,2], f64[1,2,2], 2, 1, f64[6,2], f64[6], f64[2,2], f64[2], f64[2,2]=[0,-inf,0,0], False, True, 0

# Their attention. Unlike in SDPA, a barred score is replaced, and a query that attends to nothing gives NaN.
- op: opwright::barred_attention
  schema: barred_attention(Tensor query, Tensor key, Tensor value, Tensor? barred) -> Tensor
  dtypes: [float]
  same_dtype: [query, key, value]
  expect: {query: "[n, h, l, e]", key: "[n, h, s, e]", value: "[n, h, s, e]", barred: "[n, h, l, s]"}
  broadcast: [barred]
  require:
    - {that: barred.is_none_or(|mask| mask.dtype().is_bool()), else: The mask must be bool.}
    - element_count(&[n, h, l, s])
  shape: "[n, h, l, e]"
  widen: true
  growth: {work: Each query meets each key.}
  lower: attend_unless_barred([query, key, value], barred)
  reference: >-
    (query @ key.mT / query.size(-1) ** 0.5).masked_fill(torch.tensor(False) if barred is None else barred, -torch.inf).softmax(-1) @ value
  samples:
    - f32[2,3,2,4].permute(0,2,1,3), f32[2,2,5,4], f32[2,2,5,4], None
    - f32[1,1,3,2], f32[1,1,2,2]=[1,2,nan,3], f32[1,1,2,2], bool[3,2]=[0,1,0,0,1,1]
    - f64[2,1,2,2], f64[2,1,3,2], f64[2,1,3,2], bool[2,1,1,3]=[0,0,1,0,1,1]

- op: _transformer_encoder_layer_fwd
  decompose: |
    let x = if norm_first { layer_norm(src, [embed_dim], norm_weight_1, norm_bias_1, eps) } else { src };
    let attended = _native_multi_head_attention(x, x, x, embed_dim, num_heads, qkv_weight, qkv_bias, proj_weight, proj_bias, mask, false, true, mask_type).0;
    let sum = add::Tensor(src, attended);
    let x = if norm_first { layer_norm(sum, [embed_dim], norm_weight_2, norm_bias_2, eps) } else { layer_norm(sum, [embed_dim], norm_weight_1, norm_bias_1, eps) };
    let hidden = linear(x, ffn_weight_1, ffn_bias_1);
    let fed = linear(if use_gelu { gelu(hidden) } else { relu(hidden) }, ffn_weight_2, ffn_bias_2);
    if norm_first { add::Tensor(sum, fed) } else { layer_norm(add::Tensor(x, fed), [embed_dim], norm_weight_2, norm_bias_2, eps) }
  growth: {memory: Each token has a hidden layer.}
  samples:
    - f64[2,3,4], 4, 2, f64[12,4], f64[12], f64[4,4], f64[4], True, True, 1e-5, f64[4], f64[4], f64[4], f64[4], f64[3,4], f64[3], f64[4,3], f64[4]
    - f64[1,2,4], 4, 1, f64[12,4], f64[12], f64[4,4], f64[4], False, False, 0.1, f64[4], f64[4], f64[4], f64[4], f64[3,4], f64[3], f64[4,3], f64[4], bool[1,1,2,2]=[0,1,0,0], 2

# `nn.TransformerEncoder` asks this before it packs a batch into a nested tensor. The device has none.
- op: _nested_tensor_from_mask_left_aligned
  ignore: [t, mask]
  read: "false"
  samples: ["f32[1,2,2], bool[1,2]=[0,1]"]

- op: _transform_bias_rescale_qkv
  dtypes: [float]
  same_dtype: [qkv, qkv_bias]
  expect: {qkv: "[batch, length, width]", qkv_bias: "[width]"}
  require:
    - that: num_heads > 0 && width % (3 * num_heads) == 0
      else: A width of {width} is not that of a query, a key and a value with {num_heads} heads each.
  let: {e: width / (3 * num_heads)}
  shape: "[batch, num_heads, length, e]"
  returns: {query: {}, key: {}, value: {}}
  widen: true
  lower: |
    let parts = transpose(reshape(qkv + qkv_bias, &[batch, length, 3, num_heads, e]), &[2, 0, 3, 1, 4]);
    let part = |at| reshape(narrow(parts, 0, at, 1), out.0.sizes());
    (part(0) / (e as f64).sqrt(), part(1), part(2))
  samples: ["f32[2,3,12], f32[12], 2", "bf16[1,2,9], bf16[9], 1"]
  rejects: ["f32[1,2,9], f32[9], 2"]
