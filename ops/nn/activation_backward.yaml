# The gradients of activations and of softmax. Where an entry has a `rule`, the result is laid out
# as its input rather than as the gradient that it is given.

- op: threshold_backward
  kind: pointwise
  dtypes: [int, float]
  require:
    - that: fits_in(threshold, promoted.widened())
      else: The threshold overflows the dtype.
  rule: &input_first pointwise(promoted, &[&self, &grad_output])
  lower: select(le(self, cast(threshold, self.dtype())), 0, grad_output)
  samples: ["f32[3,2], f32[2,3].permute(1,0), 0", "f32[3]=[1,inf,2], f32[3]=[nan,0,1], 0", "bf16[3], bf16[], 0.5", "i64[3], i64[3]=[1,2,-1], 1.5"]
  rejects: ["bool[2], bool[2], 0", "f32[2], f32[3], 0"]

- op: hardtanh_backward
  kind: pointwise
  dtypes: [float]
  require:
    - that: fit_as_reals(&[min_val, max_val], promoted.widened())
      else: A bound overflows the dtype.
  lower: select(gt(self, min_val) & lt(self, max_val), grad_output, 0)
  samples: ["f32[2,3].permute(1,0), f32[3,2], -1, 1", "f32[5], f32[5]=[0,6,3,-inf,nan], 0, 6", "bf16[3], bf16[3], -0.5, 0.7"]
  rejects: ["i64[2], i64[2], 0, 1"]

- op: leaky_relu_backward
  kind: pointwise
  dtypes: [float]
  ignore: [self_is_result]
  require:
    - that: fit_as_reals(&[negative_slope], promoted.widened())
      else: The slope overflows the dtype.
    - that: "!self_is_result || negative_slope.to_f64() >= 0.0"
      else: With a negative slope, the in-place form has no gradient. Use the one that is not in place.
  rule: *input_first
  lower: select(gt(self, 0), grad_output, grad_output * negative_slope)
  samples: ["f32[3,2], f32[2,3].permute(1,0), 0.1, True", "f32[3], f32[3]=[nan,0,inf], -2, False", "bf16[3], bf16[3], 0.01, False"]
  rejects: ["f32[2], f32[2], -1, True", "i64[2], i64[2], 1, False"]

- op: rrelu_with_noise_backward
  decompose: |
    let slope = (lower.to_f64() + upper.to_f64()) / 2.0;
    if training { mul::Tensor(noise, grad_output) } else { leaky_relu_backward(grad_output, self, slope, self_is_result) }
  samples: ["f32[2,3], f32[2,3], f32[2,3] in 0..1, 0.1, 0.3, True, False", "f32[3,2], f32[2,3].permute(1,0), f32[0], 0.1, 0.3, False, True"]
  rejects: ["f32[2], f32[2], f32[2], -1, 0, False, True"]

- op: _prelu_kernel_backward
  kind: pointwise
  dtypes: [float]
  require:
    - that: weight.dtype() == self.dtype() && grad_output.dtype() == self.dtype()
      else: The weight and the gradient must have the input's dtype.
  returns:
    grad_input: &weighted {rule: "pointwise(promoted, &[&self, &weight, &grad_output])"}
    grad_weight: *weighted
  lower: (select(gt(self, 0), grad_output, weight * grad_output), select(gt(self, 0), 0, self * grad_output))
  samples: ["f32[3,2], f32[2,3].permute(1,0), f32[1,2]", "bf16[3], bf16[3]=[nan,0,2], bf16[]"]
  rejects: ["f32[2], f32[2], f64[2]"]

- op: elu_backward
  kind: pointwise
  dtypes: [float]
  require:
    - that: fit_as_reals(&[alpha, scale, input_scale], promoted.widened())
      else: A factor overflows the dtype.
    - that: "!is_result || alpha.to_f64() >= 0.0"
      else: With a negative `alpha`, the in-place form has no gradient. Use the one that is not in place.
  lower: |
    let (x, depth) = (self_or_result, cast(alpha, self_or_result.dtype()) * scale);
    let slope = if is_result { x + depth } else { exp(x * input_scale) * depth };
    grad_output * select(gt(x, 0), scale, slope * input_scale)
  samples: ["f32[2,3].permute(1,0), 1, 1, 1, False, f32[3,2]", "f64[4], 2, 3, 0.5, True, f64[4]", "f32[4], 2, 3, 0.5, False, f32[4]=[0,inf,-inf,nan]", "bf16[4], 0.1, 1, 2, False, bf16[4]"]
  rejects: ["f32[2], -1, 1, 1, True, f32[2]", "i64[2], 1, 1, 1, False, i64[2]"]

- op: gelu_backward
  kind: pointwise
  dtypes: [float]
  out: refuse
  require:
    - that: matches!(approximate, "none" | "tanh")
      else: The approximation must be "none" or "tanh".
  lower: grad_output * if approximate == "tanh" { approximate_gelu_slope(self) } else { gelu_slope(self) }
  samples:
    - f32[2,3].permute(1,0), f32[3,2]
    - f32[6], f32[6] in -5..5, approximate='tanh'
    - f64[4], f64[4]=[nan,inf,-10,1]
    - f32[4], f32[4]=[-100,100,1e4,0], approximate='tanh'
    - bf16[4], bf16[4]
  rejects: ["i64[2], i64[2]", "f32[2], f32[2], approximate='sigmoid'"]

- op: sigmoid_backward
  kind: pointwise
  dtypes: [float, complex]
  lower: grad_output * conj((1 - output) * output)
  samples: &of_results ["f32[2,3].permute(1,0), f32[3,2] in 0..1", "bf16[3], bf16[3] in 0..1", "f64[2], f32[]", "c64[2], c64[2]"]
  rejects: &integers ["i64[2], i64[2]"]

