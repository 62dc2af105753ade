# Rounding to a quantized grid in floats, for training that is aware of it.

- op: _fake_quantize_per_tensor_affine_cachemask_tensor_qparams
  dtypes: [float]
  require:
    - that: quant_min <= quant_max && [scale, zero_point, fake_quant_enabled].iter().all(|x| is_one_real(x))
      else: The bounds must be in order, and the parameters must be single numbers.
  like: self
  returns: &masked {output: {}, mask: {dtype: bool}}
  lower: |
    let [scale, zero, enabled] = [scale, zero_point, fake_quant_enabled].map(|x| reshape(x, &[]));
    let (rounded, is_inside) = fake_quantized(self, scale, zero, [quant_min, quant_max]);
    (select(cast(enabled, bool), rounded, self), is_inside | !cast(enabled, bool))
  samples: ["f32[3,4].permute(1,0), f32[1]=0.25, i32[1]=2, i64[1]=1, 0, 7", "f32[3], f32[1]=0.25, i32[1]=2, i64[1]=0, 0, 7"]

- op: fake_quantize_per_tensor_affine_cachemask
  dtypes: [float]
  require:
    - that: (quant_min..=quant_max).contains(&zero_point)
      else: The zero point must lie within the bounds.
  like: self
  returns: *masked
  lower: fake_quantized(self, scale, zero_point.into(), [quant_min, quant_max])
  samples: ["f32[3,4].permute(1,0), 0.25, 2, 0, 7", "f16[5]=[0.25,0.75,-9,9,nan], 0.5, 0, -8, 7"]
  rejects: ["f32[2], 0.1, 9, 0, 7"]

- op: fake_quantize_per_channel_affine_cachemask
  dtypes: [float]
  let: {along: "existing_axis(self, axis)"}
  expect: {scale: "[size(self, axis)]", zero_point: "[size(self, axis)]"}
  like: self
  returns: *masked
  lower: |
    let levels = cast(zero_point, f32);
    check(ge(levels, quant_min) & le(levels, quant_max), "The zero points must lie within the bounds.");
    let [scale, zero] = [scale, zero_point].map(|x| broadcast_along(x, &self.sizes(), &[along]));
    fake_quantized(self, scale, zero, [quant_min, quant_max])
  samples: ["f32[3,4], f32[3]=[0.25,0.5,0.125], i32[3]=[2,0,7], 0, 0, 7", "f32[1,3]=[0.25,0.6,1.1], f32[1]=0.5, f32[1]=0.3, 0, 0, 7"]
  rejects: ["f32[2], f32[2]=1, i32[2]=9, 0, 0, 7"]

- op: fake_quantize_per_tensor_affine
  decompose: fake_quantize_per_tensor_affine_cachemask(self, scale, zero_point, quant_min, quant_max).0
  samples: ["f32[4], 0.25, 2, 0, 7"]

- op: fake_quantize_per_tensor_affine.tensor_qparams
  decompose: _fake_quantize_per_tensor_affine_cachemask_tensor_qparams(self, scale, zero_point, 1, quant_min, quant_max).0
  samples: ["f32[4], f32[1]=0.25, i32[1]=2, 0, 7"]

- op: fake_quantize_per_channel_affine
  decompose: fake_quantize_per_channel_affine_cachemask(self, scale, zero_point, axis, quant_min, quant_max).0
  samples: ["f32[2,2], f32[2]=0.25, i32[2]=2, 1, 0, 7"]
