//! The tails of the normal distribution, where its distribution function underflows.

use super::approximation::{by_ratios, polynomial, via_f64};
use opwright_ir::{Value, eq, exp, float_function, gt, log, log1p, lt, minimum, select, sqrt};
use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, FRAC_PI_2, SQRT_2, TAU};

/// From here on, [`far_scaled_erfc`] has every digit.
const FAR: f64 = 20.0;

/// `1 - erf(x)`. XLA's gives 0 in place of a denormal.
pub fn complementary_erf(x: Value) -> Value {
    via_f64(x, |x| {
        select(gt(x, FAR), far_scaled_erfc(x) * exp(-x * x), float_function("chlo.erfc", x))
    })
}

/// `exp(x * x) * erfc(x)`.
pub fn scaled_erfc(x: Value) -> Value {
    via_f64(x, |x| {
        select(gt(x, FAR), far_scaled_erfc(x), exp(x * x) * float_function("chlo.erfc", x))
    })
}

fn far_scaled_erfc(x: Value) -> Value {
    0.5 * FRAC_2_SQRT_PI * polynomial(1.0 / (x * x), &by_ratios(9, |k| 0.5 - k)) / x
}

/// The logarithm of the standard normal distribution function.
pub fn log_normal_cdf(x: Value) -> Value {
    via_f64(x, |x| {
        let t = x * FRAC_1_SQRT_2;
        let left = log(0.5 * scaled_erfc(-t)) - t * t;
        select(lt(x, -1), left, log1p(-0.5 * float_function("chlo.erfc", t)))
    })
}

/// The inverse of the standard normal distribution function.
pub fn normal_quantile(p: Value) -> Value {
    via_f64(p, |p| {
        let tail = minimum(p, 1.0 - p);
        // `1 - 2 * tail` loses the digits of a small tail, which Newton's method brings back.
        let central = SQRT_2 * float_function("chlo.erf_inv", 1.0 - 2.0 * tail);
        let bound = sqrt(-2.0 * log(tail));
        let guess = select(lt(tail, 1e-14), bound - log(bound * TAU.sqrt()) / bound, central);
        let refined = (0..2).fold(guess, |z, _| {
            let scaled = scaled_erfc(z * FRAC_1_SQRT_2);
            z + (log(0.5 * scaled) - 0.5 * z * z - log(tail)) * scaled * FRAC_PI_2.sqrt()
        });
        let distance = select(eq(tail, 0), f64::INFINITY, select(lt(tail, 0.01), refined, central));
        select(lt(p, 0.5), -distance, distance)
    })
}
