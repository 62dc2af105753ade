# The gradients of views: that of the part, among zeros.

- op: slice_backward
  expect: {grad_output: part.sizes()}
  broadcast: [grad_output]
  let:
    part: sliced(&Meta::contiguous(grad_output.dtype(), input_sizes)?, dim, Some(start), Some(end), step)
  decompose: among_zeros(grad_output, input_sizes, &part)
  samples:
    - f32[4,2], [4,5], 1, 1, -2, 1
    - f32[2,3].permute(1,0), [7,2], 0, 1, 9223372036854775807, 2
    - i64[], [2,3], -1, -9, 2, 1
    - f32[1], [4], 0, 1, 4, 1000
    - f32[0], [4], 0, 3, 1, 1
  rejects: ["f32[3], [4], 0, 0, 2, 1", "f32[2], [4], 0, 0, 2, 0", "f32[2], [4], 1, 0, 2, 1"]

- op: select_backward
  let:
    part: selected(&Meta::contiguous(grad_output.dtype(), input_sizes)?, dim, index)
  decompose: among_zeros(grad_output, input_sizes, &part)
  samples: ["f32[2,4], [2,3,4], 1, -1", "f32[3,2].permute(1,0), [2,3,2], -1, 0", "i64[], [3], 0, 1"]
  rejects: ["f32[2], [2,3], 1, 3", "f32[3], [2,3], 1, 0"]

- op: diagonal_backward
  decompose: diagonal_scatter(new_zeros(grad_output, input_sizes), grad_output, offset, dim1, dim2)
  samples: ["f32[3], [3,3], 0, 0, 1", "f32[2,2].permute(1,0), [4,2,3], -1, -1, 0", "f32[0], [2,2], 5, 0, 1"]
  rejects: ["f32[3], [3,3], 1, 0, 1"]

- op: unfold_backward
  # The windows' length is the gradient's last size.
  ignore: [size]
  let:
    windows: unfolded(&Meta::contiguous(grad_in.dtype(), input_sizes)?, dim, size, step)
  require:
    - that: grad_in.sizes() == windows.sizes()
      else: The gradient must have the sizes of the windows.
  shape: input_sizes
  widen: true
  lower: overlap_add(grad_in, axis(out, dim), step, out)
  samples:
    - f32[3,3], [7], 0, 3, 2
    - f32[2,3,2], [2,7], 1, 2, 2
    - f32[2,2,2].permute(2,0,1), [6,2], -2, 2, 3
    - bf16[3,40], [42], 0, 40, 1
    - i64[1,2], [3], 0, 2, 9223372036854775807
    - f32[1], [], 0, 1, 1
    - f32[4,0], [3], 0, 0, 1
  rejects: ["f32[3,3], [7], 0, 3, 0"]
