# The fused optimizers: SGD, Adam, AdamW and Adagrad.

- template: fused_step
  require:
    - that: is_one_real(lr) && are_single_floats(&[grad_scale, found_inf])
      else: "`lr` must be one number, and `grad_scale` and `found_inf` one f32 each."
  mutates: {grads: grad_scale.is_some()}
  itemwise: true
  widen: true

- op: _fused_sgd_.tensor_lr
  also: [_fused_sgd_]
  use: fused_step
  require:
    - that: (momentum == 0.0) == momentum_buffer_list.is_empty() || self.is_empty()
      else: There must be momentum buffers if, and only if, there is momentum.
    - require_per_parameter(self, &[grads, if momentum_buffer_list.is_empty() { self } else { momentum_buffer_list }])
  lower: |
    OptimizerStep::new(lr, weight_decay, maximize, grad_scale, found_inf)
        .sgd([self, grads, momentum_buffer_list], [momentum, dampening], nesterov, is_first_step)
  samples: &sgd_samples
    - "[f32[2,3], f32[]], [f32[2,3], f32[]], [f32[2,3], f32[]], weight_decay=0.1, momentum=0.9, lr=f32[]=0.5, dampening=0.2, nesterov=False, maximize=False, is_first_step=False"
    - "[f64[3]], [f64[3]], [f64[3]=nan], weight_decay=0, momentum=0.9, lr=f64[]=0.1, dampening=0.5, nesterov=True, maximize=True, is_first_step=True"
    - "[f32[2]=[inf,1]], [f32[2]], [], weight_decay=0, momentum=0, lr=f32[]=0.1, dampening=0, nesterov=False, maximize=False, is_first_step=False, grad_scale=f32[]=4, found_inf=f32[]=0"
    - "[f32[2]], [f32[2]=inf], [f32[2]], weight_decay=0, momentum=0.9, lr=f32[]=0.1, dampening=0, nesterov=False, maximize=False, is_first_step=False, grad_scale=f32[]=4, found_inf=f32[]=1"
    - "[bf16[3]], [bf16[3]], [bf16[3]], weight_decay=0.1, momentum=0.9, lr=f32[1]=0.1, dampening=0, nesterov=True, maximize=False, is_first_step=False"
  rejects:
    - "[f32[2]], [], [], weight_decay=0, momentum=0, lr=f32[]=0.1, dampening=0, nesterov=False, maximize=False, is_first_step=False"
    - "[f32[2]], [f32[2]], [], weight_decay=0, momentum=0.9, lr=f32[]=0.1, dampening=0, nesterov=False, maximize=False, is_first_step=False"

- template: adam
  use: fused_step
  ignore: [amsgrad]
  require:
    - that: amsgrad || max_exp_avg_sqs.is_empty()
      else: Only AMSGrad takes `max_exp_avg_sqs`.
    - require_per_parameter(self, &[grads, exp_avgs, exp_avg_sqs, if amsgrad { max_exp_avg_sqs } else { self }])
    - require_steps(self, state_steps)
  lower: |
    let adam = Adam { betas: [beta1, beta2], eps: eps, is_decoupled: is_decoupled };
    OptimizerStep::new(lr, weight_decay, maximize, grad_scale, found_inf)
        .adam([self, grads, exp_avgs, exp_avg_sqs, max_exp_avg_sqs], state_steps, adam)

- op: _fused_adam_.tensor_lr
  also: [_fused_adam_]
  use: adam
  with: {is_decoupled: false}
  samples: &adam_samples
    - "[f32[2,3], f32[]], [f32[2,3], f32[]], [f32[2,3], f32[]], [f32[2,3] in 0..1, f32[]=0], [], [f32[]=1, f32[]=700], lr=f32[]=0.1, beta1=0.9, beta2=0.999, weight_decay=0.1, eps=1e-8, amsgrad=False, maximize=False"
    - "[f64[4]], [f64[4]], [f64[4]], [f64[4] in 0..1], [f64[4] in 0..1], [f32[]=3], lr=f64[]=0.1, beta1=0.3, beta2=0.9, weight_decay=0, eps=0.1, amsgrad=True, maximize=True, grad_scale=f32[]=4, found_inf=f32[]=0"
    - "[f32[2]], [f32[2]=nan], [f32[2]], [f32[2]=1], [], [f32[]=2], lr=f32[]=0.1, beta1=0.9, beta2=0.9, weight_decay=0.1, eps=1e-8, amsgrad=False, maximize=False, grad_scale=f32[]=4, found_inf=f32[]=1"
    - "[bf16[3]], [bf16[3]], [bf16[3]], [bf16[3] in 1..2], [], [f32[]=5], lr=f32[]=0.1, beta1=0.9, beta2=0.99, weight_decay=0.1, eps=1e-8, amsgrad=False, maximize=False"
  rejects: &adam_rejects
    - "[f32[2]], [f32[2]], [f32[2]], [f32[2]], [], [f32[]=1], lr=f32[]=0.1, beta1=0.9, beta2=0.9, weight_decay=0, eps=0, amsgrad=True, maximize=False"
    - "[f32[2]], [f32[2]], [f32[2]], [f32[2]], [], [], lr=f32[]=0.1, beta1=0.9, beta2=0.9, weight_decay=0, eps=0, amsgrad=False, maximize=False"

