# The ops that PT2E quantization writes. A level can turn on the last bit, so each takes PyTorch's steps in its order.

- template: quantize
  dtypes: [f32, f16, bf16]

- op: quantized_decomposed::quantize_per_tensor
  schema: quantize_per_tensor(Tensor input, float scale, int zero_point, int quant_min, int quant_max, ScalarType dtype) -> Tensor
  use: quantize
  require:
    - require_levels(dtype, quant_min, quant_max)
    - {that: scale != 0.0, else: The scale must not be zero.}
  decompose: |
    let levels = add::Scalar(round(mul::Scalar(to::dtype(input, f32), 1.0 / scale)), zero_point);
    to::dtype(clamp(levels, quant_min, quant_max), dtype)
  samples:
    - f32[20,30].permute(1,0), 0.013, -3, -128, 127, i8
    - f32[6]=[0.25,0.75,-0.25,-9,inf,-inf], 0.5, 3, 0, 15, u8
    - bf16[9], 0.0001, 0, -32768, 32767, i16
    - f32[], 1e-6, 0, -2147483647, 2147483647, i32
  rejects: ["f32[2], 0.1, 0, 0, 7, i64"]

- op: quantized_decomposed::quantize_per_tensor.tensor2
  schema: quantize_per_tensor.tensor2(Tensor input, Tensor scale, Tensor zero_point, Tensor quant_min, Tensor quant_max, ScalarType dtype) -> Tensor
  use: quantize
  require: ["require_levels(dtype, 0, 0)"]
  decompose: |
    let factor = to::dtype(reciprocal(to::dtype(reshape(scale, []), f64)), f32);
    let levels = add::Tensor(round(mul::Tensor(to::dtype(input, f32), factor)), reshape(zero_point, []));
    to::dtype(minimum(maximum(levels, reshape(quant_min, [])), reshape(quant_max, [])), dtype)
  samples: ["f32[4,5].permute(1,0), f64[1]=0.013, i64[1]=100, i64[1]=0, i64[]=255, u8"]

- op: quantized_decomposed::quantize_per_tensor.tensor
  schema: quantize_per_tensor.tensor(Tensor input, Tensor scale, Tensor zero_point, int quant_min, int quant_max, ScalarType dtype) -> Tensor
  use: quantize
  require: ["require_levels(dtype, quant_min, quant_max)"]
  decompose: |
    let (low, high) = (scalar_tensor(quant_min, dtype = i64), scalar_tensor(quant_max, dtype = i64));
    quantized_decomposed::quantize_per_tensor::tensor2(input, scale, zero_point, low, high, dtype)
  samples: ["f32[20,30].permute(1,0), f64[1]=0.013, i64[1]=-3, -128, 127, i8", "f16[], f32[]=0.1, i32[]=9, 0, 255, u8"]

- template: dequantize
  ignore: [quant_min, quant_max, dtype]
  require:
    - require_levels(dtype, 0, 0)
    - that: input.dtype() == dtype
      else: The input is {input}, but `dtype` is {dtype}.

- op: quantized_decomposed::dequantize_per_tensor
  schema: dequantize_per_tensor(Tensor input, float scale, int zero_point, int quant_min, int quant_max, ScalarType dtype, *, ScalarType? out_dtype=None) -> Tensor
  use: dequantize
  decompose: mul::Scalar(sub::Scalar(to::dtype(input, out_dtype.unwrap_or(f32)), zero_point), scale)
  samples:
    - i8[3,4] in -128..=127.permute(1,0), 0.013, 100, -128, 127, i8
    - u8[5], 0.3, 128, 0, 255, u8, out_dtype=bf16
    - i32[], 1e-4, 0, -9, 9, i32
  rejects: ["i64[2], 0.1, 0, 0, 7, i64"]

- template: dequantize_by_tensors
  use: dequantize
  decompose: |
    let float = out_dtype.unwrap_or(f32);
    to::dtype(mul::Tensor(sub::Tensor(to::dtype(input, float), reshape(zero_point, [])), reshape(scale, [])), float)

- op: quantized_decomposed::dequantize_per_tensor.tensor
  schema: dequantize_per_tensor.tensor(Tensor input, Tensor scale, Tensor zero_point, int quant_min, int quant_max, ScalarType dtype, *, ScalarType? out_dtype=None) -> Tensor
  use: dequantize_by_tensors
  samples: ["i8[3,4].permute(1,0), f64[1]=0.013, i64[1]=125, -128, 127, i8", "u8[], f64[1]=0.3, i64[1]=128, 0, 255, u8, out_dtype=f16"]

- op: quantized_decomposed::dequantize_per_tensor.tensor2
  schema: dequantize_per_tensor.tensor2(Tensor input, Tensor scale, Tensor zero_point, Tensor quant_min, Tensor quant_max, ScalarType dtype, *, ScalarType? out_dtype=None) -> Tensor
  use: dequantize_by_tensors
  samples: ["u8[4], f32[]=0.3, i32[]=128, i64[]=0, i64[]=255, u8"]