- op: tanh_backward
  kind: pointwise
  dtypes: [float, complex]
  lower: grad_output * conj(1 - output * output)
  samples: *of_results
  rejects: *integers

- op: silu_backward
  kind: pointwise
  dtypes: [float]
  lower: |
    let gate = logistic(self);
    grad_output * gate * (1 + self * (1 - gate))
  samples: &of_inputs ["f32[2,3].permute(1,0), f32[3,2] in -4..4", "f32[7], f32[7]=[inf,-inf,100,-100,3,-3,nan]", "bf16[3], bf16[3]"]
  rejects: *integers

- op: mish_backward
  kind: pointwise
  dtypes: [float]
  lower: |
    let gate = tanh(log1p(exp(self)));
    grad_output * (gate + self * logistic(self) * (1 - gate * gate))
  samples: *of_inputs
  rejects: *integers

- op: hardsigmoid_backward
  kind: pointwise
  dtypes: [float]
  lower: select(lt(abs(self), 3), grad_output / 6, 0)
  samples: *of_inputs
  rejects: *integers

- op: hardswish_backward
  kind: pointwise
  dtypes: [float]
  lower: select(le(self, -3), 0, select(ge(self, 3), grad_output, grad_output * (self / 3 + 0.5)))
  samples: *of_inputs
  rejects: *integers

- op: softplus_backward
  kind: pointwise
  dtypes: [float]
  require:
    - that: fit_as_reals(&[beta, threshold], promoted.widened())
      else: "`beta` or the threshold overflows the dtype."
  lower: |
    let odds = exp(self * beta);
    select(gt(self * beta, threshold), grad_output, grad_output * odds / (odds + 1))
  samples: ["f32[2,3].permute(1,0), f32[3,2], 1, 20", "f32[5], f32[5]=[nan,inf,-inf,100,-100], 1, 20", "f64[6], f64[6], 2, 1", "bf16[3], bf16[3], -0.5, 20"]
  rejects: ["i64[2], i64[2], 1, 20"]

- op: log_sigmoid_backward
  dtypes: [float]
  same_dtype: [self, buffer, grad_output]
  expect: {self: "[..size]", buffer: "[..size]", grad_output: "[..size]"}
  like: grad_output
  widen: true
  lower: |
    let tail = buffer / (1 + buffer);
    select(lt(self, 0), 1 - tail, tail) * grad_output
  samples: ["f32[3,2], f32[3,2], f32[3,2] in 0..1", "bf16[3], bf16[3]=[0,-1,inf], bf16[3]=[1,0.37,0]"]
  rejects: ["f32[2], f32[3], f32[3]", "f32[2], f64[2], f64[2]"]

- op: hardshrink_backward
  kind: pointwise
  dtypes: [float]
  widen: false
  require: &threshold_fits
    - that: fit_as_reals(&[lambd], promoted)
      else: "`lambd` overflows the dtype."
  lower: select(gt(abs(self), lambd), grad_out, 0)
  samples: &shrunk ["f32[2,3].permute(1,0), f32[3,2], 0.5", "f32[4], f32[4]=[1,-1,inf,nan], 1", "bf16[2], bf16[2]=[0.3,1], 0.3"]
  rejects: ["i64[2], i64[2], 1"]

- op: softshrink_backward
  kind: pointwise
  dtypes: [float]
  widen: false
  require: *threshold_fits
  lower: select(gt(abs(self), lambd), grad_output, 0)
  samples: *shrunk
  rejects: ["i64[2], i64[2], 1"]

- op: glu_backward
  dtypes: [float]
  require:
    - require_gradient(grad_output, &gated(self, dim))
  shape: self.sizes()
  widen: true
  lower: |
    let (axis, half) = (axis(self, dim), size(grad_output, dim));
    let gate = logistic(narrow(self, axis, half, half));
    concatenate(&[gate * grad_output, (1 - gate) * gate * narrow(self, axis, 0, half) * grad_output], axis)
  samples: ["f32[2,2], f32[2,4], -1", "f32[2,2], f32[2,4].permute(1,0), 0", "bf16[2,1,3], bf16[2,2,3], 1", "f32[2,0], f32[2,0], 1"]
  rejects: ["f32[2,1], f32[2,3], 1", "f32[3], f32[4], 0"]

# Forward mode, for `glu` and for its gradient.
- op: glu_jvp
  decompose: |
    let half = size(glu, dim);
    let gate = sigmoid(narrow(x, dim, half, half));
    let by_gate = mul::Tensor(narrow(dx, dim, half, half), rsub::Scalar(gate, 1));
    add::Tensor(mul::Tensor(narrow(dx, dim, 0, half), gate), mul::Tensor(glu, by_gate))
  samples: ["f32[2,3], f32[2,6], f32[2,6], -1", "f64[1,2], f64[2,2], f64[2,2], 0"]

- op: glu_backward_jvp
  decompose: |
    let half = size(grad_glu, dim);
    let (a, da, gate) = (narrow(x, dim, 0, half), narrow(dx, dim, 0, half), sigmoid(narrow(x, dim, half, half)));
    let (rest, db, grad_a) = (rsub::Scalar(gate, 1), narrow(dx, dim, half, half), narrow(grad_x, dim, 0, half));
    let first = addcmul(mul::Tensor(dgrad_glu, gate), grad_a, mul::Tensor(db, rest));
    let second = addcmul(mul::Tensor(first, a), grad_a, addcmul(da, a, mul::Tensor(db, gate), value = -1));
    cat([first, mul::Tensor(second, rest)], dim)
  samples: ["f32[2,6], f32[2,3], f32[2,6], f32[2,3], f32[2,6], -1", "f64[2,2], f64[1,2], f64[2,2], f64[1,2], f64[2,2], 0"]
