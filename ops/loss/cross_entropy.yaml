# Cross entropy, binary or over classes, and the negative log-likelihood. `reduction` is 0 for none, 1 for the mean
# and 2 for the sum.

- op: cross_entropy_loss
  dtypes: [float]
  require:
    - that: label_smoothing <= 1.0
      else: "`label_smoothing` must be at most 1."
    - that: "!is_soft || ignore_index < 0"
      else: "`ignore_index` does not apply to probabilities."
  static: [label_smoothing]
  # A target with the input's sizes holds probabilities. Any other holds class indices.
  expect:
    self: "[c] | [n, c, ..size]"
    target: if is_soft { [..] } else if n.is_some() { [n?, ..size] } else { [] | [1] }
    weight: "[c]"
  let:
    is_soft: self.sizes() == target.sizes()
    loss_dtype: cross_entropy_dtype(self, target, weight, is_soft)
    loss: ClassLoss::new(self, loss_dtype, reduction, ignore_index)
  shape: if reduction == 0 { [n?, ..size] } else { [] }
  dtype: loss_dtype
  widen: true
  lower: loss.of_logits(self, target, weight, label_smoothing)
  # PyTorch's own finds the total weight of a smoothed mean with `masked_select`, on the host.
  expansion: |
    expand(self, target, weight, reduction, ignore_index, label_smoothing)
    if weight is None or label_smoothing <= 0 or reduction != 1 or target.is_floating_point() else
    expand(self, target, weight, 2, ignore_index, label_smoothing)
    / (lambda kept: weight.gather(0, target.flatten() * kept).where(kept, 0).sum())(target.flatten() != ignore_index)
  samples:
    - f32[4,3], i64[4] in 0..3
    - f32[4,3], i64[4]=[2,-100,0,1], f32[3] in 0..2, label_smoothing=0.2
    - f32[2,3,2,2].channels_last(), i64[2,2,2] in 0..3.permute(0,2,1), None, 0, 1, 0.1
    - f32[2,3,4], i64[2,4] in 0..3, f32[3], 2
    - f32[3,2]=[1000,-inf,nan,1,0,-1000], i64[3]=[0,255,1], None, 0, 255
    - f32[2,3], i64[2]=-100
    - f32[3], i64[]=2, None, 0
    - bf16[4,3], u8[4] in 0..3
    - f32[0,3], i64[0]
    # Probabilities.
    - f32[2,3,2].permute(2,1,0), f32[2,3,2] in 0..1, f32[3], label_smoothing=0.1
    - f32[2,3], f64[2,3] in 0..1, None, 0
    - f32[3], f32[3] in 0..1, f32[3], 2
    - f32[2,0], f32[2,0]
  rejects:
    - f32[2,3], i64[2]=[0,3]
    - f32[2,3], i64[2]=[-1,0]
    - f32[2,0], i64[2]=0
    - f32[2,3], i64[3]=0
    - f32[2,3], i32[2]=0
    - f32[2,3], i64[2]=0, f32[2]
    - f32[2,3], i64[2]=0, label_smoothing=1.5
    - f32[2,3], i64[2,3]=0
    - f32[2,3], f32[2,3], ignore_index=1
    - f32[], f32[]

- template: nll
  dtypes: [float]
  require:
    - require_class_indices(self, target, weight)
  let:
    loss: ClassLoss::new(self, self.dtype(), reduction, ignore_index)
  widen: true

- op: nll_loss_nd
  use: nll
  expect:
    self: "[c] | [n, c, ..size]"
    target: if n.is_some() { [n?, ..size] } else { [] | [1] }
    weight: "[c]"
  shape: if reduction == 0 { [n?, ..size] } else { [] }
  lower: loss.of_log_probabilities(self, target, weight).0
  samples: ["f32[4,3], i64[4] in 0..3", "f32[2,3,4].permute(2,1,0), i64[4,2] in 0..3, f32[3], 0, 1", "f64[1,2,1,2,2], i64[1,1,2,2] in 0..2, None, 2", "f32[2,3,0], i64[2,0]"]
  rejects: ["f32[2,3,2], i64[2,3]=0", "f32[2,3,2], i64[2,2]=3", "f32[2,3,2], u8[2,2]=0"]

