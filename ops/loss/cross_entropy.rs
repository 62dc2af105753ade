//! Cross entropy, binary or over classes, and the negative log-likelihood.

use super::elementwise::{LossReduction, weighted_by};
use crate::nn::log_softmax_over;
use crate::prelude::{common_dtype, count_along, sizes_without};
use opwright_ir::{
    DType, Meta, Result, Value, abs, broadcast_along, cast, check, check_range, ensure, eq, exp,
    full, gather, ge, iota, le, log, log1p, lt, maximum, minimum, ne, other_axes, reshape, select,
    sum_over,
};

/// A loss over class scores: `[classes]`, or `[batch, classes, ..]`.
#[derive(Clone, Debug)]
pub struct ClassLoss {
    /// The axis of the classes.
    axis: usize,
    /// One loss for each target.
    losses: Meta,
    reduction: LossReduction,
    ignored: i64,
}

/// Refuses a `target` whose dtype is not that of class indices, and a `weight` unlike `scores`.
pub fn require_class_indices(scores: &Meta, target: &Meta, weight: Option<&Meta>) -> Result<()> {
    let is_index =
        target.dtype() == DType::I64 || (target.dtype() == DType::U8 && scores.rank() <= 2);
    ensure!(is_index, "Class indices must be i64, but the target is {target}.");
    let agrees = weight.is_none_or(|weight| weight.dtype() == scores.dtype());
    ensure!(agrees, "The weight must have the dtype of the input {scores}.");
    Ok(())
}

/// The dtype of a cross entropy, whose target holds probabilities if it `is_soft`, and else indices.
pub fn cross_entropy_dtype(
    scores: &Meta,
    target: &Meta,
    weight: Option<&Meta>,
    is_soft: bool,
) -> Result<DType> {
    if !is_soft {
        return require_class_indices(scores, target, weight).map(|()| scores.dtype());
    }
    let dtype = common_dtype(&[&scores, &target, &weight])?;
    let are_floats = target.dtype().is_float() && dtype.is_float();
    ensure!(are_floats, "A target of the input's sizes holds probabilities, so it is a float.");
    Ok(dtype)
}

impl ClassLoss {
    /// A loss of `dtype`, for which targets of the class `ignored` do not count.
    pub fn new(scores: &Meta, dtype: DType, reduction: i64, ignored: i64) -> Result<Self> {
        let axis = usize::from(scores.rank() > 1);
        let losses = Meta::contiguous(dtype, &sizes_without(scores, &[axis]))?;
        Ok(Self { axis, losses, reduction: LossReduction::new(reduction)?, ignored })
    }

    /// The negative log-likelihood of class indices, and the total weight of those that count.
    pub fn of_log_probabilities(
        &self,
        log_p: Value,
        target: Value,
        weight: Option<Value>,
    ) -> (Value, Value) {
        let (loss, total) = self.against_indices(log_p, target, weight, 0.0);
        // PyTorch adds up no weights for a batch that it does not reduce.
        let is_skipped = self.reduction == LossReduction::None && log_p.rank() > 1;
        (loss, if is_skipped { full(total, 0) } else { total })
    }

    /// The cross entropy of `logits`, with the share `smoothing` of each target spread evenly.
    pub fn of_logits(
        &self,
        logits: Value,
        target: Value,
        weight: Option<Value>,
        smoothing: f64,
    ) -> Value {
        let log_p = log_softmax_over(cast(logits, self.losses.dtype().widened()), &[self.axis]);
        if target.dtype().is_int() {
            return self.against_indices(log_p, target, weight, smoothing).0;
        }
        let classes = count_along(log_p, &[self.axis]) as f64;
        let mut target = cast(target, log_p.dtype());
        if smoothing > 0.0 {
            target = target * (1.0 - smoothing) + smoothing / classes;
        }
        let losses = -self.weighted_sum(log_p * target, weight);
        let has_no_mean = self.reduction == LossReduction::Mean && classes == 0.0;
        self.reduction.of(if has_no_mean { full(losses, f64::NAN) } else { losses })
    }

