# Convolutions along one to three axes, plain and transposed, and their gradients.

- template: any_conv
  dtypes: [int, float]
  let:
    window: conv_window(kernel, stride, padding, dilation)
  require:
    - that: weight.numel() > 0 && (input.numel() > 0 || (input.rank() == weight.rank() && size(input, 0) == 0))
      else: Only the batch can be empty, but the input is {input} and the weight {weight}.
    - that: groups > 0 && size(weight, 0) % groups == 0
      else: The weight, {weight}, cannot be split into {groups} groups.
  strides: conv_strides(out, input, weight, groups)
  growth: {work: Each result is a sum of products.}

# Along each axis, `conv_size` is (size + 2 * padding - dilation * (kernel - 1) - 1) / stride + 1, and
# `conv_transpose_size` is (size - 1) * stride - 2 * padding + dilation * (kernel - 1) + output_padding + 1.
# The weight's first two sizes are the output's channels and a group's input channels, or if it is
# transposed, the input's channels and a group's output channels.
- template: conv_either_way
  use: any_conv
  expect:
    weight: "[c_all, c_group, ..kernel]"
    input: "[n, c_in, ..size[kernel.len()]]"
  let:
    c_in: if transposed { c_all } else { groups * c_group }
    c_out: if transposed { groups * c_group } else { c_all }
    out_size: if transposed { conv_transpose_size(size, &window, output_padding) } else { conv_size(size, &window) }

- op: convolution
  use: conv_either_way
  same_dtype: [input, weight, bias]
  expect: {bias: "[c_out]"}
  shape: "[n, c_out, ..out_size]"
  lower: Convolution::new(&window, groups, transposed, input, out).apply(input, weight, bias)
  samples:
    - f32[2,3,6,5], f32[4,3,3,2], f32[4], [2,1], [1,0], [1,2], False, [0], 1
    - f32[2,3,6,6].channels_last(), f32[4,3,3,3], None, [2], [0], [1], False, [0], 1
    - f32[1,3,4,4], f32[2,3,2,2].channels_last(), None, [1], [3], [1], False, [0], 1
    # A kernel of one element.
    - f32[2,3,4,5], f32[4,3,1,1], f32[4], [2], [0,1], [1], False, [0], 1
    - f32[2,3,1,1], f32[1,3,1,1], None, [1], [0], [1], False, [0], 1
    # Depthwise, with a multiplier, and in wider groups.
    - f32[2,3,6,5], f32[3,1,3,2], f32[3], [2,1], [1], [1,2], False, [0], 3
    - f32[1,2,4,4].channels_last(), f32[6,1,2,2], None, [1], [0], [1], False, [0], 2
    - f32[2,4,4,3], f32[6,2,2,2], f32[6], [1], [1], [1], False, [0], 2
    - f32[2,4,2,3], f32[6,2,1,1], None, [1], [0], [1], False, [0], 2
    # Too many groups to write out.
    - f32[1,514,3], f32[257,2,2], None, [1], [0], [1], False, [0], 257
    # Transposed.
    - f32[2,3,3,2], f32[3,2,3,2], f32[2], [2,3], [1,0], [1], True, [1,2], 1
    - f32[1,4,3,3].channels_last(), f32[4,3,2,2], None, [1], [2,0], [2], True, [1], 2
    - f32[1,3,3,2], f32[3,1,3,3], f32[3], [2], [1], [1], True, [1], 3
    - f32[2,3,2,2], f32[3,2,1,1], f32[2], [2], [0], [1], True, [1], 1
    - f32[2,3,2,3], f32[3,2,2,2], f32[2], [2], [0], [1], True, [0], 1
    - f32[1,4,3,2], f32[4,2,4,4], None, [2], [1], [1], True, [1,0], 2
    # One and three axes.
    - f32[2,5,3].permute(0,2,1), f32[4,3,2], None, [1], [1], [2], False, [0], 1
    - f32[2,3,5], f32[4,2,3].permute(0,2,1), None, [1], [0], [1], False, [0], 1
    - f32[2,2,3,3,3].channels_last(), f32[2,2,2,2,2], f32[2], [1], [0], [1], False, [0], 1
    - f32[1,2,3,3,3].channels_last(), f32[2,2,2,2,2], None, [1], [0], [1], False, [0], 1
    # Other dtypes, and unusual values and sizes.
    - bf16[1,3,4,4] in 0..2, bf16[3,1,3,3] in 0..2, bf16[3] in 0..1, [1], [1], [1], False, [0], 3
    - f16[1,3,4,4] in 0..2, f16[2,3,3,3] in 0..2, None, [1], [1], [1], False, [0], 1
    - f64[1,2,4,4], f64[3,2,2,2], f64[3], [2], [1], [1], False, [0], 1
    - i64[1,2,3,3], i64[2,2,2,2], i64[2], [1], [0], [1], False, [0], 1
    - f32[1,2,4]=[1,nan,2,3,inf,4,5,6], f32[2,1,2], None, [1], [1], [1], False, [0], 2
    - f32[0,3,4,4], f32[2,3,2,2], f32[2], [1], [0], [1], False, [0], 1
  rejects:
    - f32[1,3,4,4], f32[2,2,2,2], None, [1], [0], [1], False, [0], 1
    - f32[1,4,4,4], f32[3,2,2,2], None, [1], [0], [1], False, [0], 2
    - f32[1,3,4,4], f32[2,3,2,2], None, [1], [0], [1], False, [0], 0
    - f32[1,3,4,4], f32[2,3,2,2], None, [0], [0], [1], False, [0], 1
    - f32[1,3,4,4], f32[2,3,2,2], None, [1], [-1], [1], False, [0], 1
    - f32[1,3,4,4], f32[2,3,2,2], None, [1], [0], [4], False, [0], 1
    - f32[1,3,4,4], f32[2,3,2,2], f32[3], [1], [0], [1], False, [0], 1
    - f32[1,3,4,4], f64[2,3,2,2], None, [1], [0], [1], False, [0], 1
    - f32[1,3,4,4], f32[3,2,2,2], None, [2], [0], [1], True, [2], 1
    - f32[1,3,1,1], f32[3,2,2,2], None, [1], [2], [1], True, [0], 1
    - f32[3,4,4], f32[2,3,2,2], None, [1], [0], [1], False, [0], 1