- op: nll_loss_forward
  use: nll
  expect:
    self: "[n?, c]"
    target: if n.is_some() { [n?] } else { [] | [1] }
    weight: "[c]"
  returns:
    output: {shape: "if reduction == 0 { [n?] } else { [] }"}
    total_weight: {shape: "[]"}
  lower: loss.of_log_probabilities(self, target, weight)
  samples:
    - f32[3,4].permute(1,0), i64[4] in 0..3, f32[3] in 0..2, 1, 1
    - f32[2,2]=[nan,1,-inf,2], i64[2]=[-100,1], None, 0, -100
    - f32[3], i64[1]=1, f32[3], 0, -100
    - f16[4,3] in -2..0, u8[4] in 0..3, None, 2, -100
    - f32[0,3], i64[0], None, 1, -100
  rejects: ["f32[2,3], i64[2]=[0,3], None, 1, -100", "f32[2,3,1], i64[2,1]=0, None, 1, -100", "f32[2,3], i64[2]=0, f64[3], 1, -100"]

- op: nll_loss
  decompose: nll_loss_forward(self, target, weight, reduction, ignore_index).0
  samples: ["f32[3,4].permute(1,0), i64[4] in 0..3", "f32[4,3], i64[4] in 0..3, f32[3], 0, 2"]
  rejects: ["f32[2,3], i64[2]=3"]

- op: nll_loss2d_forward
  use: nll
  expect: {self: "[n, c, h, w]", target: "[n, h, w]", weight: "[c]"}
  returns:
    output: {shape: "if reduction == 0 { [n, h, w] } else { [] }"}
    total_weight: {shape: "[]"}
  lower: loss.of_log_probabilities(self, target, weight)
  samples:
    - f32[2,3,2,2].channels_last(), i64[2,2,2] in 0..3, f32[3] in 0..2, 1, 0
    - f32[2,3,2,2], i64[2,2,2] in 0..3.permute(0,2,1), None, 0, -100
    - f64[1,2,1,2], i64[1,1,2]=-100, None, 2, -100
  rejects: ["f32[2,3], i64[2]=0, None, 1, -100", "f32[1,2,1,2], i64[1,1,2]=2, None, 1, -100"]

- op: nll_loss2d
  decompose: nll_loss2d_forward(self, target, weight, reduction, ignore_index).0
  samples: ["f32[2,3,2,2].channels_last(), i64[2,2,2] in 0..3", "f32[1,3,2,2], i64[1,2,2] in 0..3, f32[3], 0, 2"]
  rejects: ["f32[1,2,1,2], i64[1,2,1]=0"]

- op: binary_cross_entropy
  same_dtype: [self, target]
  expect: {self: "[..size]", weight: "[..size]"}
  broadcast: [weight]
  shape: if reduction == 0 { [..size] } else { [] }
  strides: loss_strides(out, self, self)
  dtypes: [float]
  require:
    - require_real_weights(&[weight])
  let:
    paired: paired_sizes(self, target)
    reduce: LossReduction::new(reduction)
  widen: true
  lower: reduce.of(weighted_by(binary_entropy(self, reshape(target, &paired)), weight))
  samples:
    - f32[2,3] in 0..1, f32[2,3] in 0..1
    - f32[2,3] in 0..1.permute(1,0), f32[3,2] in 0..1, f64[2], 0
    - f32[4]=[0,0,1,1], f32[4]=[0,1,0,1], None, 0
    - bf16[4] in 0..1, bf16[4] in 0..1, None, 2
    - f32[3,1] in 0..1, f32[3] in 0..1, None, 0
    - f32[2,1,3] in 0..1, f32[3,1] in 0..1
    - f32[0], f32[0]
  rejects: ["f32[2]=[0.5,1.5], f32[2]=0", "f32[1]=nan, f32[1]=0", "f32[2]=0.5, f32[2]=[0,-1]", "f32[2]=0, f64[2]=0", "f32[2]=0, f32[2]=0, f32[3]", "f32[2]=0, f32[3]=0"]

# PyTorch's `out` holds the unreduced losses first, so the samples give it their sizes.
- op: binary_cross_entropy.out
  decompose: written_to(out, binary_cross_entropy(self, target, weight, reduction))
  samples: ["f32[2,3] in 0..1, f32[2,3] in 0..1, f32[3], 0, out=f32[2,3]", "f32[1] in 0..1, f32[1] in 0..1, out=f32[1]"]
  rejects: ["f32[2] in 0..1, f32[2] in 0..1, out=f64[2]"]

