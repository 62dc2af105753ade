# The fused observer of training that is aware of quantization.

- op: _fused_moving_avg_obs_fq_helper
  dtypes: [float]
  let:
    channels: if per_row_fake_quant { Some(existing_axis(self, ch_axis)) } else { None }
    grids: channels.map_or(1, |along| self.sizes()[along])
  require:
    - that: quant_min < quant_max && self.numel() > 0 && is_one_real(observer_on) && is_one_real(fake_quant_on)
      else: The bounds must be in order, the input must have elements, and each switch must be one number.
    - that: "[running_min, running_max, scale, zero_point].iter().all(|x| x.numel() == grids)"
      else: The extremes, the scale and the zero point must each have {grids} elements.
    - that: "[running_min, running_max, scale].iter().all(|x| x.dtype() == f32)"
      else: The extremes and the scale must be f32.
  like: self
  returns: {output: {}, mask: {dtype: bool}}
  without: [_fused_moving_avg_obs_fq_helper.out]
  lower: |
    Observer { bounds: [quant_min, quant_max], channels: channels, is_symmetric: symmetric_quant }
        .observe(self, [observer_on, fake_quant_on], [running_min, running_max, scale, zero_point], averaging_const)
  samples: &observed
    - f32[3,4].permute(1,0), i64[1]=1, i64[1]=1, f32[]=inf, f32[]=-inf, f32[1]=1, i32[1]=0, 0.01, 0, 255, -1
    - f32[9], i64[1]=1, i64[1]=1, f32[]=-0.5, f32[]=1, f32[1]=1, i32[1]=0, 0.1, -128, 127, -1, False, True
    - f32[9], i64[1]=0, i64[1]=1, f32[]=-0.5, f32[]=1, f32[1]=1, i32[1]=0, 0.1, 0, 127, -1, False, True
    - f32[4], i64[1]=0, i64[1]=1, f32[]=-1, f32[]=1, f32[1]=1, i32[1]=0, 0.1, 0, 255, -1
    - f32[4], i64[1]=1, i64[1]=0, f32[]=-1, f32[]=1, f32[1]=0.5, i32[1]=3, 0.1, 0, 255, -1
    - f32[4,2,3], i64[1]=1, i64[1]=1, f32[4]=inf, f32[4]=-inf, f32[4]=1, i32[4]=0, 0.01, -127, 127, 0, True, True
    - f32[3,4], i64[1]=1, i64[1]=1, f32[3]=-1, f32[3]=1, f32[3]=1, i32[3]=0, 0.5, 0, 15, 0, True
    - f32[3,2]=[0,0,-1,1,0,1e-4], i64[1]=1, i64[1]=1, f32[3]=inf, f32[3]=-inf, f32[3]=1, i32[3]=0, 0.01, -128, 127, 0, True
    # Ranges that are empty, narrow, or of one sign.
    - f32[5,2]=[0,0,-1e-4,4e-4,-1e-4,0,1,2,-2,-1], i64[1]=1, i64[1]=1, f32[5]=inf, f32[5]=-inf, f32[5]=1, i32[5]=0, 0.01, 0, 255, 0, True
  rejects: ["f32[2], i64[1]=1, i64[1]=1, f32[]=0, f32[]=1, f32[1]=1, i32[1]=0, 0.1, 7, 0, -1"]

- op: _fused_moving_avg_obs_fq_helper_functional
  decompose: |
    let (low, high, step, zero) = (clone(running_min), clone(running_max), clone(scale), clone(zero_point));
    let (output, mask) = _fused_moving_avg_obs_fq_helper(
        self, observer_on, fake_quant_on, low, high, step, zero, averaging_const, quant_min, quant_max, ch_axis, per_row_fake_quant, symmetric_quant);
    (output, mask, low, high, step, zero)
  samples: *observed

- op: fused_moving_avg_obs_fake_quant
  decompose: |
    _fused_moving_avg_obs_fq_helper(
        self, observer_on, fake_quant_on, running_min, running_max, scale, zero_point, averaging_const, quant_min, quant_max, ch_axis,
        per_row_fake_quant, symmetric_quant).0
  # An observer of channels starts with an empty state, which its first call gives a size.
  expansion: |
    (per_row_fake_quant and running_min.numel() == 0 and [
         state.resize_(self.size(ch_axis)).fill_(start)
         for state, start in [(running_min, torch.inf), (running_max, -torch.inf), (scale, 1), (zero_point, 0)]],
     expand(self, observer_on, fake_quant_on, running_min, running_max, scale, zero_point, averaging_const, quant_min, quant_max, ch_axis,
            per_row_fake_quant, symmetric_quant))[1]
  samples: *observed

# PyTorch's code for these three reads memory, so the device takes them whole.
- op: choose_qparams_optimized
  bridge: whole
  dtypes: [f32]
  let: {length: input.numel()}
  require:
    - that: (1..=length).contains(&numel) && n_bins > 0 && (1..=30).contains(&bit_width)
      else: "`numel` must be from 1 to {length}, `n_bins` positive, and `bit_width` from 1 to 30."
  shape: "[1]"
  returns: {max: {}, min: {}}
  host:
    reason: It is a greedy search, whose choices turn on how PyTorch's own sums round.
  samples: ["f32[40], 40, 20, 0.16, 4", "f32[6,8], 40, 20, 0.16, 4"]

- op: _saturate_weight_to_fp16
  bridge: whole
  expect: {weight: "f32[_, _]"}
  mutates: [weight]
  aliases: [weight]
  decompose: clamp_(weight, -65504, 65504)
  samples: ["f32[2,2]=[1e6,-inf,0.1,nan]"]

- op: _rowwise_prune
  bridge: whole
  expect: {weight: "[rows, _]", mask: "bool[rows]"}
  require: ['require_dtype(compressed_indices_dtype, &["i32", "i64"])']
  decompose: |
    let places = sub::Scalar(mul::Tensor(cumsum(mask, 0), mask), 1);
    (index_select(weight, 0, view(nonzero(mask), [-1])), to::dtype(places, compressed_indices_dtype))
  samples: ["f32[4,2], bool[4]=[1,0,1,1], i32", "i64[2,3], bool[2]=0, i64"]
  rejects: ["f32[2,2], bool[3], i32", "f32[2,2], bool[2], i8"]
