# Activation functions.

- op: relu
  kind: pointwise
  dtypes: [int, float]
  out: refuse
  lower: maximum(self, 0)
  samples: ["f32[2,3,2,2].channels_last()", "f32[4]=[nan,inf,-inf,-0.0]", "bf16[2]=[nan,-1]", "i64[3]", "f32[0]"]
  rejects: ["bool[2]", "c64[2]"]

- op: hardtanh
  dtypes: [int, float]
  out: refuse
  decompose: clamp(self, pointwise::bound_like(min_val, self.dtype()), pointwise::bound_like(max_val, self.dtype()))
  samples: ["f32[2,3].permute(1,0)", "f32[4]=[nan,inf,-inf,3], 0, 6", "f16[3], 1, -1", "i64[4]=[-3,-1,1,3], -1.5, 1.5", "u8[3], -1, 2"]
  rejects: ["bool[2]", "f16[2], -1e9, 1e9", "i64[2], -inf, inf"]

- op: relu6
  decompose: hardtanh(self, 0, 6)
  samples: ["f32[2,3] in -9..9.permute(1,0)", "bf16[3]=[nan,inf,-inf]", "i64[4]"]
  rejects: ["bool[2]"]

- op: threshold
  kind: pointwise
  dtypes: [int, float]
  require:
    - that: fits_in(threshold, promoted.widened()) && fits_in(value, promoted)
      else: The threshold or the value overflows the dtype.
  lower: select(le(self, cast(threshold, self.dtype())), cast(value, self.dtype()), self)
  samples: ["f32[2,3].permute(1,0), 0.5, -inf", "f32[3]=[nan,1,2], 1, 7", "f16[1]=[0.1], 0.09999, 7", "i64[3]=[1,2,-1], 1.5, 7.5"]
  rejects: ["bool[2], 0, 1", "f16[2], 0, 1e9", "u8[2], 300, 0"]

- op: leaky_relu
  kind: pointwise
  dtypes: [float]
  out: refuse
  require:
    - that: fit_as_reals(&[negative_slope], promoted.widened())
      else: The slope overflows the dtype.
  lower: select(gt(self, 0), self, self * negative_slope)
  samples: ["f32[2,3].permute(1,0)", "f32[4]=[nan,inf,-inf,0], 0", "f16[2]=[-0.001,1], 1e5", "f64[3], -2"]
  rejects: ["i64[2]", "f32[2], 1e39"]

- op: _prelu_kernel
  kind: pointwise
  dtypes: [float]
  require:
    - that: weight.dtype() == self.dtype()
      else: The weight must have the input's dtype.
  lower: select(gt(self, 0), self, self * weight)
  samples: ["f32[2,3].permute(1,0), f32[2]", "bf16[3]=[nan,-inf,2], bf16[]"]
  rejects: ["f32[2], f64[2]", "i64[2], i64[2]"]

- op: prelu
  decompose: _prelu_kernel(self, reshape(weight, slope_sizes(self, weight)))
  samples: ["f32[2,3,2,2].channels_last(), f32[3]", "f32[2,3], f32[1]", "f64[3], f64[]", "f32[]=[-1], f32[1]"]
  rejects: ["f32[3], f32[3]", "f32[2,3], f32[2]", "f32[2,2], f32[1,2]"]

- op: elu
  kind: pointwise
  dtypes: [float]
  out: refuse
  require:
    - that: fit_as_reals(&[alpha, scale, input_scale], promoted.widened())
      else: A factor overflows the dtype.
  lower: select(lt(self, 0), expm1(self * input_scale) * alpha, self) * scale
  samples: ["f32[2,3].permute(1,0)", "f32[5]=[nan,inf,-inf,0,-1e-8], 2, 3, 0.5", "bf16[4], 0.1", "f64[3], input_scale=-1"]
  rejects: ["i64[2]", "f32[2], 1e39"]

- op: selu
  decompose: elu(self, 1.6732632423543772, 1.0507009873554805)
  samples: ["f32[2,3].permute(1,0)", "f64[3]=[nan,-inf,-1]"]
  rejects: ["i64[2]"]

- op: celu
  out: refuse
  require:
    - that: alpha.to_bool()
      else: "`alpha` must not be zero."
  decompose: elu(self, alpha, 1.0, 1.0 / alpha.to_f64())
  samples: ["f32[2,3].permute(1,0)", "f64[4], 0.5", "f16[4], -2"]
  rejects: ["f32[2], 0", "i64[2]"]

- op: gelu
  kind: pointwise
  dtypes: [float]
  out: refuse
  require:
    - that: matches!(approximate, "none" | "tanh")
      else: The approximation must be "none" or "tanh".
  lower: self * if approximate == "tanh" { approximate_normal_cdf(self) } else { normal_cdf(self) }
  samples:
    - f32[2,3].permute(1,0)
    - f32[6] in -5..5, approximate='tanh'
    - f64[5]=[nan,inf,-inf,-10,1]
    - f32[5]=[nan,inf,-inf,-1e9,1e20], approximate='tanh'
    - f32[3]=[-1e9,-100,1e20]
    - bf16[4]
  rejects: ["i64[2]", "f32[2], approximate='sigmoid'"]