- op: convolution_backward
  use: conv_either_way
  # The sizes of `grad_output` say all that these would.
  ignore: [bias_sizes, output_padding]
  dtypes: [float]
  same_dtype: [input, weight, grad_output]
  expect: {grad_output: "[n, c_out, ..out_size]"}
  require:
    - that: output_mask.len() == 3
      else: "`output_mask` must have three flags."
  returns:
    grad_input: {shape: "[n, c_in, ..size]", when: "output_mask[0]"}
    grad_weight: {shape: "[c_all, c_group, ..kernel]", when: "output_mask[1]"}
    grad_bias: {shape: "[c_out]", strides: contiguous, when: "output_mask[2]"}
  lower: Convolution::new(&window, groups, transposed, input, grad_output).gradients(grad_output, input, weight)
  samples:
    - f32[2,4,3,3], f32[2,3,6,5], f32[4,3,3,2], [4], [2,1], [1,0], [1,2], False, [0], 1, [True,True,True]
    - f32[2,4,2,2], f32[2,3,6,6].channels_last(), f32[4,3,3,3], None, [2], [0], [1], False, [0], 1, [True,True,False]
    - f32[1,2,8,8], f32[1,3,3,3], f32[2,3,2,2], None, [1], [3], [1], False, [0], 1, [True,False,False]
    - f32[2,4,2,4], f32[2,3,4,5], f32[4,3,1,1], [4], [2], [0,1], [1], False, [0], 1, [True,True,True]
    - f32[2,3,3,5], f32[2,3,6,5], f32[3,1,3,2], [3], [2,1], [1], [1,2], False, [0], 3, [True,True,True]
    - f32[1,6,3,3], f32[1,2,4,4].channels_last(), f32[6,1,2,2], None, [1], [0], [1], False, [0], 2, [True,True,False]
    - f32[1,2,40], f32[1,2,40], f32[2,1,3], None, [1], [1], [1], False, [0], 2, [False,True,False]
    - f32[2,6,3,2], f32[2,4,4,3], f32[6,2,2,2], [6], [2], [1], [1], False, [0], 2, [True,True,True]
    - f32[1,257,2], f32[1,514,3], f32[257,2,2], None, [1], [0], [1], False, [0], 257, [True,True,False]
    - f32[2,2,6,7], f32[2,3,3,2], f32[3,2,3,2], [2], [2,3], [1,0], [1], True, [1,2], 1, [True,True,True]
    - f32[1,6,4,6], f32[1,4,3,3], f32[4,3,2,2], None, [1], [1,0], [2], True, [1], 2, [True,True,False]
    - f32[2,2,2,2,1], f32[2,2,3,3,3], f32[2,2,2,2,2], [2], [1,1,2], [0], [1], False, [0], 1, [True,True,True]
    - bf16[1,2,3] in 0..2, bf16[1,2,4] in 0..2, bf16[2,2,2] in 0..2, [2], [1], [0], [1], False, [0], 1, [True,True,True]
    - f64[1,2,2,2], f64[1,2,4,4], f64[2,2,3,3], None, [2], [1], [1], False, [0], 1, [True,True,False]
    - f32[0,2,3], f32[0,3,4], f32[2,3,2], [2], [1], [0], [1], False, [0], 1, [True,True,True]
  rejects:
    - f32[1,2,4,4], f32[1,3,4,4], f32[2,3,2,2], None, [1], [0], [1], False, [0], 1, [True,True,False]

