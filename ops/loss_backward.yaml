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
