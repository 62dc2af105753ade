//! Random numbers that are neither uniform nor normal.

use super::rand::standard_normal;
use crate::indexing::sorted_places;
use crate::prelude::{before_axes, counter, epsilon_of};
use crate::reduction::log_sum_exp_over;
use crate::reduction::{any_element, scan_along};
use opwright_ir::{
    DType, Meta, Rng, Value, abs, cast, check, exp, float_function, floor, full, ge, gt, is_finite,
    le, log, log1p, lt, maximum, minimum, narrow, pow, select, sqrt, sum_over, top_indices,
    while_loop, zeros,
};

/// Exponential numbers with a rate of 1, in the widened `dtype`. None is zero.
pub fn standard_exponential(rng: Rng, sizes: &[i64], dtype: DType) -> Value {
    // With the 24 bits of `f32`, one draw in 16 million would be next to zero, and win any race.
    cast(maximum(-log1p(-rng.uniform(DType::F64, sizes)), 1e-20), dtype.widened())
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

/// For each element that `is_wanted`, the first candidate that `propose` accepts.
fn first_accepted(
    rng: Rng,
    is_wanted: Value,
    propose: impl FnOnce(Rng) -> (Value, Value),
) -> Value {
    let draw = |[round, is_open, drawn]: [Value; 3]| {
        let (candidate, is_accepted) = propose(rng.in_round(round));
        [round + 1, is_open & !is_accepted, select(is_open, candidate, drawn)]
    };
    let start = [counter(0), is_wanted, zeros(cast(is_wanted, DType::F64))];
    while_loop(start, |[_, is_open, _]| any_element(is_open), draw)[2]
}

/// Poisson numbers for `f64` rates.
pub fn poisson_draws(rng: Rng, rates: Value) -> Value {
    check(ge(rates, 0), "The rates must not be negative.");
    let is_large = ge(rates, 10);
    let large =
        first_accepted(rng, is_large & is_finite(rates), |rng| poisson_candidate(rng, rates));
    let capped = minimum(rates, 10);
    let small = count_by_search(rng, exp(-capped), |count| capped / count);
    select(is_large, select(is_finite(rates), large, rates), small)
}

/// The inverse of the distribution function of a count whose mean is at most 10. `ratio(k)` is the
/// chance of `k` over that of the count before.
fn count_by_search(rng: Rng, chance_of_none: Value, ratio: impl FnOnce(Value) -> Value) -> Value {
    /// Larger counts together are less likely than `f64` can tell.
    const MOST: i64 = 50;
    let subtract = |[count, chance, left, drawn]: [Value; 4]| {
        let (left, next) = (left - chance, count + 1);
        [next, chance * ratio(cast(next, DType::F64)), left, select(ge(left, 0), drawn + 1, drawn)]
    };
    let left = rng.uniform(DType::F64, &chance_of_none.sizes());
    let start = [counter(0), chance_of_none, left, zeros(left)];
    while_loop(start, |[count, _, left, _]| lt(count, MOST) & any_element(ge(left, 0)), subtract)[3]
}

/// Hörmann's transformed rejection (1993), for rates from 10.
fn poisson_candidate(rng: Rng, rates: Value) -> (Value, Value) {
    let [u, v] = [-0.5, 0.0].map(|shift| rng.uniform(DType::F64, &rates.sizes()) + shift);
    let (b, edge) = (0.931 + 2.53 * sqrt(rates), 0.5 - abs(u));
    let a = 0.02483 * b - 0.059;
    let count = floor((2 * a / edge + b) * u + rates + 0.43);
    let hat = log(v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (edge * edge) + b));
    let log_chance = count * log(rates) - rates - float_function("chlo.lgamma", count + 1);
    let is_sure = ge(edge, 0.07) & le(v, 0.9277 - 3.6224 / (b - 2));
    (count, is_sure | (ge(count, 0) & le(hat, log_chance)))
}