- op: _convolution
  ignore: [benchmark, deterministic, cudnn_enabled, allow_tf32]
  decompose: convolution(input, weight, bias, stride, padding, dilation, transposed, output_padding, groups)
  samples: ["f32[2,4,5], f32[2,2,3], f32[2], [2], [1], [1], False, [0], 2, False, False, True, True"]
  rejects: ["f32[2,4,5], f32[2,3,3], None, [1], [0], [1], False, [0], 1, False, False, True, True"]

# PyTorch's own `convolution` and its gradient hand a device other than the CPU to these two.
- op: convolution_overrideable
  decompose: convolution(input, weight, bias, stride, padding, dilation, transposed, output_padding, groups)
  reference: aten.convolution(input, weight, bias, stride, padding, dilation, transposed, output_padding, groups)
  samples: ["f32[2,4,3,3], f32[4,1,2,3], f32[2], [2,2], [1,0], [1,2], True, [1,0], 2"]
  rejects: ["f32[2,4,5], f32[2,3,3], None, [1], [0], [1], False, [0], 1"]

- op: convolution_backward_overrideable
  decompose: |
    convolution_backward(grad_output, input, weight, None, stride, padding, dilation, transposed, output_padding, groups, output_mask)
  reference: |
    aten.convolution_backward(grad_output, input, weight, [grad_output.size(1)], stride, padding, dilation, transposed, output_padding, groups, output_mask)
  samples:
    - f32[2,4,3,3], f32[2,3,6,5], f32[4,3,3,2], [2,1], [1,0], [1,2], False, [0], 1, [True,True,True]
    - f32[1,2,3], f32[1,2,4], f32[2,1,2], [1], [0], [1], False, [0], 2, [False,True,False]
  rejects: ["f32[1,2,4], f32[1,2,4], f32[2,2,2], [1], [0], [1], False, [0], 1, [True,True,True]"]

# `d` is the number of spatial axes. `any_conv`, at the top, adds the dtypes, the checks and `window`.
- template: conv
  use: any_conv
  same_dtype: [input, weight, bias]
  expect:
    weight: "[c_out, c_group, ..kernel[d]]"
    input: "[n?, groups * c_group, ..size[d]]"
    bias: "[c_out]"
  shape: "[n?, c_out, ..conv_size(size, &window)]"
  lower: Convolution::new(&window, groups, false, input, out).apply(input, weight, bias)

- op: conv1d
  use: conv
  with: {d: 1}
  samples: ["f32[2,3,7], f32[4,3,3], f32[4], 2, 1", "f32[4,6], f32[4,1,3], dilation=2, groups=4"]
  rejects: ["f32[1,3,4,4], f32[2,3,2,2]"]