- op: _fused_adamw_.tensor_lr
  also: [_fused_adamw_]
  use: adam
  with: {is_decoupled: true}
  samples: *adam_samples
  rejects: *adam_rejects

- op: _fused_adagrad_.tensor_lr
  also: [_fused_adagrad_]
  use: fused_step
  require:
    - require_per_parameter(self, &[grads, state_sums])
    - require_steps(self, state_steps)
  lower: |
    OptimizerStep::new(lr, weight_decay, maximize, grad_scale, found_inf)
        .adagrad([self, grads, state_sums], state_steps, lr_decay, eps)
  samples: &adagrad_samples
    - "[f32[2,3], f64[]], [f32[2,3], f64[]], [f32[2,3] in 0..1, f64[]=0], [f32[]=1, f32[]=9], lr=f32[]=0.1, lr_decay=0.5, weight_decay=0.1, eps=1e-10, maximize=False"
    - "[bf16[3]], [bf16[3]], [bf16[3] in 1..2], [f32[]=2], lr=f32[]=0.1, lr_decay=0, weight_decay=0, eps=0.1, maximize=True, grad_scale=f32[]=4, found_inf=f32[]=0"
    - "[f32[2]], [f32[2]=inf], [f32[2]=1], [f32[]=2], lr=f32[]=0.1, lr_decay=0, weight_decay=0, eps=0, maximize=False, found_inf=f32[]=1"
  rejects:
    - "[f32[2]], [f32[2]], [], [f32[]=1], lr=f32[]=0.1, lr_decay=0, weight_decay=0, eps=0, maximize=False"

# The forms that functionalization writes, which step copies.
- op: _fused_sgd.tensor_lr
  also: [_fused_sgd]
  decompose: |
    let mut copies = [self, grads, momentum_buffer_list].map(|list| list.iter().collect::<Vec<_>>());
    for tensor in copies.iter_mut().flatten() { *tensor = clone(*tensor) }
    let [params, slopes, buffers] = copies;
    _fused_sgd_::tensor_lr(
        &params, &slopes, &buffers, weight_decay = weight_decay, momentum = momentum, lr = lr, dampening = dampening,
        nesterov = nesterov, maximize = maximize, is_first_step = is_first_step, grad_scale = grad_scale, found_inf = found_inf);
    (params, slopes, buffers)
  samples: *sgd_samples

- op: _fused_adam.tensor_lr
  also: [_fused_adam]
  decompose: |
    let mut copies = [self, grads, exp_avgs, exp_avg_sqs, max_exp_avg_sqs].map(|list| list.iter().collect::<Vec<_>>());
    for tensor in copies.iter_mut().flatten() { *tensor = clone(*tensor) }
    let [params, slopes, means, squares, peaks] = copies;
    _fused_adam_::tensor_lr(
        &params, &slopes, &means, &squares, &peaks, state_steps, lr = lr, beta1 = beta1, beta2 = beta2, weight_decay = weight_decay,
        eps = eps, amsgrad = amsgrad, maximize = maximize, grad_scale = grad_scale, found_inf = found_inf);
    (params, slopes, means, squares, peaks)
  samples: *adam_samples

- op: _fused_adamw.tensor_lr
  also: [_fused_adamw]
  decompose: |
    let mut copies = [self, grads, exp_avgs, exp_avg_sqs, max_exp_avg_sqs].map(|list| list.iter().collect::<Vec<_>>());
    for tensor in copies.iter_mut().flatten() { *tensor = clone(*tensor) }
    let [params, slopes, means, squares, peaks] = copies;
    _fused_adamw_::tensor_lr(
        &params, &slopes, &means, &squares, &peaks, state_steps, lr = lr, beta1 = beta1, beta2 = beta2, weight_decay = weight_decay,
        eps = eps, amsgrad = amsgrad, maximize = maximize, grad_scale = grad_scale, found_inf = found_inf);
    (params, slopes, means, squares, peaks)
  samples: *adam_samples

- op: _fused_adagrad.tensor_lr
  decompose: |
    let mut copies = [self, grads, state_sums].map(|list| list.iter().collect::<Vec<_>>());
    for tensor in copies.iter_mut().flatten() { *tensor = clone(*tensor) }
    let [params, slopes, sums] = copies;
    _fused_adagrad_::tensor_lr(
        &params, &slopes, &sums, state_steps, lr = lr, lr_decay = lr_decay, weight_decay = weight_decay, eps = eps, maximize = maximize,
        grad_scale = grad_scale, found_inf = found_inf);
    (params, slopes, sums)
  samples: *adagrad_samples

- op: _fused_adagrad
  decompose: |
    let mut steps = Vec::new();
    for step in state_steps { steps.push(clone(step)) }
    let (params, slopes, sums) = _fused_adagrad::tensor_lr(
        self, grads, state_sums, state_steps, lr = scalar_tensor(lr, dtype = f64), lr_decay = lr_decay, weight_decay = weight_decay, eps = eps,
        maximize = maximize, grad_scale = grad_scale, found_inf = found_inf);
    (params, slopes, sums, steps)
  samples: ["[f32[2,3]], [f32[2,3]], [f32[2,3] in 0..1], [f32[]=2], lr=0.1, lr_decay=0.5, weight_decay=0.1, eps=1e-10, maximize=False"]