- op: binary_cross_entropy_with_logits
  promote: {args: [self, target]}
  expect: {target: "[..size]", self: "[..size]", weight: "[..size]", pos_weight: "[..size]"}
  broadcast: [self, weight, pos_weight]
  shape: if reduction == 0 { [..size] } else { [] }
  dtype: target.dtype()
  strides: loss_strides(out, target, target)
  widen: true
  dtypes: [float]
  require:
    - that: self.dtype().is_float() && target.dtype().is_float()
      else: The input and the target must be floats, but are {self} and {target}.
    - that: pos_weight.is_none() || self.sizes() == target.sizes()
      else: With `pos_weight`, the target must have the sizes of the input.
    - require_real_weights(&[weight, pos_weight])
  let: {reduce: "LossReduction::new(reduction)"}
  lower: cast(reduce.of(weighted_by(binary_entropy_of_logits(self, target, pos_weight), weight)), out.dtype())
  samples:
    - f32[2,3], f32[2,3] in 0..1
    - f32[3,2], f32[2,3] in 0..1.permute(1,0), f32[3,1], f32[2] in 0..4, 0
    - f32[6]=[200,-200,inf,inf,-inf,nan], f32[6]=[0,1,0,1,0,1], None, None, 0
    - f64[3], f32[3] in 0..1, None, i64[], 2
    - f32[3], f32[2,3] in 0..1, f32[2,1]
    - bf16[4], bf16[4] in 0..1
    - f32[0], f32[0]
  rejects: ["f32[2], f32[3]", "f32[2], i64[2]", "f32[2], f32[2], None, f32[3]", "f32[2,3], f32[3]", "f32[3], f32[2,3], None, f32[3]"]

- template: nll_backward
  use: nll
  same_dtype: [self, grad_output, total_weight]
  require:
    - that: total_weight.numel() == 1
      else: The total weight must be one number, but is {total_weight}.
  lower: loss.gradient(grad_output, target, weight, total_weight, out)

- op: nll_loss_backward
  use: nll_backward
  expect:
    self: "[n?, c]"
    target: if n.is_some() { [n?] } else { [] | [1] }
    weight: "[c]"
    grad_output: if reduction == 0 && n.is_some() { [n?] } else { [] | [1] }
  shape: "[n?, c]"
  samples:
    - f32[], f32[3,4].permute(1,0), i64[4] in 0..3, f32[3] in 0..2, 1, 1, f32[]=2.5
    - f32[2]=[nan,inf], f32[2,2], i64[2]=[-100,1], None, 0, -100, f32[]=0
    - f32[], f32[2,3], i64[2]=-100, None, 1, -100, f32[]=0
    - f64[], f64[3], i64[]=1, f64[3], 0, -100, f64[]
    - bf16[], bf16[4,3], u8[4] in 0..3, None, 2, -100, bf16[]
    - f32[], f32[0,3], i64[0], None, 1, -100, f32[]=0
  rejects: ["f32[], f32[2,3], i64[2]=[0,3], None, 1, -100, f32[]", "f32[2], f32[2,3], i64[2]=0, None, 1, -100, f32[]"]

- op: nll_loss2d_backward
  use: nll_backward
  expect:
    self: "[n, c, h, w]"
    target: "[n, h, w]"
    weight: "[c]"
    grad_output: if reduction == 0 { [n, h, w] } else { [] | [1] }
  shape: "[n, c, h, w]"
  samples:
    - f32[], f32[2,3,2,2], i64[2,2,2] in 0..3, f32[3] in 0..2, 1, 0, f32[]=3
    - f32[2,2,2], f32[2,3,2,2], i64[2,2,2] in 0..3.permute(0,2,1), None, 0, 1, f32[]=0
    - f64[], f64[1,2,1,2], i64[1,1,2]=[255,1], None, 2, 255, f64[]
  rejects: ["f32[], f32[1,2,1,2], i64[1,1,2]=2, None, 1, -100, f32[]"]

- op: binary_cross_entropy_backward
  promote: {args: [grad_output, self, target]}
  same_dtype: [self, target, grad_output]
  expect: {self: "[..size]", weight: "[..size]"}
  broadcast: [weight]
  require:
    - require_real_weights(&[weight])
  widen: true
  dtypes: [float]
  let:
    paired: "[paired_sizes(self, target), paired_sizes(self, grad_output)]"
    reduce: LossReduction::new(reduction)
  like: self
  without: [binary_cross_entropy_backward.grad_input]
  lower: |
    let slope = (self - reshape(target, &paired[0])) / maximum((1.0 - self) * self, f64::from(1e-12_f32));
    weighted_by(reduce.shared(reshape(grad_output, &paired[1]), self.numel()) * slope, weight)
  samples:
    - f32[], f32[2,3] in 0..1, f32[2,3] in 0..1, f32[3], 1
    - f64[3], f64[3]=[0,1,0.5], f64[3]=[1,1,0], None, 0
    - f32[3,1], f32[3,1] in 0.1..0.9, f32[3] in 0..1, None, 0
    - f32[], f32[2,3] in 0.1..0.9.permute(1,0), f32[3,2] in 0..1, None, 2
