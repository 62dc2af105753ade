//! The functions whose code in XLA is wrong where the argument or the result is denormal.

use super::{FIELDS, Value, abs, cast, lt, ne, real, select, sqrt, unary, with_weakness};
use crate::DType;
use std::f64::consts::LN_2;

/// The least positive float that is not denormal, in the precision that `dtype` is computed in.
fn least_normal(dtype: DType) -> f64 {
    if dtype.real() == DType::F64 { f64::MIN_POSITIVE } else { f32::MIN_POSITIVE.into() }
}

/// `e` to the power `x`.
pub fn exp(x: impl Into<Value>) -> Value {
    const SHIFT: f64 = 64.0;
    let x = x.into();
    let plain = |x| unary("stablehlo.exponential", FIELDS, x);
    if x.dtype().is_integral() {
        return plain(x);
    }
    // XLA gives 0 in place of a denormal.
    let is_small = lt(real(x), least_normal(x.dtype()).ln().ceil());
    let scaled = plain(select(is_small, x + SHIFT, x));
    if x.dtype().is_complex() {
        return select(is_small, scaled * (-SHIFT).exp(), scaled);
    }
    // XLA would store the exponential, and repeat a product in each loop that reads the result. It
    // does not repeat a quotient.
    let excess = with_weakness(cast(SHIFT.exp(), x.dtype()), x.is_weak());
    scaled / select(is_small, excess, 1)
}

/// The natural logarithm.
pub fn log(x: impl Into<Value>) -> Value {
    const SHIFT: i32 = 24;
    let x = x.into();
    let plain = |x| unary("stablehlo.log", FIELDS, x);
    if !matches!(x.dtype(), DType::F32 | DType::BF16 | DType::C64) {
        return plain(x);
    }
    // XLA takes a denormal `f32` for the least normal one.
    let is_small = lt(abs(x), least_normal(x.dtype())) & ne(x, 0);
    let scaled = plain(select(is_small, x * 2_f64.powi(SHIFT), x));
    select(is_small, scaled - f64::from(SHIFT) * LN_2, scaled)
}

/// `1 / sqrt(x)`.
pub fn rsqrt(x: impl Into<Value>) -> Value {
    let x = x.into();
    // XLA's own starts from the processor's estimate, which takes a denormal for 0.
    if x.dtype().is_float() { 1.0 / sqrt(x) } else { unary("stablehlo.rsqrt", FIELDS, x) }
}
