//! The steps of the fused optimizers, and the scaling of a loss. Every rate is a symbolic value, so
//! that a schedule compiles nothing.

use crate::pointwise::part_way;
use crate::prelude::is_one_real;
use opwright_ir::{
    DType, Meta, Result, Value, cast, ensure, eq, maximum, pow, reshape, select, sqrt,
};

/// Refuses `lists` unless each has a float like each of `parameters`.
pub fn require_per_parameter(parameters: &[Meta], lists: &[&[Meta]]) -> Result<()> {
    for list in lists {
        let (given, needed) = (list.len(), parameters.len());
        ensure!(given == needed, "A list has {given} tensors for {needed} parameters.");
        for (own, parameter) in list.iter().zip(parameters) {
            let fits = own.sizes() == parameter.sizes()
                && own.dtype().widened() == parameter.dtype().widened();
            ensure!(
                fits && own.dtype().is_float(),
                "A parameter and its state must be floats alike, but are {parameter} and {own}."
            );
        }
    }
    Ok(())
}

/// Refuses `steps` unless it has one real number for each of `parameters`.
pub fn require_steps(parameters: &[Meta], steps: &[Meta]) -> Result<()> {
    ensure!(
        steps.len() == parameters.len() && steps.iter().all(is_one_real),
        "`state_steps` must have a tensor of one element for each parameter."
    );
    Ok(())
}

/// Whether each tensor that is given holds one `f32`.
pub fn are_single_floats(tensors: &[Option<&Meta>]) -> bool {
    tensors.iter().flatten().all(|x| x.numel() == 1 && x.dtype() == DType::F32)
}

/// The one element of `x`, as a 0-d value of `dtype`.
pub(super) fn only_element(x: Value, dtype: DType) -> Value {
    cast(reshape(x, &[]), dtype)
}

/// What all the fused optimizers take. Each method gives the new values of the lists in `state`,
/// which starts with the parameters and their gradients.
#[derive(Clone, Copy, Debug)]
pub struct OptimizerStep {
    /// In `f64`.
    rate: Value,
    weight_decay: Value,
    maximize: bool,
    grad_scale: Option<Value>,
    is_skipped: Option<Value>,
}

/// Adam's own settings.
#[derive(Clone, Copy, Debug)]
pub struct Adam {
    /// How slowly the averages of the gradient and of its square change.
    pub betas: [Value; 2],
    /// What keeps the divisor from zero.
    pub eps: Value,
    /// Whether the weights decay apart from the gradient, as in AdamW.
    pub is_decoupled: bool,
}

impl OptimizerStep {
    /// The arguments are the op's own.
    pub fn new(
        lr: Value,
        weight_decay: Value,
        maximize: bool,
        grad_scale: Option<Value>,
        found_inf: Option<Value>,
    ) -> Self {
        let is_skipped = found_inf.map(|found| eq(reshape(found, &[]), 1));
        Self { rate: only_element(lr, DType::F64), weight_decay, maximize, grad_scale, is_skipped }
    }

    /// Stochastic gradient descent. Without momentum, the third list is empty.
    pub fn sgd(
        self,
        state: [&[Value]; 3],
        [momentum, dampening]: [Value; 2],
        nesterov: bool,
        is_first_step: bool,
    ) -> [Vec<Value>; 3] {
        self.each(state, |index, parameter, slope| {
            let (slope, rate) = (self.with_decay(slope, parameter), cast(self.rate, slope.dtype()));
            let Some(&old) = state[2].get(index) else { return (parameter - slope * rate, vec![]) };
            let new =
                if is_first_step { slope } else { old * momentum + slope * (1.0 - dampening) };
            let direction = if nesterov { slope + new * momentum } else { new };
            (parameter - direction * rate, vec![new])
        })
    }

    /// Adam. Without AMSGrad, the last list is empty.
    pub fn adam(self, state: [&[Value]; 5], steps: &[Value], adam: Adam) -> [Vec<Value>; 5] {
        let Adam { betas, eps, is_decoupled } = adam;
        self.each(state, |index, parameter, slope| {
            let narrowed = |number| cast(number, parameter.dtype());
            let (parameter, slope) = if is_decoupled {
                (parameter * narrowed(1.0 - self.rate * self.weight_decay), slope)
            } else {
                (parameter, self.with_decay(slope, parameter))
            };
            let mean = part_way(state[2][index], slope, narrowed(1.0 - betas[0]));
            let square = state[3][index] * betas[1] + slope * (1.0 - betas[1]) * slope;
            let peak = state[4].get(index).map_or(square, |&old| maximum(old, square));
            let step = only_element(steps[index], DType::F64);
            let [first, second] = betas.map(|beta| 1.0 - pow(beta, step));
            let divisor = sqrt(peak) / narrowed(sqrt(second)) + eps;
            (parameter - narrowed(self.rate / first) * mean / divisor, vec![mean, square, peak])
        })
    }

    /// Adagrad.
    pub fn adagrad(
        self,
        state: [&[Value]; 3],
        steps: &[Value],
        lr_decay: Value,
        eps: Value,
    ) -> [Vec<Value>; 3] {
        self.each(state, |index, parameter, slope| {
            let slope = self.with_decay(slope, parameter);
            let total = state[2][index] + slope * slope;
            let rate =
                self.rate / (1.0 + (only_element(steps[index], DType::F64) - 1.0) * lr_decay);
            (parameter - cast(rate, slope.dtype()) * slope / (sqrt(total) + eps), vec![total])
        })
    }

    /// With no decay, an infinite parameter does not reach its gradient.
    fn with_decay(self, slope: Value, parameter: Value) -> Value {
        select(eq(self.weight_decay, 0), slope, slope + parameter * self.weight_decay)
    }

    /// Applies `update` to each parameter and the slope to descend. It gives the new parameter, and
    /// the optimizer's new values for it.
    fn each<const N: usize>(
        self,
        state: [&[Value]; N],
        update: impl Fn(usize, Value, Value) -> (Value, Vec<Value>),
    ) -> [Vec<Value>; N] {
        let mut lists = state.map(<[Value]>::to_vec);
        for (index, (&parameter, &scaled)) in state[0].iter().zip(state[1]).enumerate() {
            let unscaled = |scale| scaled / only_element(scale, scaled.dtype());
            let gradient = self.grad_scale.map_or(scaled, unscaled);
            let (parameter, own) =
                update(index, parameter, if self.maximize { -gradient } else { gradient });
            for (list, new) in lists.iter_mut().zip([parameter, gradient].into_iter().chain(own)) {
                if let Some(old) = list.get_mut(index) {
                    *old = self.is_skipped.map_or(new, |is_skipped| select(is_skipped, *old, new));
                }
            }
        }
        lists
    }
}
