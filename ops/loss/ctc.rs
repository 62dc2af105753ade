//! Connectionist temporal classification: the odds of a target, summed over all its alignments.
//!
//! A path runs through the states of the target, which has a blank before and after each label.

use super::elementwise::LossReduction;
use crate::prelude::{before_axes, check_index, counter, lane, resized, with_lane};
use crate::reduction::{log_sum_exp_over, scan_along};
use opwright_ir::{
    DType, Padding, Result, Value, broadcast_to, cast, check, concatenate, ensure, eq, exp, gather,
    ge, iota, le, lt, maximum, narrow, ne, pad, reshape, scatter, select, sum_over, while_loop,
    zeros,
};

const NEVER: f64 = f64::NEG_INFINITY;

/// The sizes of one call. `log_probs` is `[steps, batch, classes]`, or lacks the batch.
#[derive(Clone, Copy)]
pub struct CtcSizes {
    steps: i64,
    /// How many sequences there are.
    batch: i64,
    classes: i64,
    /// The most labels that a target with any alignment can have.
    longest: i64,
    blank: i64,
}

impl CtcSizes {
    /// There is room for targets of up to `longest` labels.
    pub fn new(steps: i64, batch: i64, classes: i64, longest: i64, blank: i64) -> Result<Self> {
        ensure!(steps > 0 && batch > 0 && classes > 0, "`log_probs` must not be empty.");
        ensure!((0..classes).contains(&blank), "`blank` must be one of the {classes} classes.");
        ensure!((0..1 << 31).contains(&longest), "A target cannot have {longest} labels.");
        Ok(Self { steps, batch, classes, longest, blank })
    }
}

/// One call's paths. Its tensors of states are `[steps, batch, states]`.
pub struct CtcLattice {
    sizes: CtcSizes,
    log_probs: Value,
    input_lengths: Value,
    target_lengths: Value,
    /// The class of each state.
    labels: Value,
    /// The log-probability of each state's class.
    emissions: Value,
    /// Whether a state can be reached past the blank before it.
    skips: Value,
}

/// `x`, moved along its states.
fn shifted(x: Value, by: i64, fill: impl Into<Value>) -> Value {
    let (still, moved) =
        (Padding::default(), Padding { low: by.max(0), high: (-by).max(0), interior: 0 });
    narrow(pad(x, cast(fill, x.dtype()), &[still, still, moved]), 2, (-by).max(0), x.sizes()[2])
}

fn either_of(odds: [Value; 3]) -> Value {
    let both = concatenate(&odds, 0);
    reshape(log_sum_exp_over(both, &[0]), &odds[0].sizes())
}

/// Each target in a row, checked against its length.
fn padded_targets(targets: Value, lengths: Value, sizes: CtcSizes) -> Value {
    if targets.rank() == 2 {
        check(le(lengths, targets.sizes()[1]), "A target is shorter than its length says.");
        return resized(targets, 1, sizes.longest);
    }
    check(eq(sum_over(lengths, &[0]), targets.numel()), "The lengths must add up to the targets'.");
    let starts = scan_along(lengths, 0, 0, |a, b| a + b) - lengths;
    gather(targets, &[0], &[before_axes(starts, 1) + iota(&[sizes.longest], 0)])
}

impl CtcLattice {
    /// `lengths` are those of the inputs and of the targets.
    pub fn new(sizes: CtcSizes, log_probs: Value, targets: Value, lengths: [Value; 2]) -> Self {
        let CtcSizes { steps, batch, classes, longest, blank } = sizes;
        let [inputs, lengths] = lengths.map(|each| reshape(cast(each, DType::I64), &[batch]));
        check(ge(inputs, 0) & le(inputs, steps) & ge(lengths, 0), "A length is out of range.");
        let targets = padded_targets(cast(targets, DType::I64), lengths, sizes);
        let [input_lengths, target_lengths] = [inputs, lengths].map(|x| reshape(x, &[1, batch, 1]));
        let states = [steps, batch, 2 * longest + 1];
        let state = iota(&[1, batch, states[2]], 2);
        let own = gather(targets, &[0, 1], &[iota(&state.sizes(), 1), state / 2]);
        let labels = select(eq(state % 2, 1) & lt(state / 2, target_lengths), own, blank);
        check_index(labels, classes);
        let log_probs = reshape(log_probs, &[steps, batch, classes]);
        let emissions =
            gather(log_probs, &[0, 1, 2], &[iota(&states, 0), iota(&states, 1), labels]);
        let emissions = select(le(state, target_lengths * 2), emissions, NEVER);
        let skips = eq(state % 2, 1) & ne(labels, shifted(labels, 2, -1));
        Self { sizes, log_probs, input_lengths, target_lengths, labels, emissions, skips }
    }

