# Bags of embeddings, and their gradients.

- template: embedding_bag
  dtypes: [float]
  same_dtype: [weight, per_sample_weights]
  ignore: [scale_grad_by_freq, sparse]
  expect: {weight: "[rows, width]", indices: "[length]", offsets: "[starts]", per_sample_weights: "[length]"}
  let:
    how: BagMode::new(mode)
    bags: starts - i64::from(include_last_offset)
    counted: if how == BagMode::Sum && !for_gradient { starts } else { bags }
    is_fast: takes_fast_kernel(weight, per_sample_weights, padding_idx)
  require:
    - require_indices(indices)
    - require_indices(offsets)
    - that: per_sample_weights.is_none() || how == BagMode::Sum
      else: Only a sum takes `per_sample_weights`.
    - that: bags >= 0
      else: With `include_last_offset`, there must be an offset.
  dtype: promote_types(indices.dtype(), offsets.dtype())
  returns:
    output: {shape: "[bags, width]", dtype: weight.dtype()}
    offset2bag: {shape: "if how == BagMode::Sum && is_fast { [0] } else { [length] }"}
    bag_size: {shape: "[counted]"}
    max_indices: {shape: "if how == BagMode::Max { [bags, width] } else { [counted] }"}
  widen: true
  lower: Bags::new(how, padding_idx, is_fast, out.into()).look_up([weight, indices, offsets], per_sample_weights)
  growth: {work: Each index reads a whole row.}

- op: _embedding_bag
  use: embedding_bag
  with: {for_gradient: true}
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
  use: embedding_bag
  with: {for_gradient: false}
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
  bridge: dense_only
  dtypes: [float]
  same_dtype: [grad, per_sample_weights]
  expect:
    grad: "[bags, width]"
    indices: i64[length] | i32[length]
    offsets: i64[_] | i32[_]
    offset2bag: i64[_] | i32[_]
    bag_size: i64[counted] | i32[counted]
    maximum_indices: if how == BagMode::Max { i64[bags, width] | i32[bags, width] } else { i64[..] | i32[..] }
    per_sample_weights: "[length]"
  let: {how: "BagMode::new(mode)"}
  require:
    - that: "!sparse"
      else: Only the PyTorch device has sparse gradients. Make the layer with `sparse=False`.
    - that: counted >= bags
      else: "`bag_size` has {counted} sizes, but there are {bags} bags."
  ignore: [sparse]
  shape: "[num_weights, width]"
  widen: true
  lower: |
    let saved = [grad, indices, saved_bags(indices, offsets, offset2bag), bag_size, maximum_indices];
    table_gradient(saved, per_sample_weights, (how, padding_idx, scale_grad_by_freq), out)
  growth: {work: Each index reads a whole row.}
  samples:
    - f32[2,2], i64[4]=[2,0,2,1], i64[2]=[0,3], i64[0], i64[2]=0, i64[2]=0, 4, False, 0, False, f32[4]
    - f64[2,2], i64[4]=[2,0,2,1], i64[2]=[0,3], i64[4]=[0,0,0,1], i64[2]=[2,1], i64[2]=[2,1], 3, False, 1, False, None, 0
    - f32[3,2], i64[3]=[2,0,1], i64[3]=[0,2,2], i64[3]=[0,0,2], i64[3]=[2,0,1], i64[3,2]=[2,0,0,0,1,1], 3, False, 2, False, None

- op: _embedding_bag_dense_backward
  expect: {indices: "[length]", offset2bag: "[length]"}
  # With `offset2bag`, the offsets are not read.
  decompose: |
    _embedding_bag_backward(
        grad, indices, new_zeros(indices, [size(grad, 0)]), offset2bag, bag_size, maximum_indices,
        num_weights, scale_grad_by_freq, mode, false, per_sample_weights, padding_idx)
  samples:
    - f32[2,2], i64[4]=[2,0,2,1], i64[4]=[0,0,0,1], i64[2]=[3,1], i64[2]=0, 4, False, 0, f32[4]
    - f64[2,2], i64[4]=[2,0,2,1], i64[4]=[0,0,0,1], i64[2]=[2,1], i64[2]=[2,1], 3, False, 1, None, 0

- op: _embedding_bag_per_sample_weights_backward
  dtypes: [float]
  same_dtype: [weight, grad]
  expect:
    weight: "[_, width]"
    grad: "[_, width]"
    indices: i64[length] | i32[length]
    offsets: i64[_] | i32[_]
    offset2bag: i64[_] | i32[_]
  require:
    - {that: mode == 0, else: Only a sum has weights.}
  ignore: [mode]
  shape: "[length]"
  widen: true
  lower: sample_weight_gradient([grad, weight, indices, saved_bags(indices, offsets, offset2bag)], padding_idx)
  growth: {work: Each index reads a whole row.}
  samples: ["f32[2,3], f32[4,3], i64[4]=[2,0,2,1], i64[2]=[0,3], i64[0], 0, 1"]
  rejects: ["f32[1,3], f32[4,3], i64[1]=0, i64[1]=0, i64[0], 1"]
