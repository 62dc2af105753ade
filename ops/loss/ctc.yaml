# Connectionist temporal classification. `reduction` is 0 for none, 1 for the mean and 2 for the sum.

# It arrives whole, since PyTorch would turn the lengths into constants, and compile for each batch.
- op: ctc_loss.Tensor
  backward: {op: "opwright::ctc_loss_backward", saves: [log_probs, targets, input_lengths, target_lengths]}
  from_cpu: &labels [targets, input_lengths, target_lengths]
  dtypes: [f32, f64]
  let:
    sizes: CtcSizes::new(log_probs, targets, [input_lengths.numel(), target_lengths.numel()], blank)
    reduce: LossReduction::new(reduction)
  require:
    - that: input_lengths.dtype().is_int() && target_lengths.dtype().is_int()
      else: The lengths must be integers.
  rule: &loss reduce.output(Meta::contiguous(log_probs.dtype(), &leading(log_probs, 1)[1..])?)
  lower: reshape(Alignments::new(sizes, log_probs, targets, [input_lengths, target_lengths]).loss(reduce, zero_infinity), out.sizes())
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
  from_cpu: *labels
  dtypes: [f32, f64]
  let:
    sizes: CtcSizes::new(log_probs, targets, [input_lengths.numel(), target_lengths.numel()], blank)
    reduce: LossReduction::new(reduction)
    _fit: require_gradient(grad, &reduce.output(Meta::contiguous(log_probs.dtype(), &leading(log_probs, 1)[1..])?))
  rule: vec![Meta::contiguous(log_probs.dtype(), log_probs.sizes())?]
  lower: |
    let paths = Alignments::new(sizes, log_probs, targets, [input_lengths, target_lengths]);
    vec![reshape(paths.loss_gradient(grad, reduce, zero_infinity), &log_probs.sizes())]
  reference: gradients(aten.ctc_loss.Tensor, [grad], log_probs, targets, input_lengths, target_lengths, blank, reduction, zero_infinity)
  samples:
    - f32[], f32[5,3,4] in -2..0, i64[3,3]=[1,1,2,3,2,0,1,0,0], i64[3]=[5,3,4], i64[3]=[3,2,0]
    - f64[2], f64[3,2,3], i32[5]=[0,0,0,1,0], i32[2]=[3,2], i32[2]=[3,2], 2, 0
    - f64[], f64[2,2,3], i64[4]=[1,2,1,2], i64[2]=[2,1], i64[2]=[3,1], 0, 2, True

- op: ctc_loss.IntList
  from_cpu: [targets]
  dtypes: [f32, f64]
  let:
    sizes: CtcSizes::new(log_probs, targets, [input_lengths.len() as i64, target_lengths.len() as i64], blank)
    reduce: LossReduction::new(reduction)
  rule: *loss
  lower: |
    let lengths = [input_lengths, target_lengths].map(|each| constants(i64, each.iter().copied()));
    reshape(Alignments::new(sizes, log_probs, targets, lengths).loss(reduce, zero_infinity), out.sizes())
  samples: ["f32[4,2,3], i64[2,2]=[1,2,2,0], [4,2], [2,1]"]

- op: _ctc_loss
  dtypes: [f32, f64]
  expect: {log_probs: "[_, batch, _]"}
  ignore: [zero_infinity]
  let:
    sizes: |
      CtcSizes::new(log_probs, targets, [input_lengths.len() as i64, target_lengths.len() as i64], blank)
          .with_longest(target_lengths.iter().copied().max().unwrap_or(0))?
  returns: {losses: {shape: "[batch]"}, log_alpha: {shape: sizes.saved()}}
  lower: |
    let lengths = [input_lengths, target_lengths].map(|each| constants(i64, each.iter().copied()));
    let (reaching, losses) = Alignments::new(sizes, log_probs, targets, lengths).forward();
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
  from_cpu: *labels
  dtypes: [f32, f64]
  expect: &saved {grad: "[batch]", log_probs: "[steps, batch, _]", neg_log_likelihood: "[batch]", log_alpha: "[batch, steps, states]"}
  let:
    sizes: CtcSizes::new(log_probs, targets, [input_lengths.numel(), target_lengths.numel()], blank).with_longest(states / 2)?
  require: &of_one_call
    - that: states % 2 == 1 && [log_probs, neg_log_likelihood, log_alpha].iter().all(|x| x.dtype() == grad.dtype())
      else: The tensors must be those of one call of `ctc_loss`.
  shape: log_probs.sizes()
  lower: |
    let paths = Alignments::new(sizes, log_probs, targets, [input_lengths, target_lengths]);
    paths.gradient(grad, (move_axis(log_alpha, 0, 1), neg_log_likelihood), zero_infinity)
  samples: ["f64[2], f64[3,2,3], i64[2,2]=[1,2,2,0], i64[2]=[3,2], i64[2]=[2,1], f64[2], f64[2,3,5], 0"]

- op: _ctc_loss_backward
  dtypes: [f32, f64]
  expect: *saved
  let:
    sizes: CtcSizes::new(log_probs, targets, [input_lengths.len() as i64, target_lengths.len() as i64], blank).with_longest(states / 2)?
  require: *of_one_call
  shape: log_probs.sizes()
  lower: |
    let lengths = [input_lengths, target_lengths].map(|each| constants(i64, each.iter().copied()));
    Alignments::new(sizes, log_probs, targets, lengths).gradient(grad, (move_axis(log_alpha, 0, 1), neg_log_likelihood), zero_infinity)
  samples: ["f64[2], f64[3,2,3], i64[3]=[1,2,2], [3,2], [2,1], f64[2]=[inf,1], f64[2,3,5], 0, True"]
