//! Exponentials and logarithms that XLA lacks.

use super::comparison::is_infinite;
use opwright_ir::{
    DType, Value, abs, cast, complex, eq, exp, full, ge, gt, imag, is_nan, le, log, log1p, lt,
    maximum, pow, real, round, select, widen, zeros,
};
use std::f64::consts;

/// π, for formulas.
pub const PI: f64 = consts::PI;

/// Euler's number, for formulas.
pub const E: f64 = consts::E;

/// The logarithm to a base. It is exact at the base's powers, since it is often rounded next.
pub fn logarithm(x: Value, base: f64) -> Value {
    if x.dtype().is_complex() {
        // A complex division would turn the infinity at zero into NaN.
        let natural = log(x);
        return complex(real(natural) / base.ln(), imag(natural) / base.ln());
    }
    let estimate = log(cast(x, DType::F64)) / base.ln();
    if x.dtype() != DType::F64 {
        return cast(estimate, x.dtype());
    }
    let whole = round(estimate);
    select(eq(pow(base, whole), x), whole, estimate)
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

/// The gradient of [`log_odds`]. It is zero where the margin moved `p`, and NaN outside 0 to 1.
pub fn log_odds_gradient(grad: Value, p: Value, margin: Option<Value>) -> Value {
    let margin = margin.map_or(full(p, -1), |margin| cast(margin, p.dtype()));
    let low = maximum(margin, 0);
    let outside = select(lt(margin, 0), f64::NAN, zeros(p));
    select(ge(p, low) & le(p, 1.0 - low), grad / (p * (1.0 - p)), outside)
}

/// The logarithm of `base^a + base^b` to that base, with no overflow.
pub fn log_of_sum(a: Value, b: Value, base: f64) -> Value {
    if a.dtype().is_complex() {
        let is_first = gt(real(a), real(b));
        let (larger, smaller) = (select(is_first, a, b), select(is_first, b, a));
        let rest = log1p(exp((smaller - larger) * base.ln())) / base.ln();
        return select(eq(real(smaller), f64::NEG_INFINITY), larger, larger + rest);
    }
    let rest = log1p(exp(-abs(a - b) * base.ln())) / base.ln();
    select(is_infinite(a) & eq(a, b), a, maximum(a, b) + rest)
}

/// `x * logarithm`, the logarithm being that of `y`. It is zero where `x` is, unless `y` is NaN.
pub fn times_logarithm(x: Value, y: Value, logarithm: Value) -> Value {
    select(eq(x, 0) & !is_nan(y), 0.0, x * logarithm)
}
