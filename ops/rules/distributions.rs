//! Random numbers that are neither uniform nor normal.

use super::{scan_along, sorted_places};
use opwright_ir::{
    DType, Meta, Rng, Value, cast, check, ge, gt, is_finite, log1p, maximum, narrow, sum_over,
    top_indices,
};

/// Exponential numbers with a rate of 1, in the widened `dtype`. None is zero.
pub fn standard_exponential(rng: Rng, sizes: &[i64], dtype: DType) -> Value {
    maximum(-log1p(-rng.uniform(dtype.widened(), sizes)), 1e-20)
}

/// `torch.multinomial`, whose output is `out`.
pub fn weighted_draws(rng: Rng, weights: Value, replaces: bool, out: &Meta) -> Value {
    let last = weights.rank() - 1;
    check(is_finite(weights) & ge(weights, 0), "The weights must be finite, and not negative.");
    check(gt(sum_over(weights, &[last]), 0), "The weights must not all be zero.");
    if !replaces {
        // The first of several exponential clocks to ring is drawn with the odds of its rate.
        let speeds = weights / standard_exponential(rng, &weights.sizes(), weights.dtype());
        return top_indices(speeds, out.sizes()[last]);
    }
    let running = scan_along(cast(weights, DType::F64), last, 0, |a, b| a + b);
    let total = narrow(running, last, weights.sizes()[last] - 1, 1);
    sorted_places(running, rng.uniform(DType::F64, out.sizes()) * total, true, None)
}
