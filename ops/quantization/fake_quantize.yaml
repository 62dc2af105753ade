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
    if !zero_point.dtype().is_float() {
      check(ge(levels, quant_min) & le(levels, quant_max), "The zero points must lie within the bounds.");
    }
    let [scale, zero] = [scale, zero_point].map(|x| broadcast_along(x, &self.sizes(), &[along]));
    fake_quantized(self, scale, zero, [quant_min, quant_max])
  samples: ["f32[3,4], f32[3]=[0.25,0.5,0.125], i32[3]=[2,0,7], 0, 0, 7", "f32[1,3]=[0.25,0.6,1.1], f32[1]=0.5, f32[1]=0.3, 0, 0, 7", "f32[1,2]=[3.2,4], f32[1]=0.25, f32[1]=-12, 0, 0, 7"]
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

# The scale and the zero point are parameters, so the zero point is a float.
- op: _fake_quantize_learnable_per_tensor_affine
  ignore: [grad_factor]
  decompose: |
    let zero = to::dtype(clamp(round(to::dtype(zero_point, f32)), quant_min, quant_max), i32);
    fake_quantize_per_tensor_affine::tensor_qparams(self, scale, zero, quant_min, quant_max)
  samples: ["f32[3,4].permute(1,0), f32[1]=0.25, f32[1]=2.6, 0, 7", "f32[5], f32[1]=0.1, f32[1]=-20, -8, 7, 0.5"]

- op: _fake_quantize_learnable_per_channel_affine
  ignore: [grad_factor]
  decompose: |
    let zero = to::dtype(clamp(round(zero_point), quant_min, quant_max), i32);
    fake_quantize_per_channel_affine(self, scale, zero, axis, quant_min, quant_max)
  samples: ["f32[4,3], f32[3]=[0.25,0.5,0.1], f32[3]=[2.6,-1,9], 1, 0, 7"]

- template: learnable_backward
  promote: {args: [grad, self, scale, zero_point]}
  dtypes: [f32, bf16]
  widen: true
  dtype: f32
  expect: {self: "[..sizes]", grad: "[..sizes]"}
  require:
    - that: quant_min <= 0 && quant_max >= 0
      else: The bounds must include zero.
  returns:
    grad_self: {like: self}
    grad_scale: {shape: scale.sizes()}
    grad_zero_point: {shape: zero_point.sizes()}

- op: _fake_quantize_learnable_per_tensor_affine_backward
  use: learnable_backward
  expect: {scale: "[1]", zero_point: "[1]"}
  lower: |
    let zero = cast(cast(minimum(maximum(zero_point + 0.5, quant_min), quant_max), i64), f32);
    learned_grid_gradients([grad, self], [scale, zero], None, [quant_min, quant_max], grad_factor)
  samples:
    - f32[6,5], f32[5,6].permute(1,0), f32[1]=0.25, f32[1]=2.6, 0, 7, 0.5
    - f32[40], f32[40], f32[1]=0.3, f32[1]=-1.7, -4, 3
    - f32[6], f32[6]=[-0.375,-0.125,0.125,0.375,1.625,1.5], f32[1]=0.25, f32[1]=1, 0, 7
  rejects: ["f32[2], f32[2], f32[1]=1, f32[1]=1, 1, 7"]

- op: _fake_quantize_learnable_per_channel_affine_backward
  use: learnable_backward
  let: {along: "existing_axis(self, axis)"}
  expect: {scale: "[size(self, axis)]", zero_point: "[size(self, axis)]"}
  lower: |
    let zero = minimum(maximum(round(zero_point), quant_min), quant_max);
    learned_grid_gradients([grad, self], [scale, zero], Some(along), [quant_min, quant_max], grad_factor)
  samples:
    - f32[4,3,5], f32[4,3,5], f32[3]=[0.25,0.5,0.3], f32[3]=[2.6,-1.7,9], 1, -4, 3, 0.5
    - bf16[2,3], bf16[2,3], f32[2]=0.25, f32[2]=1, 0, 0, 7
    - f32[1,6], f32[1,6]=[-0.375,-0.125,0.125,0.375,1.625,1.5], f32[1]=0.25, f32[1]=1, 0, 0, 7
