# The MSE, L1 and Huber losses. `reduction` is 0 for none, 1 for the mean and 2 for the sum.

- template: pointwise_loss
  promote: {args: [self, target]}
  dtypes: [float]
  expect: {self: "[..b]", target: "[..b]"}
  broadcast: [b]
  let: {reduce: "LossReduction::new(reduction)"}
  shape: if reduction == 0 { [..b] } else { [] }
  strides: pointwise_loss_strides(out, self, target)
  widen: true

- op: mse_loss
  use: pointwise_loss
  out: cast
  lower: |
    let error = self - target;
    reduce.of(error * error)
  samples: &pairs ["f32[2,3], f32[2,3]", "f32[2,3].permute(1,0), i64[2], 0", "f32[3], f64[3], 2", "bf16[300], bf16[300]", "f32[2]=[inf,nan], f32[2], 0", "f32[0], f32[0]", "f32[], f32[]"]
  rejects: ["f32[2], f32[3]", "i64[2], i64[2]", "f32[2], f32[2], 3"]

- op: l1_loss
  use: pointwise_loss
  lower: reduce.of(abs(self - target))
  samples: *pairs
  rejects: ["f32[2], f32[3]", "i64[2], i64[2]"]

- op: smooth_l1_loss
  use: pointwise_loss
  require:
    - that: beta >= 0.0
      else: "`beta` must not be negative."
  out: cast
  lower: |
    let distance = abs(self - target);
    reduce.of(select(lt(distance, beta), 0.5 * distance * distance / beta, distance - 0.5 * beta))
  samples: ["f32[2,3], f32[2,3]", "f32[2,3].permute(1,0), f64[2], 0, 0.5", "f32[2]=[1,2], f32[2]=[1,0], 0, 0", "f16[8], f16[8], 2", "f32[0], f32[0]"]
  rejects: ["f32[2], f32[3]", "i64[2], i64[2]", "f32[2], f32[2], 1, -1"]

- op: huber_loss
  use: pointwise_loss
  require:
    - that: delta > 0.0
      else: "`delta` must be positive."
    - that: self.dtype().is_float()
      else: The input must be a float.
  dtype: self.dtype()
  strides: loss_strides(out, self, target)
  out: cast
  lower: |
    let distance = abs(self - target);
    let losses = select(lt(distance, delta), 0.5 * distance * distance, delta * (distance - 0.5 * delta));
    cast(reduce.of(losses), out.dtype())
  samples: ["f32[2,3], f32[2,3]", "f32[2,3].permute(1,0), f64[3,2], 0, 0.5", "f32[4], f64[4], 2, 2", "bf16[8], bf16[8]", "f32[3], f32[3,2].permute(1,0), 0", "f32[2,3], i64[3]"]
  rejects: ["f32[2], f32[3]", "f32[2], f32[2], 1, 0"]

- template: pointwise_loss_backward
  promote: {args: [grad_output, self, target]}
  dtypes: [float]
  expect: {self: "[..b]", target: "[..b]", grad_output: "[..b]"}
  broadcast: [b, grad_output]
  let: {reduce: "LossReduction::new(reduction)"}
  shape: "[..b]"
  widen: true

- op: mse_loss_backward
  use: pointwise_loss_backward
  without: [mse_loss_backward.grad_input]
  lower: reduce.shared(grad_output, self.numel()) * 2.0 * (self - target)
  samples: ["f32[], f32[2,3].permute(1,0), f32[3,2], 1", "f64[4], f64[4], f64[4], 0", "bf16[], bf16[3], bf16[3], 2", "f32[], f32[2,3], f32[3], 1"]
  rejects: ["f32[], f32[2], f32[3], 1"]

- op: smooth_l1_loss_backward
  use: pointwise_loss_backward
  without: [smooth_l1_loss_backward.grad_input]
  lower: |
    let error = self - target;
    reduce.shared(grad_output, self.numel()) * select(le(error, -beta), -1, select(ge(error, beta), 1, error / beta))
  samples: ["f32[], f32[2,3].permute(1,0), f32[3,2], 1, 1", "f64[4], f64[4]=[1,2,3,nan], f64[4]=[1,0,4,0], 0, 0", "bf16[], bf16[3], bf16[3], 2, 0.5"]

- op: huber_loss_backward
  use: pointwise_loss_backward
  without: [huber_loss_backward.out]
  lower: reduce.shared(grad_output, self.numel()) * maximum(minimum(self - target, delta), -delta)
  samples: ["f32[], f32[2,3].permute(1,0), f32[3,2], 1, 1", "f64[4], f64[4], f64[4], 0, 2", "bf16[], bf16[3], bf16[3], 2, 0.5"]