    /// Certainty of the state `at`, for one step.
    fn only(&self, at: Value) -> Value {
        let is_there = eq(iota(&self.labels.sizes(), 2), at);
        cast(select(is_there, 0.0, NEVER), self.emissions.dtype())
    }

    /// The log-odds of all the paths that reach each state, and each target's negative log-odds.
    pub fn forward(&self) -> (Value, Value) {
        let advance = |[step, last, all]: [Value; 3]| {
            let skipping = select(self.skips, shifted(last, 2, NEVER), NEVER);
            let next = either_of([last, shifted(last, 1, NEVER), skipping])
                + lane(self.emissions, 0, step);
            [
                step + 1,
                select(lt(step, self.input_lengths), next, last),
                with_lane(all, 0, step, next),
            ]
        };
        let start = [counter(0), self.only(counter(0)), self.emissions];
        let [_, last, all] = while_loop(start, |[step, ..]| lt(step, self.sizes.steps), advance);
        let beyond = iota(&last.sizes(), 2) - self.target_lengths * 2;
        let fits = le(self.target_lengths, self.sizes.longest);
        (
            all,
            -log_sum_exp_over(
                select(fits & (eq(beyond, 0) | eq(beyond, -1)), last, NEVER),
                &[0, 2],
            ),
        )
    }

    /// The log-odds of all the paths from each state to the end.
    fn backward(&self) -> Value {
        let end = self.only(self.target_lengths * 2);
        let retreat = |[step, later, all]: [Value; 3]| {
            let skipping = shifted(select(self.skips, later, NEVER), -2, NEVER);
            let own = either_of([later, shifted(later, -1, NEVER), skipping])
                + lane(self.emissions, 0, step);
            [step - 1, select(lt(step, self.input_lengths), own, end), with_lane(all, 0, step, own)]
        };
        let start = [counter(self.sizes.steps - 1), end, self.emissions];
        while_loop(start, |[step, ..]| ge(step, 0), retreat)[2]
    }

    /// PyTorch's gradient, which is that of the logits behind `log_probs`. `grad` is that of
    /// the `losses`, which [`Self::forward`] gave with `reaching`.
    pub fn gradient(
        &self,
        grad: Value,
        (reaching, losses): (Value, Value),
        drops_infinite: bool,
    ) -> Value {
        let [grad, losses] =
            [grad, losses].map(|x| before_axes(broadcast_to(x, &[self.sizes.batch]), 1));
        let states = self.emissions.sizes();
        let shares = exp(reaching + self.backward() + losses - self.emissions);
        let shares = select(le(iota(&states, 2), self.target_lengths * 2), shares, 0);
        let places = [iota(&states, 0), iota(&states, 1), self.labels];
        let expected = scatter(zeros(self.log_probs), &[0, 1, 2], &places, shares, |a, b| a + b);
        let impossible = if drops_infinite { 0.0 } else { f64::NAN };
        let slopes =
            select(eq(losses, f64::INFINITY), impossible, (exp(self.log_probs) - expected) * grad);
        select(lt(iota(&slopes.sizes(), 0), self.input_lengths), slopes, 0)
    }

    /// What each sequence's loss is divided by.
    fn divisors(&self, reduction: LossReduction) -> Value {
        let lengths = cast(
            maximum(reshape(self.target_lengths, &[self.sizes.batch]), 1),
            self.log_probs.dtype(),
        );
        if reduction == LossReduction::Mean { lengths } else { 1.0.into() }
    }

    /// `ctc_loss`.
    pub fn loss(&self, reduction: LossReduction, drops_infinite: bool) -> Value {
        let (_, losses) = self.forward();
        let losses = select(eq(losses, f64::INFINITY) & drops_infinite, 0, losses);
        reduction.of(losses / self.divisors(reduction))
    }

    /// The gradient of [`Self::loss`].
    pub fn loss_gradient(
        &self,
        grad: Value,
        reduction: LossReduction,
        drops_infinite: bool,
    ) -> Value {
        let grad = reduction.shared(grad, self.sizes.batch) / self.divisors(reduction);
        self.gradient(grad, self.forward(), drops_infinite)
    }
}
