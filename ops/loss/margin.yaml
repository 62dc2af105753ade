# Losses with a margin. `reduction` is 0 for none, 1 for the mean and 2 for the sum.

- op: soft_margin_loss
  promote: {args: [self, target]}
  expect: {self: "[..size]", target: "[..size]"}
  broadcast: [target]
  shape: if reduction == 0 { [..size] } else { [] }
  dtype: self.dtype()
  strides: loss_strides(out, self, self)
  widen: true
  dtypes: [float]
  let: {reduce: "LossReduction::new(reduction)"}
  require:
    - that: self.dtype().is_float()
      else: The input must be a float.
  lower: cast(reduce.of(log1p(exp(-self * target))), out.dtype())
  samples: ["f32[2,3].permute(1,0), f32[3,2], 0", "f64[4], f64[4]", "f32[2,3], f32[3], 2"]
  rejects: ["f32[2], f32[3]"]

- op: soft_margin_loss.out
  decompose: written_to(out, soft_margin_loss(self, target, reduction))
  samples: ["f32[2,3], f32[2,3], 0, out=f32[0]", "f64[4], f64[4], out=f64[]"]
  rejects: ["f32[2], f32[2], out=f64[]"]

- template: over_classes
  dtypes: [f32, f64]
  expect: {self: "[n?, c] | []"}
  let:
    rows: n.unwrap_or(1)
    classes: c.unwrap_or(1)
    reduce: LossReduction::new(reduction)
  require:
    - {that: classes > 0, else: There must be at least one class.}

- template: multi_margin
  use: over_classes
  expect:
    target: if rows == 1 { i64[] | i64[1] } else { i64[rows] }
    weight: if classes == 1 { [] | [1] } else { [classes] }
  let:
    margins: Margins::new(rows, classes, p.to_f64())

- op: multi_margin_loss
  use: multi_margin
  same_dtype: [self, weight]
  shape: if reduction == 0 { [..target.sizes()] } else { [] }
  lower: reduce.of(reshape(margins.losses(self, target, margin, weight), &target.sizes()))
  samples: ["f32[3,4], i64[3] in 0..4", "f64[4,3].permute(1,0), i64[3] in 0..4, 2, 0.5, f64[4], 0", "f32[4], i64[]=2, reduction=0"]
  rejects: ["f32[3,4], i64[3]=4", "f32[3,4], i64[2]=0", "f32[3,4], i64[3]=0, 3"]

- op: hinge_embedding_loss
  decompose: |
    let apart = where::ScalarOther(ne::Scalar(target, 1), clamp_min(rsub::Scalar(self, margin), 0), 0);
    let together = where::ScalarOther(ne::Scalar(target, -1), self, 0);
    reduced_losses(add::Tensor(apart, together), reduction)
  samples: ["f32[2,2], f32[2,2]=[1,-1,-1,0], 0.5, 0", "f64[3], i64[3]=[1,-1,1]"]

- op: margin_ranking_loss
  decompose: |
    let excess = add::Scalar(mul::Tensor(neg(target), sub::Tensor(input1, input2)), margin);
    reduced_losses(clamp_min(excess, 0), reduction)
  samples: ["f32[4], f32[4], f32[4]=[1,-1,1,-1], 0.5, 0", "f64[2,2], f64[2,1], f64[1,2]"]
  rejects: ["f32[4], f32[3], f32[]"]

- op: triplet_margin_loss
  require:
    - that: anchor.rank() == positive.rank() && anchor.rank() == negative.rank()
      else: The three tensors must have as many dimensions as each other.
  decompose: |
    let mut far = pairwise_distance(anchor, negative, p, eps);
    if swap { far = minimum(far, pairwise_distance(positive, negative, p, eps)); }
    let excess = sub::Tensor(add::Scalar(pairwise_distance(anchor, positive, p, eps), margin), far);
    reduced_losses(clamp_min(excess, 0), reduction)
  samples: ["f32[2,3], f32[2,3], f32[2,3]", "f64[4,2], f64[4,2], f64[4,2], 2, 1, 0, True, 0"]
  rejects: ["f32[2,3], f32[2,3], f32[3]"]

