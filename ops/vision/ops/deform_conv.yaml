# Convolutions whose taps each have an offset of their own.

- template: deformed
  dtypes: [f16, f32, f64]
  same_dtype: [input, weight, offset, bias]
  let:
    h_out: window_count(h, kh, stride_h, pad_h, dilation_h)
    w_out: window_count(w, kw, stride_w, pad_w, dilation_w)
  expect:
    weight: "[c_out, c_group, kh, kw]"
    input: "[n, groups * c_group, h, w]"
    offset: "[n, 2 * offset_groups * kh * kw, h_out, w_out]"
    bias: "[c_out]"
  require:
    - that: groups > 0 && offset_groups > 0 && c_out % groups == 0 && size(input, 1) % offset_groups == 0
      else: The channels cannot be split into {groups} groups of weights and {offset_groups} of offsets.
    - that: "!use_mask || (mask.dtype() == input.dtype() && mask.sizes() == [n, offset_groups * kh * kw, h_out, w_out])"
      else: The mask, {mask}, must have the input's dtype, and an element for each pair of offsets.
  widen: true
  growth: {memory: Each tap of each window is sampled in each channel.}

- op: torchvision::deform_conv2d
  autocast: {accelerator: fp32_and_back}
  schema: >-
    deform_conv2d(Tensor input, Tensor weight, Tensor offset, Tensor mask, Tensor bias, SymInt stride_h, SymInt stride_w,
    SymInt pad_h, SymInt pad_w, SymInt dilation_h, SymInt dilation_w, SymInt groups, SymInt offset_groups, bool use_mask) -> Tensor
  use: deformed
  shape: "[n, c_out, h_out, w_out]"
  lower: |
    let geometry = [[stride_h, pad_h, dilation_h], [stride_w, pad_w, dilation_w]];
    Deformation::new([input, weight, offset], use_mask.then_some(mask), geometry, [groups, offset_groups]).apply(bias)
  samples:
    - f64[2,6,5,4], f64[4,3,3,2], f64[2,36,2,3], f64[2,18,2,3], f64[4], 2, 1, 1, 0, 2, 1, 2, 3, True
    - f32[1,2,4,4].channels_last(), f32[3,2,2,2], f32[1,8,3,3], f32[1,1], f32[3], 1, 1, 0, 0, 1, 1, 1, 1, False
    # Samples exactly on the edges of the image, and far outside it.
    - f32[1,1,2,3], f32[1,1,1,1], f32[1,2,2,3]=[-1,0,0,1,0,1e9,0,-2,0,0,-0.5,0], f32[1,1], f32[1], 1, 1, 0, 0, 1, 1, 1, 1, False
    - f32[0,2,3,3], f32[2,2,2,2], f32[0,8,2,2], f32[0,4,2,2], f32[2], 1, 1, 0, 0, 1, 1, 1, 1, True
  rejects:
    - f32[1,2,3,3], f32[2,2,2,2], f32[1,6,2,2], f32[1,1], f32[2], 1, 1, 0, 0, 1, 1, 1, 1, False
    - f32[1,2,3,3], f32[2,2,2,2], f32[1,8,2,2], f32[1,3,2,2], f32[2], 1, 1, 0, 0, 1, 1, 1, 1, True
    - f32[1,3,3,3], f32[2,2,2,2], f32[1,8,2,2], f32[1,1], f32[2], 1, 1, 0, 0, 1, 1, 1, 1, False

- op: torchvision::_deform_conv2d_backward
  schema: >-
    _deform_conv2d_backward(Tensor grad, Tensor input, Tensor weight, Tensor offset, Tensor mask, Tensor bias, SymInt stride_h,
    SymInt stride_w, SymInt pad_h, SymInt pad_w, SymInt dilation_h, SymInt dilation_w, SymInt groups, SymInt offset_groups,
    bool use_mask) -> (Tensor, Tensor, Tensor, Tensor, Tensor)
  use: deformed
  same_dtype: [input, weight, offset, bias, grad]
  expect: {grad: "[n, c_out, h_out, w_out]"}
  returns:
    grad_input: {shape: input.sizes()}
    grad_weight: {shape: weight.sizes()}
    grad_offset: {shape: offset.sizes()}
    grad_mask: {shape: mask.sizes()}
    grad_bias: {shape: bias.sizes()}
  lower: |
    let geometry = [[stride_h, pad_h, dilation_h], [stride_w, pad_w, dilation_w]];
    let deformation = Deformation::new([input, weight, offset], use_mask.then_some(mask), geometry, [groups, offset_groups]);
    let [of_input, of_weight, of_offset, of_mask] = deformation.gradients(grad);
    let of_mask = if use_mask { reshape(of_mask, &mask.sizes()) } else { cast(zeros(mask), grad.dtype()) };
    (reshape(of_input, &input.sizes()), reshape(of_weight, &weight.sizes()), reshape(of_offset, &offset.sizes()), of_mask, sum_over(grad, &[0, 2, 3]))
  samples:
    - f64[2,4,2,3], f64[2,6,5,4], f64[4,3,3,2], f64[2,36,2,3], f64[2,18,2,3], f64[4], 2, 1, 1, 0, 2, 1, 2, 3, True
    - f32[1,3,3,3], f32[1,2,4,4].channels_last(), f32[3,2,2,2], f32[1,8,3,3], f32[1,1], f32[3], 1, 1, 0, 0, 1, 1, 1, 1, False
    - f32[1,1,2,3], f32[1,1,2,3], f32[1,1,1,1], f32[1,2,2,3]=[-1,0,0,1,0,1e6,0,-2,0,0,-0.5,0], f32[1,1,2,3], f32[1], 1, 1, 0, 0, 1, 1, 1, 1, True
    # A layer starts with offsets of zero.
    - f32[1,2,3,3], f32[1,2,3,3], f32[2,2,3,3], f32[1,18,3,3]=0, f32[1,9,3,3], f32[2], 1, 1, 1, 1, 1, 1, 1, 1, True
