# Bags of embeddings, and their gradients.

- op: _embedding_bag
  dtypes: [float]
  ignore: [scale_grad_by_freq, sparse]
  let:
    bags: Bags::new([weight, indices, offsets], per_sample_weights, BagMode::new(mode), include_last_offset, padding_idx, true)
  rule: bags.outputs()
  widen: true
  lower: bags.look_up([weight, indices, offsets], per_sample_weights)
  samples: &bags
    - f32[5,2], i64[6] in 0..5, i64[3]=[0,2,2], per_sample_weights=f32[6]
    - f64[2,4].permute(1,0), i32[5]=[1,1,0,3,1], i64[4]=[0,2,4,5], mode=1, include_last_offset=True, padding_idx=1
    - f32[3,2]=[1,2,1,-inf,0,3], i32[5]=[1,0,2,1,2], i32[3]=[0,2,2], mode=2
    - bf16[3,2], i64[3]=[0,2,1], i64[2]=[0,2], include_last_offset=True
    - f32[3,2], i64[0], i64[1]=0, mode=1
  rejects:
    - f32[3,2], i64[2]=[0,3], i64[1]=0
    - f32[3,2], i64[2]=0, i64[1]=1
    - f32[3,2], i64[2]=0, i64[2]=[0,3]
    - f32[3,2], i64[2]=0, i64[1]=0, mode=1, per_sample_weights=f32[2]

- op: _embedding_bag_forward_only
  dtypes: [float]
  ignore: [scale_grad_by_freq, sparse]
  let:
    bags: Bags::new([weight, indices, offsets], per_sample_weights, BagMode::new(mode), include_last_offset, padding_idx, false)
  rule: bags.outputs()
  widen: true
  lower: bags.look_up([weight, indices, offsets], per_sample_weights)
  samples: *bags

- op: embedding_bag.padding_idx
  also: [embedding_bag]
  expect: {weight: "[rows, _]"}
  require:
    - that: padding_idx.is_none_or(|index| (-rows..rows).contains(&index))
      else: "`padding_idx` must be a row of the table."
  decompose: |
    let padding = padding_idx.map_or(-1, |index| index.rem_euclid(rows));
    _embedding_bag_forward_only(weight, indices, offsets, scale_grad_by_freq, mode, sparse, per_sample_weights, include_last_offset, padding)
  samples: ["f32[3,2], i64[4]=[2,0,1,2], i64[2]=[0,3], False, 1, False, None, False, -1"]
  rejects: ["f32[3,2], i64[1]=0, i64[1]=0, False, 0, False, None, False, 3"]

- op: _embedding_bag_backward
  dtypes: [float]
  expect: {grad: "[count, width]", indices: "[length]", offsets: "[_]", offset2bag: "[_]", bag_size: "[sized]", per_sample_weights: "[length]"}
  let:
    how: BagMode::new(mode)
    _fit: "[require_indices(indices), require_indices(offsets), require_indices(offset2bag), require_indices(bag_size), require_indices(maximum_indices)]"
  require:
    - that: "!sparse"
      else: The device has no sparse tensors. Make the layer with `sparse=False`.
    - that: sized >= count && (how != BagMode::Max || maximum_indices.sizes() == grad.sizes()) && per_sample_weights.is_none_or(|x| x.dtype() == grad.dtype())
      else: The tensors must be those of one call of `embedding_bag`.
  ignore: [sparse]
  shape: "[num_weights, width]"
  widen: true
  lower: |
    let saved = [grad, indices, saved_bags(indices, offsets, offset2bag), bag_size, maximum_indices];
    table_gradient(saved, per_sample_weights, (how, padding_idx, scale_grad_by_freq), out)
  samples:
    - f32[2,2], i64[4]=[2,0,2,1], i64[2]=[0,3], i64[0], i64[2]=0, i64[2]=0, 4, False, 0, False, f32[4]
    - f64[2,2], i64[4]=[2,0,2,1], i64[2]=[0,3], i64[4]=[0,0,0,1], i64[2]=[2,1], i64[2]=[2,1], 3, False, 1, False, None, 0
    - f32[3,2], i64[3]=[2,0,1], i64[3]=[0,2,2], i64[3]=[0,0,2], i64[3]=[2,0,1], i64[3,2]=[2,0,0,0,1,1], 3, False, 2, False, None

- op: _embedding_bag_per_sample_weights_backward
  dtypes: [float]
  expect: {grad: "[_, width]", weight: "[_, width]", indices: "[length]", offsets: "[_]", offset2bag: "[_]"}
  let: {_fit: "[require_indices(indices), require_indices(offsets), require_indices(offset2bag)]"}
  require:
    - that: mode == 0 && grad.dtype() == weight.dtype()
      else: Only a sum has weights, and its gradient must have the table's dtype.
  ignore: [mode]
  shape: "[length]"
  widen: true
  lower: sample_weight_gradient([grad, weight, indices, saved_bags(indices, offsets, offset2bag)], padding_idx)
  samples: ["f32[2,3], f32[4,3], i64[4]=[2,0,2,1], i64[2]=[0,3], i64[0], 0, 1"]
  rejects: ["f32[1,3], f32[4,3], i64[1]=0, i64[1]=0, i64[0], 1"]