- op: conv2d
  use: conv
  with: {d: 2}
  samples:
    - f32[2,3,5,4], f32[4,3,3,2], f32[4], [2,1], 1
    - f32[1,4,5,5].channels_last(), f32[4,2,2,2], dilation=2, groups=2
    - f32[4,4,3].permute(2,0,1), f32[2,3,2,2]
    - f32[3,4,4], f32[2,3,2,2].channels_last(), f32[2]
  rejects: ["f32[4,4], f32[2,1,2,2]", "f32[1,3,4], f32[2,3,2]"]

- op: conv3d
  use: conv
  with: {d: 3}
  samples:
    - f32[1,2,3,4,3], f32[3,2,2,2,2], f32[3], [1,2,1], [1,0,0]
    - f32[2,3,3,3], f32[2,1,2,2,2], groups=2
  rejects: ["f32[1,2,3,3], f32[2,2,2,2]"]

- op: conv1d.padding
  use: conv
  with: {d: 1}
  samples: ["f32[2,3,6], f32[2,3,4], f32[2], padding='same'", "f32[3,6], f32[2,3,3], stride=2"]
  rejects: ["f32[1,3,6], f32[2,3,3], padding='full'"]

- op: conv2d.padding
  use: conv
  with: {d: 2}
  samples:
    - f32[1,2,4,5], f32[3,2,2,3], f32[3], padding='same', dilation=[3,2]
    - f32[2,2,4,4].channels_last(), f32[2,1,2,2], padding='same', groups=2
    - f32[2,4,4], f32[3,2,3,3], padding='valid'
  rejects: ["f32[1,2,4,4], f32[3,2,3,3], stride=2, padding='same'"]

- op: conv3d.padding
  use: conv
  with: {d: 3}
  samples: ["f32[1,2,2,3,3], f32[2,2,1,2,3], padding='same'", "f32[2,3,3,3], f32[1,2,2,2,2], f32[1]"]
  rejects: ["f32[1,2,1,3,3], f32[1,2,2,2,2], padding='valid'"]

- template: conv_transpose
  use: any_conv
  same_dtype: [input, weight, bias]
  expect:
    weight: "[c_in, c_group, ..kernel[d]]"
    input: "[n?, c_in, ..size[d]]"
    bias: "[groups * c_group]"
  shape: "[n?, groups * c_group, ..conv_transpose_size(size, &window, output_padding)]"
  lower: Convolution::new(&window, groups, true, input, out).apply(input, weight, bias)

- op: conv_transpose1d
  use: conv_transpose
  with: {d: 1}
  samples: ["f32[2,3,4], f32[3,2,3], f32[2], 2, 1, 1", "f32[4,3], f32[4,1,2], groups=2, dilation=2"]
  rejects: ["f32[1,2,4], f32[3,2,3]"]

- op: conv_transpose2d.input
  use: conv_transpose
  with: {d: 2}
  samples:
    - f32[2,3,3,2], f32[3,2,2,2], f32[2], 2
    - f32[1,2,3,3].channels_last(), f32[2,3,3,3], None, 2, 1, 1
    - f32[2,2,3], f32[2,2,2,3], groups=2, dilation=[2,1]
  rejects: ["f32[1,2,3,3], f32[2,3,3,3], output_padding=1"]

- op: conv_transpose3d.input
  use: conv_transpose
  with: {d: 3}
  samples:
    - f32[1,2,2,2,2], f32[2,3,2,2,2], f32[3], 2
    - f32[2,2,2,2], f32[2,1,3,2,1], None, [2,1,2], [1,0,0], [1,0,1]
  rejects: ["f32[1,2,2,2], f32[2,3,2,2]"]

- op: conv_tbc
  expect: {self: "[steps, batch, inputs]", weight: "[span, inputs, outputs]"}
  decompose: |
    if steps.checked_add(pad.saturating_mul(2)) == Some(span - 1) { new_zeros(self, [0, batch, outputs]) } else {
        contiguous(permute(conv1d(permute(self, [1, 2, 0]), permute(weight, [2, 1, 0]), bias, 1, pad), [2, 0, 1]))
    }
  samples: ["f32[5,2,3], f32[2,3,4], f32[4], 1", "f32[1,2,3], f32[4,3,2], f32[2], 1"]