- op: quantized_decomposed::quantize_per_channel
  schema: quantize_per_channel(Tensor input, Tensor scales, Tensor zero_points, int axis, int quant_min, int quant_max, ScalarType dtype) -> Tensor
  use: quantize
  require: ["require_levels(dtype, quant_min, quant_max)"]
  decompose: |
    let along = channel_sizes(input, axis);
    let steps = round(mul::Tensor(to::dtype(input, f32), reciprocal(reshape(scales, &along))));
    to::dtype(clamp(add::Tensor(steps, reshape(zero_points, &along)), quant_min, quant_max), dtype)
  samples:
    - f32[4,3,2,2].channels_last(), f32[4] in 0.01..0.03, i64[4], 0, -127, 127, i8
    - f16[2,5,3], f64[3] in 0.01..0.03, i32[3] in 100..150, -1, 0, 255, u8
  rejects: ["f32[2,3], f32[2], i64[2], 1, -127, 127, i8"]

- op: quantized_decomposed::dequantize_per_channel
  schema: dequantize_per_channel(Tensor input, Tensor scales, Tensor? zero_points, int axis, int quant_min, int quant_max, ScalarType dtype, *, ScalarType? out_dtype=None) -> Tensor
  use: dequantize
  decompose: |
    let along = channel_sizes(input, axis);
    let steps = match zero_points { Some(zero) => sub::Tensor(input, reshape(zero, &along)), None => input };
    to::dtype(mul::Tensor(steps, reshape(scales, &along)), out_dtype.unwrap_or(f32))
  samples:
    - i8[4,3,2,2] in -127..=127.channels_last(), f32[4], i64[4], 0, -127, 127, i8
    - u8[2,3], f64[3], None, 1, 0, 255, u8, out_dtype=f16
  rejects: ["i8[2,3], f32[2], None, 1, -127, 127, i8"]

- op: quantized_decomposed::fake_quant_per_channel
  schema: fake_quant_per_channel(Tensor input, Tensor scales, Tensor zero_points, int axis, int quant_min, int quant_max) -> Tensor
  dtypes: [f32]
  decompose: |
    let along = channel_sizes(input, axis);
    let (step, zero) = (reshape(to::dtype(scales, f32), &along), reshape(to::dtype(zero_points, i32), &along));
    let levels = clamp(add::Tensor(round(mul::Tensor(input, reciprocal(step))), zero), quant_min, quant_max);
    mul::Tensor(sub::Tensor(levels, zero), step)
  samples: ["f32[4,3,2], f64[3] in 0.1..0.3, i64[3] in -2..3, 1, -8, 7"]

- template: choose
  use: quantize
  require:
    - require_levels(dtype, 0, 0)
    - that: quant_min <= 0 && quant_max >= 0 && quant_min < quant_max
      else: The levels must include zero, and one other.

- op: quantized_decomposed::choose_qparams.tensor
  schema: choose_qparams.tensor(Tensor input, int quant_min, int quant_max, float eps, ScalarType dtype) -> (Tensor, Tensor)
  use: choose
  ignore: [dtype]
  decompose: |
    let (low, high) = (clamp_max(amin(input), 0), clamp_min(amax(input), 0));
    let step = div::Scalar(sub::Tensor(high, low), quant_max as f64 - quant_min as f64);
    let step = clamp_min(reshape(to::dtype(step, f32), [1]), eps);
    let zero = rsub::Scalar(to::dtype(round(div::Tensor(low, step)), i64), quant_min);
    (to::dtype(step, f64), clamp(zero, quant_min, quant_max))
  samples: &ranges
    - f32[3,4].permute(1,0), -128, 127, 1e-7, i8
    - f32[4] in 1..2, 0, 255, 1e-7, u8
    - bf16[5], 0, 127, 1e-7, u8
    - f32[2]=0, -128, 127, 0.001, i8
  rejects: ["f32[0], 0, 255, 1e-7, u8"]

- op: quantized_decomposed::choose_qparams_symmetric.tensor
  schema: choose_qparams_symmetric.tensor(Tensor input, int quant_min, int quant_max, float eps, ScalarType dtype) -> (Tensor, Tensor)
  use: choose
  decompose: |
    let step = div::Scalar(amax(abs(input)), (quant_max as f64 - quant_min as f64) / 2.0);
    let step = clamp_min(reshape(to::dtype(step, f32), [1]), eps);
    (to::dtype(step, f64), full([1], if dtype == u8 { 128 } else { 0 }, dtype = i64))
  samples: *ranges

