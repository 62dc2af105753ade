# The gradient scaler of mixed precision.

- op: _amp_foreach_non_finite_check_and_unscale_
  require:
    - that: are_single_floats(&[Some(found_inf), Some(inv_scale)])
      else: "`found_inf` and `inv_scale` must be one f32 each."
    - that: self.iter().all(|gradient| gradient.dtype().is_float())
      else: The gradients must be floats.
  itemwise: true
  widen: true
  lower: unscale_gradients(self, found_inf, inv_scale)
  samples:
    - "[f32[2,3].permute(1,0), f16[2], f64[0]], f32[]=0, f32[]=0.25"
    - "[f32[2], bf16[2]=[1,inf]], f32[1]=0, f32[1]=0.5"
    - "[f32[]=nan], f32[]=0, f32[]=1"
    - "[f32[2]], f32[]=1, f32[]=2"
  rejects: ["[f32[2]], f32[2], f32[]", "[f32[2]], f32[], f64[]", "[i64[2]], f32[], f32[]"]

- op: _amp_update_scale_
  require:
    - that: are_single_floats(&[Some(self), Some(found_inf)])
      else: The scale and `found_inf` must be one f32 each.
    - that: growth_tracker.numel() == 1 && growth_tracker.dtype() == i32
      else: "`growth_tracker` must be one i32."
  lower: next_loss_scale([self, growth_tracker, found_inf], [scale_growth_factor, scale_backoff_factor], growth_interval)
  samples:
    - f32[]=8, i32[]=1, f32[]=0, 2, 0.5, 3
    - f32[1]=8, i32[]=2, f32[]=0, 2, 0.5, 3
    - f32[]=8, i32[1]=2, f32[1]=1, 2, 0.3, 3
    - f32[]=3e38, i32[]=0, f32[]=0, 2, 0.5, 1
  rejects: ["f32[], i64[], f32[], 2, 0.5, 3", "f32[2], i32[], f32[], 2, 0.5, 3"]

# The forms that functionalization writes.
- op: _amp_foreach_non_finite_check_and_unscale
  decompose: |
    let (mut copies, found) = (Vec::new(), clone(found_inf));
    for gradient in self { copies.push(clone(gradient)) }
    _amp_foreach_non_finite_check_and_unscale_(&copies, found, inv_scale);
    (copies, found)
  samples: ["[f32[2,3].permute(1,0), bf16[2]=[1,inf]], f32[1]=0, f32[1]=0.5"]

- op: _amp_update_scale
  decompose: |
    let (next, tracker) = (clone(self), clone(growth_tracker));
    _amp_update_scale_(next, tracker, found_inf, scale_growth_factor, scale_backoff_factor, growth_interval);
    (next, tracker)
  samples: ["f32[1]=8, i32[]=2, f32[]=0, 2, 0.5, 3"]
