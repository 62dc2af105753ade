//! The functions whose code in XLA is wrong at denormals, at the ends of their range, or in its rounding.

use crate::{
    self as ir, DType, Value, abs, cast, complex, gt, imag, lt, ne, real, select, sign, sqrt,
};
use std::f64::consts::LN_2;

/// The least positive float that is not denormal, in the precision that `dtype` is computed in.
fn least_normal(dtype: DType) -> f64 {
    if dtype.real() == DType::F64 { f64::MIN_POSITIVE } else { f32::MIN_POSITIVE.into() }
}

/// XLA gives 0 in place of a denormal.
pub(super) fn exp([x]: [Value; 1]) -> Value {
    const SHIFT: f64 = 64.0;
    let is_small = lt(real(x), least_normal(x.dtype()).ln().ceil());
    let scaled = ir::exp(select(is_small, x + SHIFT, x));
    if x.dtype().is_complex() {
        return select(
            is_small,
            complex_product([scaled, cast((-SHIFT).exp(), x.dtype())]),
            scaled,
        );
    }
    // XLA would store the exponential, and repeat a product in each loop that reads the result. It
    // does not repeat a quotient.
    scaled / select(is_small, cast(SHIFT.exp(), x.dtype()), 1)
}

/// XLA takes a denormal `f32` for the least normal one.
pub(super) fn log([x]: [Value; 1]) -> Value {
    const SHIFT: i32 = 24;
    let is_small = lt(abs(x), least_normal(x.dtype())) & ne(x, 0);
    let scaled = ir::log(select(is_small, x * 2_f64.powi(SHIFT), x));
    select(is_small, scaled - f64::from(SHIFT) * LN_2, scaled)
}

/// XLA starts from the processor's estimate, which takes a denormal for 0.
pub(super) fn rsqrt([x]: [Value; 1]) -> Value {
    1.0 / sqrt(x)
}

/// XLA's levels off just short of ±1, so that `x * (1 + erf(x))` would grow without bound.
pub(super) fn erf([x]: [Value; 1]) -> Value {
    select(gt(abs(x), 3.9), sign(x), ir::erf(x))
}

/// Written out, so that each real product is rounded, and `z * conj(z)` is real.
pub(super) fn complex_product(factors: [Value; 2]) -> Value {
    let [[a, b], [c, d]] = factors.map(|z| [real(z), imag(z)]);
    complex(a * c - b * d, a * d + b * c)
}
