# The gradients of losses. `reduction` is 0 for none, 1 for the mean and 2 for the sum.

- op: nll_loss_backward
  dtypes: [float]
  require:
    - that: self.rank() <= 2
      else: The input must have 1 or 2 dimensions.
  let: &of_indices
    loss: ClassLoss::of_indices(self, target, weight, reduction, ignore_index)
    _fit: loss.require_saved(grad_output, total_weight)?
  shape: self.sizes()
  widen: true
  lower: loss.gradient(grad_output, target, weight, total_weight, out)
  samples:
    - f32[], f32[3,4].permute(1,0), i64[4] in 0..3, f32[3] in 0..2, 1, 1, f32[]=2.5
    - f32[2]=[nan,inf], f32[2,2], i64[2]=[-100,1], None, 0, -100, f32[]=0
    - f32[], f32[2,3], i64[2]=-100, None, 1, -100, f32[]=0
    - f64[], f64[3], i64[]=1, f64[3], 0, -100, f64[]
    - bf16[], bf16[4,3], u8[4] in 0..3, None, 2, -100, bf16[]
    - f32[], f32[0,3], i64[0], None, 1, -100, f32[]=0
  rejects: ["f32[], f32[2,3], i64[2]=[0,3], None, 1, -100, f32[]", "f32[2], f32[2,3], i64[2]=0, None, 1, -100, f32[]"]

- op: nll_loss2d_backward
  dtypes: [float]
  expect: {self: "[_, _, _, _]"}
  let: *of_indices
  shape: self.sizes()
  widen: true
  lower: loss.gradient(grad_output, target, weight, total_weight, out)
  samples:
    - f32[], f32[2,3,2,2], i64[2,2,2] in 0..3, f32[3] in 0..2, 1, 0, f32[]=3
    - f32[2,2,2], f32[2,3,2,2], i64[2,2,2] in 0..3.permute(0,2,1), None, 0, 1, f32[]=0
    - f64[], f64[1,2,1,2], i64[1,1,2]=[255,1], None, 2, 255, f64[]
  rejects: ["f32[], f32[1,2,1,2], i64[1,1,2]=2, None, 1, -100, f32[]"]

- op: mse_loss_backward
  promote: &triple {args: [grad_output, self, target]}
  widen: true
  dtypes: [float]
  let: &reducing {reduce: "LossReduction::new(reduction)"}
  rule: &paired paired_gradient(grad_output, self, target, promoted)
  without: [mse_loss_backward.grad_input]
  lower: reduce.shared(grad_output, self.numel()) * 2.0 * (self - target)
  samples: ["f32[], f32[2,3].permute(1,0), f32[3,2], 1", "f64[4], f64[4], f64[4], 0", "bf16[], bf16[3], bf16[3], 2", "f32[], f32[2,3], f32[3], 1"]
  rejects: ["f32[], f32[2], f32[3], 1"]

- op: smooth_l1_loss_backward
  promote: *triple
  widen: true
  dtypes: [float]
  let: *reducing
  rule: *paired
  without: [smooth_l1_loss_backward.grad_input]
  lower: |
    let error = self - target;
    reduce.shared(grad_output, self.numel()) * select(le(error, -beta), -1, select(ge(error, beta), 1, error / beta))
  samples: ["f32[], f32[2,3].permute(1,0), f32[3,2], 1, 1", "f64[4], f64[4]=[1,2,3,nan], f64[4]=[1,0,4,0], 0, 0", "bf16[], bf16[3], bf16[3], 2, 0.5"]

- op: huber_loss_backward
  promote: *triple
  widen: true
  dtypes: [float]
  let: *reducing
  rule: *paired
  without: [huber_loss_backward.out]
  lower: reduce.shared(grad_output, self.numel()) * maximum(minimum(self - target, delta), -delta)
  samples: ["f32[], f32[2,3].permute(1,0), f32[3,2], 1, 1", "f64[4], f64[4], f64[4], 0, 2", "bf16[], bf16[3], bf16[3], 2, 0.5"]

- op: soft_margin_loss_backward
  promote: *triple
  widen: true
  dtypes: [float]
  let: *reducing
  rule: *paired
  without: [soft_margin_loss_backward.grad_input]
  lower: -reduce.shared(grad_output, self.numel()) * target * logistic(-target * self)
  samples: ["f32[], f32[2,3], f32[2,3], 1", "f64[4], f64[4], f64[4], 0", "f32[], f32[3], f32[3], 2"]

- op: binary_cross_entropy_backward
  promote: *triple
  widen: true
  dtypes: [float]
  let:
    _dtypes: require_one_dtype(&[Some(grad_output), Some(self), Some(target)])
    _weight: require_target(self, target, &[weight])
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

- op: multi_margin_loss_backward
  dtypes: [f32, f64]
  let:
    margins: Margins::new(self, target, weight, p.to_f64())
    reduce: LossReduction::new(reduction)
  require:
    - that: grad_output.dtype() == self.dtype() && [1, margins.rows].contains(&grad_output.numel())
      else: The gradient must have the input's dtype, and one element or one for each row.
  shape: self.sizes()
  lower: |
    let grad = reshape(reduce.shared(grad_output, margins.rows), &[grad_output.numel(), 1]);
    reshape(grad * margins.slopes(self, target, margin, weight), out.sizes())
  samples:
    - f32[], f32[3,4], i64[3] in 0..4, 1, 1
    - f64[3], f64[4,3].permute(1,0), i64[3] in 0..4, 2, 0.5, f64[4], 0
    - f32[], f32[4], i64[]=2, 2, 1, None, 2

- op: multilabel_margin_loss_backward
  dtypes: [f32, f64]
  ignore: [is_target]
  let:
    labels: LabelSets::new(self, target)
    reduce: LossReduction::new(reduction)
  require:
    - that: grad_output.dtype() == self.dtype() && grad_output.numel() == if reduce == LossReduction::None { labels.rows } else { 1 }
      else: The gradient must be that of the loss.
  shape: self.sizes()
  lower: reshape(labels.slopes(self, target) * reshape(reduce.shared(grad_output, labels.rows), &[grad_output.numel(), 1]), out.sizes())
  samples: ["f32[], f32[2,4], i64[2,4]=[3,0,-1,1,2,2,1,-1], 1, f32[2,4]=[1,0,0,1,0,1,1,0]", "f64[2], f64[2,2], i64[2,2]=[0,-1,1,-1], 0, f64[2,2]=[1,0,0,1]"]