# The kernels that PyTorch's own `convolution` chooses among.
- template: one_kernel
  ignore: [kernel_size]
  expect: {weight: "[_, _, ..kernel_size]"}

- op: slow_conv_dilated2d
  use: one_kernel
  decompose: conv2d(self, weight, bias, stride, padding, dilation)
  samples: ["f32[2,3,6,5], f32[4,3,3,2], [3,2], f32[4], [2,1], [1,0], [1,2]", "f64[3,4,4], f64[2,3,2,2], [2,2]"]
  rejects: ["f32[1,3,4,4], f32[2,3,2,2], [3,3]"]

- op: slow_conv_dilated3d
  use: one_kernel
  decompose: conv3d(self, weight, bias, stride, padding, dilation)
  samples: ["f32[1,2,4,4,3], f32[3,2,2,2,2], [2,2,2], f32[3], [1,2,1], [1,0,0], [2,1,1]"]

- op: _slow_conv2d_forward
  also: [thnn_conv2d]
  use: one_kernel
  expect: {self: "[_, _, _, _]"}
  decompose: conv2d(self, weight, bias, stride, padding)
  samples:
    - f32[2,3,6,5], f32[4,3,3,2], [3,2], f32[4], [2,1], [1,0]
    - f64[1,3,4,4].channels_last(), f64[2,3,2,2], [2,2], None, [1,1], [0,0]
  rejects: ["f32[1,3,4,4], f32[2,2,2,2], [2,2], None, [1,1], [0,0]"]

- op: _slow_conv2d_backward.output_mask
  use: one_kernel
  decompose: convolution_backward(grad_output, self, weight, None, stride, padding, [1, 1], false, [0, 0], 1, output_mask)
  samples:
    - f32[2,4,3,4], f32[2,3,6,5], f32[4,3,3,2], [3,2], [2,1], [1,0], [True,True,True]
    - f64[1,2,3,3], f64[1,3,4,4], f64[2,3,2,2], [2,2], [1,1], [0,0], [False,True,False]

- op: slow_conv3d_forward
  also: [slow_conv3d]
  use: one_kernel
  expect: {self: "[_, _, _, _, _]"}
  decompose: conv3d(self, weight, bias, stride, padding)
  samples: ["f32[1,2,4,4,3], f32[3,2,2,2,2], [2,2,2], f32[3], [1,2,1], [1,0,0]"]

# PyTorch has these two only for accelerators.
- op: _conv_depthwise2d
  use: one_kernel
  decompose: conv2d(self, weight, bias, stride, padding, dilation, size(self, -3))
  reference: torch.conv2d(self, weight, bias, stride, padding, dilation, self.size(-3))
  samples: ["f32[2,3,6,5], f32[6,1,3,2], [3,2], f32[6], [2,1], [1,0], [1,2]"]

- op: conv_depthwise3d
  use: one_kernel
  decompose: conv3d(self, weight, bias, stride, padding, dilation, size(self, -4))
  reference: torch.conv3d(self, weight, bias, stride, padding, dilation, self.size(-4))
  samples: ["f32[1,2,4,4,3], f32[2,1,2,2,2], [2,2,2], f32[2], [1,2,1], [1,0,0], [2,1,1]"]

- op: slow_conv_transpose2d
  use: one_kernel
  decompose: conv_transpose2d::input(self, weight, bias, stride, padding, output_padding, 1, dilation)
  samples: ["f32[2,3,3,2], f32[3,2,3,2], [3,2], f32[2], [2,3], [1,0], [1,2], [1,2]"]

- op: slow_conv_transpose3d
  use: one_kernel
  decompose: conv_transpose3d::input(self, weight, bias, stride, padding, output_padding, 1, dilation)
  samples: ["f32[1,2,2,2,2], f32[2,3,3,2,1], [3,2,1], f32[3], [2,1,2], [1,0,0], [1,0,1]"]
