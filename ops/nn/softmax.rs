//! Softmax and its logarithm.

use crate::reduction::spread_over;
use opwright_ir::{Composite, Value, composite, eq, exp, log, max_over, select, sum_over};

/// `x` less its maximum along `axes`, so that no exponential overflows.
fn below_peak(x: Value, axes: &[usize]) -> Value {
    x - spread_over(max_over(x, axes), x, axes)
}

/// The softmax along `axes`. A row of nothing but −∞ gives NaN.
pub fn softmax_over(x: Value, axes: &[usize]) -> Value {
    composite(Composite::Softmax { axes: axes.to_vec(), is_safe: false }, [x], [], |[x], []| {
        let weights = exp(below_peak(x, axes));
        [weights * spread_over(1.0 / sum_over(weights, axes), x, axes)]
    })[0]
}

/// The logarithm of the softmax along `axes`.
pub fn log_softmax_over(x: Value, axes: &[usize]) -> Value {
    composite(Composite::LogSoftmax { axes: axes.to_vec() }, [x], [], |[x], []| {
        let shifted = below_peak(x, axes);
        [shifted - spread_over(log(sum_over(exp(shifted), axes)), x, axes)]
    })[0]
}

/// A softmax that is not yet divided by its total. A row of nothing but −∞ has weights of zero.
pub(super) struct MaskedSoftmax {
    /// `exp(x - shift)`.
    pub weights: Value,
    /// Each row's maximum, or 0 for a masked row.
    pub shift: Value,
    /// The sum of each row's weights, which is 0 only for a masked row.
    pub total: Value,
}

impl MaskedSoftmax {
    pub(super) fn new(x: Value, axes: &[usize]) -> Self {
        let peak = max_over(x, axes);
        let shift = select(eq(peak, f64::NEG_INFINITY), 0, peak);
        let weights = exp(x - spread_over(shift, x, axes));
        Self { weights, shift, total: sum_over(weights, axes) }
    }

    /// What the weights of a row with this total are divided by.
    pub(super) fn divisor(total: Value) -> Value {
        select(eq(total, 0), 1, total)
    }
}

/// The softmax along `axes`. A row of nothing but −∞ gives zeros.
pub fn safe_softmax_over(x: Value, axes: &[usize]) -> Value {
    composite(Composite::Softmax { axes: axes.to_vec(), is_safe: true }, [x], [], |[x], []| {
        let MaskedSoftmax { weights, total, .. } = MaskedSoftmax::new(x, axes);
        [weights * spread_over(1.0 / MaskedSoftmax::divisor(total), x, axes)]
    })[0]
}
