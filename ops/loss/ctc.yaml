# Connectionist temporal classification. `reduction` is 0 for none, 1 for the mean and 2 for the sum.

# There are `t` steps and `c` classes. The targets are joined, or one to a row.
- template: ctc
  dtypes: [f32, f64]
  expect: {log_probs: "[t, n?, c]", targets: "[s] | [batch, s]"}
  let:
    batch: n.unwrap_or(1)
    longest: s.min(t)
    sizes: CtcSizes::new(t, batch, c, longest, blank)
  require:
    - that: counts == [batch; 2]
      else: There must be an input length and a target length for each of {batch} sequences, not {counts}.
  growth: {memory: Each step has odds for each place in the target.}

- template: lengths_in_tensors
  use: ctc
  with: {counts: "[input_lengths.numel(), target_lengths.numel()]"}
  from_cpu: &labels [targets, input_lengths, target_lengths]

- template: lengths_in_lists
  use: ctc
  with: {counts: "[input_lengths.len() as i64, target_lengths.len() as i64]"}

# It arrives whole, since PyTorch would turn the lengths into constants, and compile for each batch.
- op: ctc_loss.Tensor
  use: lengths_in_tensors
  backward: {op: "opwright::ctc_loss_backward"}
  let: {reduce: "LossReduction::new(reduction)"}
  require:
    - that: input_lengths.dtype().is_int() && target_lengths.dtype().is_int()
      else: The lengths must be integers.
  shape: if reduction == 0 { [n?] } else { [] }
  lower: reshape(CtcLattice::new(sizes, log_probs, targets, [input_lengths, target_lengths]).loss(reduce, zero_infinity), out.sizes())
  samples:
    - f32[5,3,4], i64[3,3]=[1,1,2,3,2,0,1,0,0], i64[3]=[5,3,4].cpu(), i64[3]=[3,2,0].cpu()
    - f64[2,3,3].permute(1,0,2), i32[5]=[0,0,0,1,0], i32[2]=[3,2], i32[2]=[3,2], 2, 0
    - f32[2,2,3], i64[4]=[1,2,1,2], i64[2]=[2,1], i64[2]=[3,1], 0, 2, True
    - f32[4,3], i64[2]=[1,2], i64[]=4, i64[]=2, 0, 0
  rejects:
    - f32[2,1,3], i64[1]=1, i64[1]=3, i64[1]=1
    - f32[2,1,3], i64[1]=1, i64[1]=2, i64[1]=2
    - f32[2,1,3], i64[1]=1, i64[1]=2, i64[1]=1, 3
    - f32[2,1,3], i64[1]=1, f32[1]=2, i64[1]=1

- op: opwright::ctc_loss_backward
  schema: >-
    ctc_loss_backward(Tensor grad, Tensor log_probs, Tensor targets, Tensor input_lengths, Tensor target_lengths,
    int blank=0, int reduction=1, bool zero_infinity=False) -> Tensor[]
  use: lengths_in_tensors
  same_dtype: [log_probs, grad]
  expect: {grad: "if reduction == 0 { [n?] } else { [] }"}
  let: {reduce: "LossReduction::new(reduction)"}
  rule: gradients_of([log_probs])
  lower: |
    let paths = CtcLattice::new(sizes, log_probs, targets, [input_lengths, target_lengths]);
    vec![reshape(paths.loss_gradient(grad, reduce, zero_infinity), &log_probs.sizes())]
  reference: gradients(aten.ctc_loss.Tensor, [grad], log_probs, targets, input_lengths, target_lengths, blank, reduction, zero_infinity)
  samples:
    - f32[], f32[5,3,4] in -2..0, i64[3,3]=[1,1,2,3,2,0,1,0,0], i64[3]=[5,3,4], i64[3]=[3,2,0]
    - f64[2], f64[3,2,3], i32[5]=[0,0,0,1,0], i32[2]=[3,2], i32[2]=[3,2], 2, 0
    - f64[], f64[2,2,3], i64[4]=[1,2,1,2], i64[2]=[2,1], i64[2]=[3,1], 0, 2, True

- op: ctc_loss.IntList
  use: lengths_in_lists
  from_cpu: [targets]
  let: {reduce: "LossReduction::new(reduction)"}
  shape: if reduction == 0 { [n?] } else { [] }
  lower: |
    let lengths = [input_lengths, target_lengths].map(|each| constants(i64, each.iter().copied()));
    reshape(CtcLattice::new(sizes, log_probs, targets, lengths).loss(reduce, zero_infinity), out.sizes())
  samples: ["f32[4,2,3], i64[2,2]=[1,2,2,0], [4,2], [2,1]"]

- op: _ctc_loss
  use: lengths_in_lists
  expect: {log_probs: "[t, n, c]"}
  ignore: [zero_infinity]
  let:
    batch: n
    longest: target_lengths.iter().copied().max().unwrap_or(0)
  returns: {losses: {shape: "[n]"}, log_alpha: {shape: "[n, t, 2 * longest + 1]"}}
  lower: |
    let lengths = [input_lengths, target_lengths].map(|each| constants(i64, each.iter().copied()));
    let (reaching, losses) = CtcLattice::new(sizes, log_probs, targets, lengths).forward();
    (losses, move_axis(reaching, 0, 1))
  samples: ["f32[4,2,3], i64[2,3]=[1,2,0,2,2,0], [4,4], [2,2]"]
  rejects: ["f32[4,2,3], i64[2,1]=1, [4,4], [2,2]"]

- op: _ctc_loss.Tensor
  from_cpu: *labels
  dtypes: [f32, f64]
  expect: {log_probs: "[steps, batch, _]"}
  returns: {losses: {shape: "[batch]"}, log_alpha: {shape: "[batch, steps, unknown(i64::MAX)]"}}
  host:
    reason: The size of what it saves depends on the lengths.
  samples: ["f32[2,1,3], i64[1]=1, i64[1]=2, i64[1]=1"]

- op: _ctc_loss_backward.Tensor
  use: lengths_in_tensors
  same_dtype: &saved [log_probs, grad, neg_log_likelihood, log_alpha]
  expect: &saved_sizes {log_probs: "[t, n, c]", grad: "[n]", neg_log_likelihood: "[n]", log_alpha: "[n, t, 2 * longest + 1]"}
  let: &from_saved {batch: n, longest: "size(log_alpha, -1) / 2"}
  shape: "[t, n, c]"
  lower: |
    let paths = CtcLattice::new(sizes, log_probs, targets, [input_lengths, target_lengths]);
    paths.gradient(grad, (move_axis(log_alpha, 0, 1), neg_log_likelihood), zero_infinity)
  samples: ["f64[2], f64[3,2,3], i64[2,2]=[1,2,2,0], i64[2]=[3,2], i64[2]=[2,1], f64[2], f64[2,3,5], 0"]

- op: _ctc_loss_backward
  use: lengths_in_lists
  same_dtype: *saved
  expect: *saved_sizes
  let: *from_saved
  shape: "[t, n, c]"
  lower: |
    let lengths = [input_lengths, target_lengths].map(|each| constants(i64, each.iter().copied()));
    CtcLattice::new(sizes, log_probs, targets, lengths).gradient(grad, (move_axis(log_alpha, 0, 1), neg_log_likelihood), zero_infinity)
  samples: ["f64[2], f64[3,2,3], i64[3]=[1,2,2], [3,2], [2,1], f64[2]=[inf,1], f64[2,3,5], 0, True"]