- op: cosine_embedding_loss
  require:
    - that: target.rank() <= 1 && input1.rank() == target.rank() + 1 && input2.rank() == input1.rank()
      else: The inputs must be vectors or rows of them, with one target for each.
  decompose: |
    let a = add::Scalar(sum::dim_IntList(mul::Tensor(input1, input1), [-1]), 1e-12);
    let b = add::Scalar(sum::dim_IntList(mul::Tensor(input2, input2), [-1]), 1e-12);
    let cosine = div::Tensor(sum::dim_IntList(mul::Tensor(input1, input2), [-1]), sqrt(mul::Tensor(a, b)));
    let together = where::ScalarOther(eq::Scalar(target, 1), rsub::Scalar(cosine, 1), 0);
    let apart = where::ScalarOther(eq::Scalar(target, -1), clamp_min(sub::Scalar(cosine, margin), 0), 0);
    reduced_losses(add::Tensor(together, apart), reduction)
  samples: ["f32[3,4], f32[3,4], f32[3]=[1,-1,1], -0.5, 0", "f64[4], f64[4], i64[]=1"]
  rejects: ["f32[3,4], f32[3,4], f32[]"]

- template: multilabel_margin
  use: over_classes
  expect:
    target: if n.is_none() && classes == 1 { i64[] | i64[1] } else { i64[n?, c?] }
  let:
    labels: LabelSets::new(rows, classes)

- op: multilabel_margin_loss_forward
  use: multilabel_margin
  returns:
    output: {shape: "if reduction == 0 { [n?] } else { [] }"}
    is_target: {shape: target.sizes()}
  lower: |
    let (losses, is_target) = labels.losses(self, target);
    (reshape(reduce.of(losses), out.0.sizes()), reshape(is_target, out.1.sizes()))
  samples: ["f32[2,4], i64[2,4]=[3,0,-1,1,2,2,1,-1], 1", "f64[3,2].permute(1,0), i64[2,3]=[-1,0,1,0,1,2], 0", "f32[3], i64[3]=[1,-1,0], 2", "f32[], i64[]=0, 0"]
  rejects: ["f32[2], i64[2]=[2,0], 1", "f32[2], i64[3]=0, 1"]

- op: multilabel_margin_loss
  decompose: multilabel_margin_loss_forward(self, target, reduction).0
  samples: ["f32[2,3], i64[2,3]=[0,-1,1,2,1,-1]"]

- op: soft_margin_loss_backward
  promote: {args: [grad_output, self, target]}
  expect: {self: "[..b]", target: "[..b]", grad_output: "[..b]"}
  broadcast: [b, grad_output]
  shape: "[..b]"
  widen: true
  dtypes: [float]
  let: {reduce: "LossReduction::new(reduction)"}
  without: [soft_margin_loss_backward.grad_input]
  lower: -reduce.shared(grad_output, self.numel()) * target * logistic(-target * self)
  samples: ["f32[], f32[2,3], f32[2,3], 1", "f64[4], f64[4], f64[4], 0", "f32[], f32[3], f32[3], 2"]

- op: multi_margin_loss_backward
  use: multi_margin
  same_dtype: [self, weight, grad_output]
  require:
    - that: "[1, rows].contains(&grad_output.numel())"
      else: The gradient must have one element, or one for each of {rows} rows, but is {grad_output}.
  shape: "[n?, c?]"
  lower: |
    let grad = reshape(reduce.shared(grad_output, rows), &[grad_output.numel(), 1]);
    reshape(grad * margins.slopes(self, target, margin, weight), out.sizes())
  samples:
    - f32[], f32[3,4], i64[3] in 0..4, 1, 1
    - f64[3], f64[4,3].permute(1,0), i64[3] in 0..4, 2, 0.5, f64[4], 0
    - f32[], f32[4], i64[]=2, 2, 1, None, 2

- op: multilabel_margin_loss_backward
  use: multilabel_margin
  same_dtype: [self, grad_output]
  ignore: [is_target]
  require:
    - that: grad_output.numel() == if reduction == 0 { rows } else { 1 }
      else: The gradient must have one element for each loss, but is {grad_output}.
  shape: "[n?, c?]"
  lower: reshape(labels.slopes(self, target) * reshape(reduce.shared(grad_output, rows), &[grad_output.numel(), 1]), out.sizes())
  samples: ["f32[], f32[2,4], i64[2,4]=[3,0,-1,1,2,2,1,-1], 1, f32[2,4]=[1,0,0,1,0,1,1,0]", "f64[2], f64[2,2], i64[2,2]=[0,-1,1,-1], 0, f64[2,2]=[1,0,0,1]"]