- op: sigmoid
  also: [special_expit]
  kind: pointwise
  promote: {to: float}
  dtypes: [float, complex]
  lower: logistic(self)
  samples: ["c64[3]", "f32[2,3].permute(1,0)", "f32[5]=[nan,inf,-inf,100,-100]", "f16[3]", "f64[3]", "bool[2]=[0,1]"]

- op: silu
  kind: pointwise
  dtypes: [float, complex]
  out: refuse
  lower: self * logistic(self)
  samples: ["f32[2,3,2,2].channels_last()", "f32[5]=[nan,inf,-inf,100,-1e30]", "bf16[3]", "f64[3]"]
  rejects: ["i64[2]"]

- op: mish
  kind: pointwise
  dtypes: [float]
  out: refuse
  lower: self * tanh(log1p(exp(self)))
  samples: ["f32[2,3].permute(1,0)", "f32[5]=[nan,inf,-inf,100,-100]", "f16[3]"]
  rejects: ["i64[2]"]

- op: hardsigmoid
  kind: pointwise
  dtypes: [float]
  out: refuse
  lower: minimum(maximum(self + 3, 0), 6) / 6
  samples: ["f32[2,3] in -4..4.permute(1,0)", "f32[5]=[nan,inf,-inf,3,-3]", "bf16[3]"]
  rejects: ["i64[2]"]

- op: hardswish
  kind: pointwise
  dtypes: [float]
  out: refuse
  lower: self * minimum(maximum(self + 3, 0), 6) / 6
  samples: ["f32[2,3] in -4..4.permute(1,0)", "f32[5]=[nan,inf,-inf,3,-3]", "bf16[3]"]
  rejects: ["i64[2]"]

- op: softplus
  kind: pointwise
  dtypes: [float]
  out: refuse
  require:
    - that: fit_as_reals(&[beta, threshold], promoted.widened())
      else: "`beta` or the threshold overflows the dtype."
  lower: select(gt(self * beta, threshold), self, log1p(exp(self * beta)) / beta)
  samples: ["f32[2,3].permute(1,0)", "f32[5]=[nan,inf,-inf,100,-100]", "f64[6], 2, 1", "f16[3], -0.5", "f32[2]=[1,100], 1, 200"]
  rejects: ["i64[2]", "f32[2], 1e39"]

- op: log_sigmoid_forward
  kind: pointwise
  dtypes: [float]
  strides: contiguous
  out: refuse
  returns: {output: {}, buffer: {}}
  lower: |
    let decay = exp(-abs(self));
    (minimum(self, 0) - log1p(decay), decay)
  samples: ["f32[2,3].permute(1,0)", "f32[5]=[nan,inf,-inf,100,-100]", "bf16[3]"]
  rejects: ["i64[2]"]

- op: log_sigmoid
  out: refuse
  decompose: log_sigmoid_forward(self).0
  samples: ["f32[2,3].permute(1,0)", "f64[]"]
  rejects: ["i64[2]"]

- op: glu
  dtypes: [float]
  rule: gated(self, dim)
  widen: true
  out: cast
  lower: |
    let (axis, half) = (axis(self, dim), size(out, dim));
    narrow(self, axis, 0, half) * logistic(narrow(self, axis, half, half))
  samples: ["f32[2,4]", "f32[2,4].permute(1,0), 0", "bf16[2,2,3], -2", "f32[1,4,2,2].channels_last(), 1", "f32[2,0]"]
  rejects: ["f32[2,3]", "f32[]", "f32[2], 1", "i64[2]"]

- op: hardshrink
  kind: pointwise
  dtypes: [float]
  widen: false
  out: refuse
  lower: select(le(abs(self), lambd), 0, self)
  samples: &shrunk ["f32[2,3].permute(1,0)", "f64[5]=[nan,inf,-1,1,0.5], 1", "bf16[4], 0.25"]
  rejects: ["i64[2]"]

- op: softshrink
  kind: pointwise
  dtypes: [float]
  require:
    - that: lambd.to_f64() >= 0.0 && fit_as_reals(&[lambd], promoted)
      else: "`lambd` must be from 0 to the largest value of the dtype."
  out: refuse
  lower: select(le(abs(self), lambd), 0, self - sign(self) * lambd)
  samples: *shrunk
  rejects: ["i64[2]", "f32[2], -1"]

- op: _add_relu.Tensor
  also: [_add_relu.Scalar]
  kind: pointwise
  dtypes: [i8, i16, i32, i64, f32, f64]
  lower: maximum(self + scale(other, alpha), 0)
  samples: ["f32[2,3].permute(1,0), f32[2], alpha=2", "i64[4], i64[4]"]

- op: _add_relu.out
  decompose: cast_to_out(out, _add_relu::Tensor(self, other, alpha = alpha))
  samples: ["f32[2,3], f32[3], alpha=2, out=f32[0]", "i64[4], i64[4], out=i64[4]"]
  rejects: ["f32[2], f32[2], out=i64[2]"]