- op: quantized_decomposed::choose_qparams_per_token
  schema: choose_qparams_per_token(Tensor input, ScalarType dtype) -> (Tensor, Tensor)
  ignore: [dtype]
  require:
    - {that: dtype == i8, else: "`dtype` must be i8."}
  decompose: |
    let largest = to::dtype(amax(abs(input), [-1], true), if input.dtype() == f16 { f32 } else { input.dtype() });
    let step = div::Scalar(clamp_min(largest, 1e-5), 127);
    (step, zeros_like(step))
  samples: &tokens ["f32[2,3,4], i8", "f16[3,4], i8", "f32[3,2]=[0,0,1,2,-1,-2], i8"]

- op: quantized_decomposed::choose_qparams_per_token_asymmetric
  schema: choose_qparams_per_token_asymmetric(Tensor input, ScalarType dtype) -> (Tensor, Tensor)
  ignore: [dtype]
  decompose: |
    let (low, high) = (clamp_max(amin(input, [-1], true), 0), clamp_min(amax(input, [-1], true), 0));
    let step = clamp_min(div::Scalar(sub::Tensor(high, low), 255.0), 2.0_f64.powi(-23));
    let (low, high) = (div::Tensor(low, step), div::Tensor(high, step));
    let is_from_low = gt::Scalar(add::Tensor(add::Scalar(low, -128), add::Scalar(high, 127)), 0);
    let zero = clamp(where::self(is_from_low, rsub::Scalar(low, -128), rsub::Scalar(high, 127)), -128, 127);
    (to::dtype(step, f64), to::dtype(round(zero), i64))
  samples: *tokens

- op: quantized_decomposed::quantize_per_token
  schema: quantize_per_token(Tensor input, Tensor scales, Tensor zero_points, int quant_min, int quant_max, ScalarType dtype) -> Tensor
  require: ["require_levels(dtype, quant_min, quant_max)"]
  decompose: to::dtype(clamp(round(add::Tensor(mul::Tensor(input, reciprocal(scales)), zero_points)), quant_min, quant_max), dtype)
  samples: ["f32[2,3,8], f64[2,3,1] in 0.01..0.03, i64[2,3,1], -128, 127, i8", "f32[2]=[0.25,0.75], f32[1]=0.5, f32[1]=1, 0, 7, u8"]

- op: quantized_decomposed::dequantize_per_token
  schema: dequantize_per_token(Tensor input, Tensor scales, Tensor zero_points, int quant_min, int quant_max, ScalarType dtype, ScalarType output_dtype) -> Tensor
  ignore: [quant_min, quant_max, dtype]
  decompose: to::dtype(mul::Tensor(sub::Tensor(input, zero_points), scales), output_dtype)
  samples: ["i8[2,3,4], f64[2,3,1], i64[2,3,1], -128, 127, i8, f32"]

- op: quantized_decomposed::quantize_per_channel_group
  schema: quantize_per_channel_group(Tensor input, Tensor scales, Tensor zero_points, int quant_min, int quant_max, ScalarType dtype, int group_size) -> Tensor
  expect: {input: "[_, columns]"}
  decompose: |
    let groups = reshape(input, [-1, group_length(columns, scales, group_size)]);
    let levels = add::Tensor(mul::Tensor(groups, reciprocal(reshape(scales, [-1, 1]))), reshape(zero_points, [-1, 1]));
    reshape(to::dtype(clamp(round(levels), quant_min, quant_max), dtype), input.sizes())
  samples: ["f32[3,8], f32[3,2] in 0.1..0.3, i8[3,2] in -2..3, -8, 7, i8, 4", "f32[3,4], f32[3,1] in 0.1..0.3, f32[3,1], -8, 7, i8, 32"]

- op: quantized_decomposed::dequantize_per_channel_group
  schema: dequantize_per_channel_group(Tensor input, Tensor scales, Tensor? zero_points, int quant_min, int quant_max, ScalarType dtype, int group_size, ScalarType output_dtype) -> Tensor
  ignore: [quant_min, quant_max, dtype]
  expect: {input: "[_, columns]"}
  decompose: |
    let groups = reshape(input, [-1, group_length(columns, scales, group_size)]);
    let steps = match zero_points { Some(zero) => sub::Tensor(groups, reshape(zero, [-1, 1])), None => groups };
    to::dtype(reshape(mul::Tensor(steps, reshape(scales, [-1, 1])), input.sizes()), output_dtype)
  samples: ["i8[3,8], f32[3,2], i8[3,2], -8, 7, i8, 4, f32", "i8[3,4], f32[3,1], None, -8, 7, i8, 32, bf16"]

- op: quantized_decomposed::convert_element_type.no_fuse
  schema: convert_element_type.no_fuse(Tensor input, ScalarType dtype) -> Tensor
  decompose: _to_copy(input, dtype = dtype)
  samples: ["f32[2,3].permute(1,0), f16"]