/// How many of the `trials` succeed. Both are `f64`, with the same sizes.
pub fn binomial_draws(rng: Rng, trials: Value, chance: Value) -> Value {
    // It counts the rarer outcome.
    let (n, p) = (floor(trials), maximum(minimum(chance, 1.0 - chance), 0));
    let is_large = ge(n * p, 10);
    let large = first_accepted(rng, is_large & is_finite(n), |rng| binomial_candidate(rng, n, p));
    let few = select(is_large, 0, maximum(n, 0));
    let ratio = |k: Value| (few - k + 1.0) / k * p / (1.0 - p);
    let small = minimum(count_by_search(rng, exp(few * log1p(-p)), ratio), few);
    let rare = select(is_large, select(is_finite(n), large, n), small);
    let drawn = select(le(chance, 0.5), rare, select(gt(chance, 0.5), trials - rare, chance));
    select(le(trials, 0), 0, drawn)
}

/// Hörmann's transformed rejection (1993), for `p` up to a half and a mean from 10.
fn binomial_candidate(rng: Rng, n: Value, p: Value) -> (Value, Value) {
    let [u, v] = [-0.5, 0.0].map(|shift| rng.uniform(DType::F64, &n.sizes()) + shift);
    let (deviation, edge) = (sqrt(n * p * (1.0 - p)), 0.5 - abs(u));
    let b = 1.15 + 2.53 * deviation;
    let a = 0.0248 * b + 0.01 * p - 0.0873;
    let count = floor((2 * a / edge + b) * u + n * p + 0.5);
    let hat = log(v * (2.83 + 5.1 / b) * deviation / (a / (edge * edge) + b));
    let log_factorial = |k: Value| float_function("chlo.lgamma", k + 1);
    let log_weight = |k: Value| k * log(p / (1.0 - p)) - log_factorial(k) - log_factorial(n - k);
    let is_under = le(hat, log_weight(count) - log_weight(floor((n + 1) * p)));
    let is_sure = ge(edge, 0.07) & le(v, 0.92 - 4.2 / b);
    (count, ge(count, 0) & le(count, n) & (is_sure | is_under))
}

/// The logarithms of gamma numbers with these `shapes`, by Marsaglia and Tsang's method (2000).
fn log_gamma_draws(rng: Rng, shapes: Value) -> Value {
    let shapes = cast(shapes, DType::F64);
    let is_small = lt(shapes, 1);
    let d = select(is_small, shapes + 1, shapes) - 1.0 / 3.0;
    let propose = |rng: Rng| {
        let x = standard_normal(rng, shapes);
        let cube = pow(1 + x / sqrt(9 * d), 3);
        let bound = x * x / 2 + d * (1 - cube + log(cube));
        (d * cube, gt(cube, 0) & lt(log(rng.uniform(DType::F64, &x.sizes())), bound))
    };
    let drawn = first_accepted(rng, ge(shapes, 0) & is_finite(shapes), propose);
    let shrinking =
        select(is_small, -standard_exponential(rng, &d.sizes(), DType::F64) / shapes, 0);
    select(is_finite(shapes), log(drawn) + shrinking, shapes)
}

/// `x` in the dtype of `like`, and at least its least normal number.
fn above_zero(x: Value, like: Value) -> Value {
    let least =
        if like.dtype() == DType::F32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
    maximum(cast(x, like.dtype()), full(like, least))
}

/// Gamma numbers with these `shapes`, and a scale of 1.
pub fn gamma_draws(rng: Rng, shapes: Value) -> Value {
    above_zero(exp(log_gamma_draws(rng, shapes)), shapes)
}

/// Dirichlet vectors along the last axis. No share is 0 or 1.
pub fn dirichlet_draws(rng: Rng, concentrations: Value) -> Value {
    let (logs, last) = (log_gamma_draws(rng, concentrations), concentrations.rank() - 1);
    let shares = exp(logs - before_axes(log_sum_exp_over(logs, &[last]), 1));
    minimum(above_zero(shares, concentrations), 1.0 - epsilon_of(concentrations.dtype()) / 2.0)
}
