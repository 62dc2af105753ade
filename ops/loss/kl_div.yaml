# The Kullback–Leibler and Poisson losses. `reduction` is 0 for none, 1 for the mean and 2 for the sum.

- op: kl_div
  require:
    - that: self.dtype().is_float() && target.dtype().is_float()
      else: The input and the target must be floats.
  decompose: |
    let losses = if log_target { mul::Tensor(exp(target), sub::Tensor(target, self)) }
        else { sub::Tensor(xlogy::Tensor(target, target), mul::Tensor(target, self)) };
    reduced_losses(losses, reduction)
  samples: ["f32[2,2], f32[2,2]=[0,0.25,1,0.5], 0", "f64[2,3].permute(1,0), f64[3,2], 2, log_target=True"]
  rejects: ["i64[2], f32[2]"]

- op: poisson_nll_loss
  decompose: |
    let (rate, logarithm) = if log_input { (exp(input), input) } else { (input, log(add::Scalar(input, eps))) };
    let mut losses = sub::Tensor(rate, mul::Tensor(target, logarithm));
    if full {
        let root = mul::Scalar(log(mul::Scalar(target, std::f64::consts::TAU)), 0.5);
        let stirling = add::Tensor(sub::Tensor(mul::Tensor(target, log(target)), target), root);
        losses = add::Tensor(losses, masked_fill::Scalar(stirling, le::Scalar(target, 1), 0));
    }
    reduced_losses(losses, reduction)
  samples: ["f32[4], f32[4]=[0,1,2,5], True, True, 1e-8, 0", "f64[2,2] in 0.1..3, f64[2,2] in 0..4, False, False, 1e-8, 1"]
