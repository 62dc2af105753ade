# Softmax, its logarithm, and their gradients.

- op: softmax.int
  promote: &to_dtype {args: [self]}
  widen: true
  dtypes: [float]
  let: {over: "reduced_axes(self, dim)"}
  shape: self.sizes()
  lower: softmax_over(self, &over)
  samples: &rows
    - f32[2,3,4].permute(2,0,1), -1
    - f32[2,3,2,2].channels_last(), 1
    - f32[5,2]=[1000,1001,-inf,0,-inf,-inf,inf,1,nan,1], 1
    - bf16[300], 0
    - f16[2,3], 1, f32
    - i64[3], 0, f64
    - f32[2,0], 1
    - f32[], 0
  rejects: &no_rows ["f32[2], 1", "i64[2], 0", "f32[2], 0, i64"]

- op: log_softmax.int
  promote: *to_dtype
  widen: true
  dtypes: [float]
  let: {over: "reduced_axes(self, dim)"}
  shape: self.sizes()
  lower: log_softmax_over(self, &over)
  samples: *rows
  rejects: *no_rows

- op: _safe_softmax
  promote: *to_dtype
  widen: true
  dtypes: [float]
  let: {over: "reduced_axes(self, dim)"}
  shape: self.sizes()
  lower: safe_softmax_over(self, &over)
  samples: *rows
  rejects: *no_rows

- op: _softmax
  require: &same_dtype
    - that: "!half_to_float"
      else: "`half_to_float` is for CUDA alone. Pass a `dtype` to the softmax instead."
  ignore: [half_to_float]
  decompose: softmax::int(self, dim)
  samples: &plain_rows ["f32[2,3].permute(1,0), 0, False", "f16[2,3], -1, False", "f64[2]=-inf, 0, False"]
  rejects: &no_plain_rows ["f16[2], 0, True", "i64[2], 0, False"]

- op: _log_softmax
  require: *same_dtype
  ignore: [half_to_float]
  decompose: log_softmax::int(self, dim)
  samples: *plain_rows
  rejects: *no_plain_rows

- op: special_softmax
  decompose: softmax::int(self, dim, dtype)
  samples: &special ["f32[2,3].permute(1,0), 0", "bf16[3], -1, dtype=f32"]

- op: special_log_softmax
  decompose: log_softmax::int(self, dim, dtype = dtype)
  samples: *special

- op: _softmax_backward_data
  dtypes: [float]
  same_dtype: [output, grad_output]
  ignore: [input_dtype]
  expect: {output: "[..size]", grad_output: "[..size]"}
  let: {over: "reduced_axes(output, dim)"}
  require: &not_to_half
    - that: input_dtype != f16 || grad_output.dtype() != f32
      else: The gradient of `half_to_float` is for CUDA alone.
  shape: "[..size]"
  widen: true
  lower: output * (grad_output - spread_over(sum_over(grad_output * output, &over), output, &over))
  samples: &softmax_rows
    - f32[2,3,4].permute(2,0,1), f32[4,2,3] in -1..1, -1, f32
    - f32[2,3,2,2].channels_last(), f32[2,3,2,2] in -1..1.channels_last(), 1, f32
    - bf16[2,40] in 0..1, bf16[2,40] in 0..0.05, 1, bf16
    - f64[], f64[], 0, f64
    - f32[2,0], f32[2,0], 1, f32
  rejects: &no_softmax_rows ["f32[2], f32[2], 1, f32", "f32[2], f64[2], 0, f32", "i64[2], i64[2], 0, i64"]

- op: _log_softmax_backward_data
  dtypes: [float]
  same_dtype: [output, grad_output]
  ignore: [input_dtype]
  expect: {output: "[..size]", grad_output: "[..size]"}
  let: {over: "reduced_axes(output, dim)"}
  require: *not_to_half
  shape: "[..size]"
  widen: true
  lower: grad_output - exp(output) * spread_over(sum_over(grad_output, &over), output, &over)
  samples: *softmax_rows
  rejects: *no_softmax_rows

# A mask is true where an element is left out. For attention's scores it can be a matrix: of the
# queries and the keys if its type is 0, and of the batch and the keys if it is 1.
- op: _masked_softmax
  expect:
    mask: |
      if self.rank() != 4 || mask.rank() != 2 || mask_type == Some(2) { bool[..self.sizes()] }
      else { bool[size(self, if mask_type == Some(1) { 0 } else { 2 }), size(self, 3)] }
  require:
    - that: matches!(mask_type, None | Some(0..=2))
      else: "`mask_type` must be 0, 1 or 2."
  decompose: |
    let is_padding = mask.rank() < self.rank() && mask_type == Some(1);
    let hidden = if is_padding { unsqueeze(unsqueeze(mask, 1), 1) } else { mask };
    softmax::int(masked_fill::Scalar(self, hidden, f64::NEG_INFINITY), dim.unwrap_or(-1))
  samples:
    - f32[2,3], bool[2,3]=[1,0,0,1,1,1], 1, 2
    - f64[3,2], bool[3,2]=[1,0,0,1,0,0], 0, 2
    - f32[2,2,3,3], bool[2,3]=[0,0,1,0,1,1], 3, 1
    - f32[2,2,2,2], bool[2,2]=[0,1,0,0], 3, 0
  rejects: ["f32[2,3], bool[3], 1, 2", "f32[2], f32[2], 0, 2"]

- op: _masked_softmax_backward
  expect: {grad_output: "[..size]", output: "[..size]", mask: "bool[..size]"}
  decompose: |
    let (kept, slope) = (masked_fill::Scalar(output, mask, 0), masked_fill::Scalar(grad_output, mask, 0));
    masked_fill::Scalar(_softmax_backward_data(slope, kept, dim.unwrap_or(-1), output.dtype()), mask, 0)
  samples: ["f32[2,3], f32[2,3] in 0..1, bool[2,3]=[1,0,0,1,1,1], 1", "f64[3,2], f64[3,2] in 0..1, bool[3,2]=[1,0,0,1,0,0], 0"]
  rejects: ["f32[2,3], f32[2,3], bool[3], 1"]
