//! Functions of real numbers that XLA lacks.

use super::divide;
use opwright_ir::{
    DType, Value, cast, ceil, eq, erf, float_function, floor, full, log, lt, pow, round, select,
    tanh, widen,
};
use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

/// The logarithm to a base. It is exact at the base's powers, since it is often rounded next.
pub fn logarithm(x: Value, base: f64) -> Value {
    let estimate = log(cast(x, DType::F64)) / base.ln();
    if x.dtype() != DType::F64 {
        return cast(estimate, x.dtype());
    }
    let whole = round(estimate);
    select(eq(pow(base, whole), x), whole, estimate)
}

/// A [`float_function`] whose form for `f32` loses digits, computed in `f64`.
pub fn in_double_precision(instruction: &'static str, x: Value) -> Value {
    cast(float_function(instruction, cast(x, DType::F64)), x.dtype())
}

/// `x` without its fraction.
pub fn round_to_zero(x: Value) -> Value {
    select(lt(x, 0), ceil(x), floor(x))
}

/// `x` rounded to so many decimal places, or to tens, hundreds and so on if that is negative.
pub fn round_to_decimals(x: Value, decimals: i64) -> Value {
    let factor = full(x, 10.0_f64.powf(decimals.unsigned_abs() as f64));
    if decimals < 0 { round(divide(x, factor)) * factor } else { divide(round(x * factor), factor) }
}

/// The standard normal distribution function.
pub fn normal_cdf(x: Value) -> Value {
    0.5 * (1.0 + erf(x * FRAC_1_SQRT_2))
}

/// Hendrycks and Gimpel's approximation of [`normal_cdf`].
pub fn approximate_normal_cdf(x: Value) -> Value {
    0.5 * (1.0 + tanh(FRAC_2_SQRT_PI * FRAC_1_SQRT_2 * (x + 0.044715 * (x * x * x))))
}

/// `torch.logit` for a result of `dtype`. Unless `margin` is negative, `p` is first kept that far
/// from 0 and 1.
pub fn log_odds(p: Value, margin: Option<Value>, dtype: DType) -> Value {
    let p = margin.map_or(p, |margin| {
        let low = cast(margin, dtype);
        let (low, high) = (widen(low), widen(1.0 - low));
        select(lt(low, 0), p, select(lt(p, low), low, select(lt(high, p), high, p)))
    });
    log(p / (1.0 - p))
}
