//! The functions of an `f64` that Rust's library lacks, or computes with fewer digits than C's.

use std::f64::consts::{FRAC_2_SQRT_PI, PI};
use std::ffi::c_int;

unsafe extern "C" {
    pub(super) safe fn asinh(x: f64) -> f64;
    pub(super) safe fn acosh(x: f64) -> f64;
    pub(super) safe fn atanh(x: f64) -> f64;
    pub(super) safe fn erf(x: f64) -> f64;
    pub(super) safe fn erfc(x: f64) -> f64;
    safe fn lgamma_r(x: f64, sign: &mut c_int) -> f64;
}

pub(super) fn logistic(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

pub(super) fn lgamma(x: f64) -> f64 {
    lgamma_r(x, &mut 0)
}

/// Halley's method, from Winitzki's estimate, which has about three digits.
pub(super) fn erf_inv(y: f64) -> f64 {
    const A: f64 = 0.147;
    let size = y.abs();
    if size == 1.0 {
        return y * f64::INFINITY;
    }
    let log = (-size).ln_1p() + size.ln_1p();
    let middle = 2.0 / (PI * A) + log / 2.0;
    let estimate = ((middle * middle - log / A).sqrt() - middle).sqrt();
    let refine = |x: f64, _| {
        let excess = if size < 0.5 { erf(x) - size } else { (1.0 - size) - erfc(x) };
        let step = excess / (FRAC_2_SQRT_PI * (-x * x).exp());
        x - step / (1.0 + x * step)
    };
    (0..4).fold(if size < 0.01 { size / FRAC_2_SQRT_PI } else { estimate }, refine).copysign(y)
}

/// The recurrence up to 10, and from there the asymptotic series. It is NaN at the poles, as in CHLO.
pub(super) fn digamma(mut x: f64) -> f64 {
    /// The Bernoulli numbers B₂ₖ over 2k.
    const SERIES: [f64; 7] = [
        1.0 / 12.0,
        -1.0 / 120.0,
        1.0 / 252.0,
        -1.0 / 240.0,
        1.0 / 132.0,
        -691.0 / 32760.0,
        1.0 / 12.0,
    ];
    if x <= 0.0 {
        let fraction = x - x.round();
        return if fraction == 0.0 {
            f64::NAN
        } else {
            digamma(1.0 - x) - PI / (PI * fraction).tan()
        };
    }
    let mut sum = 0.0;
    while x < 10.0 {
        sum -= 1.0 / x;
        x += 1.0;
    }
    let tail = SERIES.iter().rfold(0.0, |tail, term| (tail + term) / (x * x));
    sum + x.ln() - 0.5 / x - tail
}

/// `exp(-|x|) I₁(x)`, by its power series near 0 and its asymptotic series beyond.
pub(super) fn bessel_i1e(x: f64) -> f64 {
    let size = x.abs();
    let series = |terms: u8, ratio: &dyn Fn(f64) -> f64| {
        (1..terms).rfold(1.0, |sum, k| 1.0 + sum * ratio(k.into()))
    };
    let magnitude = if size < 20.0 {
        size / 2.0 * (-size).exp() * series(48, &|k| size * size / (4.0 * k * (k + 1.0)))
    } else {
        series(32, &|k| ((2.0 * k - 1.0).powi(2) - 4.0) / (8.0 * k * size))
            / (2.0 * PI * size).sqrt()
    };
    magnitude.copysign(x)
}
