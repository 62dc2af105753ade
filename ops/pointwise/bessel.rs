//! Bessel functions of the orders 0 and 1, and Airy's. Each is a power series near zero, and a wave
//! or an exponential under a slowly changing envelope further out.

use super::approximation::{by_ratios, interpolant, polynomial, via_f64};
use opwright_ir::{Value, abs, cos, eq, exp, gt, log, lt, rsqrt, select, sign, sin, sqrt};
use std::f64::consts::{FRAC_2_PI, FRAC_PI_2, FRAC_PI_4, FRAC_PI_6, PI, TAU};

const EULER_GAMMA: f64 = 0.577_215_664_901_532_9;

/// Where the series of J and Y, of K, and of I end.
const WAVES_FROM: f64 = 5.0;
const DECAY_FROM: f64 = 2.0;
const GROWTH_FROM: f64 = 20.0;

/// The Bessel function of the first kind, J.
pub fn bessel_j(x: Value, order: u32) -> Value {
    via_f64(x, |x| {
        let (amplitude, phase) = wave(abs(x), order.into());
        let far = with_parity(amplitude * cos(phase), x, order);
        select(gt(abs(x), WAVES_FROM), far, series(x, order, -1.0, &coefficients(order, 18)))
    })
}

/// The Bessel function of the second kind, Y.
pub fn bessel_y(x: Value, order: u32) -> Value {
    via_f64(x, |x| {
        let (amplitude, phase) = wave(x, order.into());
        let regular = logarithmic_series(x, order, -1.0);
        let near = FRAC_2_PI * if order == 0 { regular } else { regular - 1.0 / x };
        select(gt(x, WAVES_FROM), amplitude * sin(phase), select(eq(x, 0), f64::NEG_INFINITY, near))
    })
}

/// The modified Bessel function of the first kind, I, times `exp(-abs(x))`.
pub fn scaled_bessel_i(x: Value, order: u32) -> Value {
    via_f64(x, |x| {
        let near = series(x, order, 1.0, &coefficients(order, 36)) * exp(-abs(x));
        let ratio = |k: f64| ((2.0 * k - 1.0).powi(2) - f64::from(4 * order)) / (8.0 * k);
        let far = polynomial(1.0 / abs(x), &by_ratios(24, ratio)) * rsqrt(TAU * abs(x));
        select(gt(abs(x), GROWTH_FROM), with_parity(far, x, order), near)
    })
}

/// The modified Bessel function of the second kind, K, times `exp(x)`.
pub fn scaled_bessel_k(x: Value, order: u32) -> Value {
    via_f64(x, |x| {
        let regular = logarithmic_series(x, order, 1.0);
        let near = exp(x) * if order == 0 { -regular } else { regular + 1.0 / x };
        select(gt(x, DECAY_FROM), decay(x, order.into()), select(eq(x, 0), f64::INFINITY, near))
    })
}

/// Airy's function Ai, which is a Bessel function of the order 1/3 away from zero.
pub fn airy(x: Value) -> Value {
    const AT_ZERO: f64 = 0.355_028_053_887_817_2;
    const SLOPE_AT_ZERO: f64 = -0.258_819_403_792_806_8;
    via_f64(x, |x| {
        let solution = |shift: f64| {
            polynomial(x * x * x, &by_ratios(18, |k| 1.0 / (3.0 * k * (3.0 * k + shift))))
        };
        let near = AT_ZERO * solution(-1.0) + SLOPE_AT_ZERO * x * solution(1.0);
        let (z, scale) = (2.0 / 3.0 * abs(x) * sqrt(abs(x)), sqrt(abs(x) / 3.0));
        let (amplitude, phase) = wave(z, 1.0 / 3.0);
        let left = select(gt(z, WAVES_FROM), scale * amplitude * cos(phase + FRAC_PI_6), near);
        let right = select(gt(z, DECAY_FROM), scale / PI * exp(-z) * decay(z, 1.0 / 3.0), near);
        select(lt(x, 0), left, right)
    })
}

/// A function's value at `x`, given that at `abs(x)`.
fn with_parity(value: Value, x: Value, order: u32) -> Value {
    if order == 0 { value } else { value * sign(x) }
}

/// `1 / (k! (k + order)!)` for each `k`.
fn coefficients(order: u32, count: u32) -> Vec<f64> {
    by_ratios(count, |k| 1.0 / (k * (k + f64::from(order))))
}

/// `(x / 2)^order` times a polynomial in `sign * (x / 2)^2`.
fn series(x: Value, order: u32, sign: f64, coefficients: &[f64]) -> Value {
    let sum = polynomial(0.25 * sign * (x * x), coefficients);
    if order == 0 { sum } else { 0.5 * x * sum }
}

/// What Y and K have in common near zero: DLMF 10.8.1 and 10.31.1, without the pole.
fn logarithmic_series(x: Value, order: u32, sign: f64) -> Value {
    let digamma = |n: u32| (1..n).map(|k| 1.0 / f64::from(k)).sum::<f64>() - EULER_GAMMA;
    let plain = coefficients(order, 18);
    let weigh = |(k, c): (u32, &f64)| c * (digamma(k) + digamma(k + order)) / 2.0;
    let weighted: Vec<f64> = (1..).zip(&plain).map(weigh).collect();
    log(0.5 * x) * series(x, order, sign, &plain) - series(x, order, sign, &weighted)
}

/// The modulus and the phase of `J + iY`, from [`WAVES_FROM`] up.
fn wave(x: Value, order: f64) -> (Value, Value) {
    let at = |nearness: f64| envelope(order, 0.0, nearness / WAVES_FROM);
    let modulus = interpolant(WAVES_FROM / x, 22, |nearness| at(nearness).0);
    let lead = interpolant(WAVES_FROM / x, 22, |nearness| at(nearness).1);
    (modulus * sqrt(FRAC_2_PI / x), x + (lead - (order * FRAC_PI_2 + FRAC_PI_4)))
}

/// `K * exp(x)`, from [`DECAY_FROM`] up.
fn decay(x: Value, order: f64) -> Value {
    let at = |nearness: f64| envelope(order, nearness / DECAY_FROM, 0.0).0;
    interpolant(DECAY_FROM / x, 24, at) * sqrt(FRAC_PI_2 / x)
}

/// The modulus and the angle of `K(z) exp(z) sqrt(2z / π)`, where `1 / z` has these parts. It is the
/// mean of `(1 + t / 2z)^(order - 1/2)` under a gamma distribution: DLMF 10.32.8.
fn envelope(order: f64, real: f64, imaginary: f64) -> (f64, f64) {
    let (mut re, mut im, mut mass) = (0.0, 0.0, 0.0);
    // The trapezoidal rule, after a substitution that makes both tails doubly exponential.
    for s in (-40..=40).map(|step| f64::from(step) / 8.0) {
        let t = (s - (-s).exp()).exp();
        let weight = (-t).exp() * t.powf(order + 0.5) * (1.0 + (-s).exp());
        let (a, b) = (1.0 + t * real / 2.0, t * imaginary / 2.0);
        let (modulus, angle) = (a.hypot(b).powf(order - 0.5), b.atan2(a) * (order - 0.5));
        re += weight * modulus * angle.cos();
        im += weight * modulus * angle.sin();
        mass += weight;
    }
    (f64::hypot(re, im) / mass, f64::atan2(im, re))
}