    fn against_indices(
        &self,
        log_p: Value,
        target: Value,
        weight: Option<Value>,
        smoothing: f64,
    ) -> (Value, Value) {
        let (sizes, classes) = (self.losses.sizes(), count_along(log_p, &[self.axis]));
        let (target, counts) = self.checked(target, classes);
        let mut place: Vec<Value> = (0..sizes.len()).map(|axis| iota(sizes, axis)).collect();
        place.insert(self.axis, target);
        let weights = weight.map(|weight| gather(weight, &[0], &[target]));
        let mut losses =
            -weighted_by(gather(log_p, &other_axes(place.len(), &[]), &place), weights);
        if smoothing > 0.0 {
            let spread = self.weighted_sum(log_p, weight) * (smoothing / classes as f64);
            losses = losses * (1.0 - smoothing) - spread;
        }
        let losses = select(counts, losses, 0);
        let total = LossReduction::Sum.of(select(counts, weights.unwrap_or(full(losses, 1)), 0));
        match self.reduction {
            LossReduction::Mean => (LossReduction::Sum.of(losses) / total, total),
            reduction => (reduction.of(losses), total),
        }
    }

    /// The gradient of [`Self::of_log_probabilities`], for scores like `out`.
    pub fn gradient(
        &self,
        grad: Value,
        target: Value,
        weight: Option<Value>,
        total_weight: Value,
        out: &Meta,
    ) -> Value {
        let (target, counts) = self.checked(target, out.sizes()[self.axis]);
        let share = match self.reduction {
            LossReduction::None => reshape(grad, &target.sizes()),
            LossReduction::Mean => reshape(grad, &[]) / reshape(total_weight, &[]),
            LossReduction::Sum => reshape(grad, &[]),
        };
        let slope = weighted_by(-share, weight.map(|weight| gather(weight, &[0], &[target])));
        let others = other_axes(out.rank(), &[self.axis]);
        let spread = |x: Value| broadcast_along(x, out.sizes(), &others);
        select(
            eq(spread(target), iota(out.sizes(), self.axis)),
            spread(select(counts, slope, 0)),
            0,
        )
    }

    /// The class of each loss, and whether it counts. One that does must be in range.
    fn checked(&self, target: Value, classes: i64) -> (Value, Value) {
        let target = reshape(cast(target, DType::I64), self.losses.sizes());
        let counts = ne(target, self.ignored);
        let message = format!("The target {{}} is out of range for {classes} classes.");
        check_range(!counts | (ge(target, 0) & lt(target, classes)), target, &message);
        (target, counts)
    }

    /// The sum of `x` over the classes, each times its weight.
    fn weighted_sum(&self, x: Value, weight: Option<Value>) -> Value {
        let weights = weight.map(|weight| broadcast_along(weight, &x.sizes(), &[self.axis]));
        sum_over(weighted_by(x, weights), &[self.axis])
    }
}

/// The cross entropy of probabilities. Each logarithm stops at −100, which keeps the loss finite.
pub fn binary_entropy(p: Value, target: Value) -> Value {
    check(ge(p, 0) & le(p, 1), "Every element of the input must be from 0 to 1.");
    check(ge(target, 0) & le(target, 1), "Every element of the target must be from 0 to 1.");
    (target - 1) * maximum(log1p(-p), -100) - target * maximum(log(p), -100)
}

/// The cross entropy of `sigmoid(x)`, with the positive term times `positive_weight`.
pub fn binary_entropy_of_logits(x: Value, target: Value, positive_weight: Option<Value>) -> Value {
    let log_sigmoid = minimum(x, 0) - log1p(exp(-abs(x)));
    let weight = positive_weight.map(|weight| (cast(weight, x.dtype()) - 1) * target + 1);
    (1 - target) * x - weighted_by(log_sigmoid, weight)
}
