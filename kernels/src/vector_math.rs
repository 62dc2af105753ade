//! Functions of an `f32` with no branch and no call, so that a loop over them is vectorised. Each is
//! within a few units in the last place, at denormals too.
#![allow(clippy::excessive_precision, reason = "nine digits name an f32 exactly")]

use std::f32::consts::{FRAC_1_SQRT_2, LOG2_E};

/// ln 2, as a part with few digits and the rest.
const LN_2: [f32; 2] = [0.693_359_375, -2.121_944_4e-4];

/// A sum with this has no fraction, and its low bits are the other term, rounded.
const ROUNDER: f32 = 12_582_912.0;

/// Up to here, [`sine`] loses no digits in taking out whole turns.
pub const LARGEST_ANGLE: f32 = 1e8;

/// The constant comes first.
#[inline(always)]
fn polynomial<const N: usize>(x: f32, coefficients: [f32; N]) -> f32 {
    let mut sum = coefficients[N - 1];
    for index in (0..N - 1).rev() {
        sum = sum.mul_add(x, coefficients[index]);
    }
    sum
}

#[inline(always)]
fn power_of_two(exponent: i32) -> f32 {
    f32::from_bits((exponent.wrapping_add(127) << 23).cast_unsigned())
}

/// The `n` and `p` for which `exp(x)` is `2ⁿ (1 + p)`. `p` is a Taylor series.
#[inline(always)]
fn split_exponential(x: f32) -> (i32, f32) {
    let shifted = x.mul_add(LOG2_E, ROUNDER);
    let n = shifted - ROUNDER;
    let r = n.mul_add(-LN_2[1], n.mul_add(-LN_2[0], x));
    let tail = polynomial(r, [0.5, 1.0 / 6.0, 1.0 / 24.0, 1.0 / 120.0, 1.0 / 720.0, 1.0 / 5040.0]);
    (shifted.to_bits().wrapping_sub(ROUNDER.to_bits()).cast_signed(), (r * r).mul_add(tail, r))
}

/// The lesser of the two. Unlike `f32::min`, it keeps a NaN.
#[inline(always)]
fn at_most(x: f32, limit: f32) -> f32 {
    if x > limit { limit } else { x }
}

#[inline(always)]
pub fn exp(x: f32) -> f32 {
    // A product that underflows is slow, and a masked softmax would have many.
    let vanishes = x < -104.0;
    let (n, p) = split_exponential(if vanishes { 0.0 } else { at_most(x, 89.0) });
    // In two steps, the scale reaches the denormals and infinity.
    let scaled = (1.0 + p) * power_of_two(n >> 1) * power_of_two(n.wrapping_sub(n >> 1));
    if vanishes { 0.0 } else { scaled }
}

#[inline(always)]
pub fn expm1(x: f32) -> f32 {
    let (n, p) = split_exponential(-at_most(-at_most(x, 89.0), 20.0));
    let half_scale = power_of_two(n.wrapping_sub(1));
    if n == 0 { p.copysign(x) } else { 2.0 * half_scale.mul_add(p, half_scale - 0.5) }
}

/// A denormal exponential would vanish beside the 1, so this needs fewer steps than [`exp`].
#[inline(always)]
pub fn logistic(x: f32) -> f32 {
    let power = at_most(-at_most(x, 80.0), 89.0);
    // Its low bits are the exponent field of `2ⁿ / 2`, which is finite for each `n` here.
    let shifted = power.mul_add(LOG2_E, ROUNDER + 126.0);
    let n = shifted - (ROUNDER + 126.0);
    let r = n.mul_add(-LN_2[1], n.mul_add(-LN_2[0], power));
    let doubled = polynomial(
        r,
        [2.0, 2.0, 1.0, 1.0 / 3.0, 1.0 / 12.0, 1.0 / 60.0, 1.0 / 360.0, 1.0 / 2520.0],
    );
    1.0 / doubled.mul_add(f32::from_bits(shifted.to_bits() << 23), 1.0)
}

#[inline(always)]
pub fn tanh(x: f32) -> f32 {
    let (n, p) = split_exponential(2.0 * at_most(x.abs(), 10.0));
    let grown = power_of_two(n).mul_add(p, power_of_two(n) - 1.0);
    (grown / (grown + 2.0)).copysign(x)
}

/// With `x = 2ⁿ (1 + f)` and `s = f / (2 + f)`, `log(1 + f)` is the series of `2 atanh(s)`.
#[inline(always)]
pub fn log(x: f32) -> f32 {
    let is_denormal = x < f32::MIN_POSITIVE;
    let bits = if is_denormal { x * power_of_two(23) } else { x }.to_bits();
    let n = bits.wrapping_sub(FRAC_1_SQRT_2.to_bits()).cast_signed() >> 23;
    let f = f32::from_bits(bits.wrapping_sub(n.cast_unsigned() << 23)) - 1.0;
    let n = n as f32 - if is_denormal { 23.0 } else { 0.0 };
    let s = f / (2.0 + f);
    let tail = s * s * polynomial(s * s, [2.0 / 3.0, 2.0 / 5.0, 2.0 / 7.0, 2.0 / 9.0]);
    let result = n.mul_add(LN_2[0], f - s.mul_add(f - tail, -n * LN_2[1]));
    let edge = if x == 0.0 {
        f32::NEG_INFINITY
    } else if x < 0.0 {
        f32::NAN
    } else {
        x
    };
    if (x > 0.0) & (x < f32::INFINITY) { result } else { edge }
}

#[inline(always)]
pub fn log1p(x: f32) -> f32 {
    let sum = 1.0 + x;
    // What the sum has rounded away.
    let correction = (x - (sum - 1.0)) / sum;
    let result = log(sum) + if correction.is_nan() { 0.0 } else { correction };
    if sum == 1.0 { x } else { result }
}

/// The polynomials are least-squares fits at Chebyshev points: of `erf(x) / x - 1` up to 1, and of
/// `log(erfc(x))` from 1 to 4.
#[inline(always)]
pub fn erf(x: f32) -> f32 {
    const NEAR: [f32; 7] = [
        0.128379166,
        -0.37612626,
        0.112835974,
        -0.0268543288,
        0.00518931216,
        -0.000801885501,
        7.88249745e-05,
    ];
    const FAR: [f32; 7] = [
        -1.84960556,
        -2.63896275,
        -0.843169451,
        -0.0412958041,
        0.00955531094,
        -0.00159620517,
        0.000131959343,
    ];
    let (n, p) = split_exponential(polynomial(at_most(x.abs(), 4.0) - 1.0, FAR));
    let far = (1.0 + p).mul_add(-power_of_two(n), 1.0).copysign(x);
    if x.abs() < 1.0 { x.mul_add(polynomial(x * x, NEAR), x) } else { far }
}

/// Giles's approximation, from "Approximating the erfinv function". XLA has it too, so both draw the
/// same normal numbers but for rounding.
#[inline(always)]
pub fn erf_inv(x: f32) -> f32 {
    const CENTRE: [f32; 9] = [
        1.50140941,
        0.246640727,
        -0.00417768164,
        -0.00125372503,
        0.00021858087,
        -4.39150654e-06,
        -3.5233877e-06,
        3.43273939e-07,
        2.81022636e-08,
    ];
    const TAIL: [f32; 9] = [
        2.83297682,
        1.00167406,
        0.00943887047,
        -0.0076224613,
        0.00573950773,
        -0.00367342844,
        0.00134934322,
        0.000100950558,
        -0.000200214257,
    ];
    let w = -log((1.0 - x) * (1.0 + x));
    let ratio =
        if w < 5.0 { polynomial(w - 2.5, CENTRE) } else { polynomial(w.sqrt() - 3.0, TAIL) };
    x * if x.abs() == 1.0 { f32::INFINITY } else { ratio }
}

/// The sine of `x` plus some quarter turns. Whole quarters are taken out in `f64`, and the rest goes
/// into Taylor series.
#[inline(always)]
pub fn sine(x: f32, quarters: u32) -> f32 {
    use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};
    const WIDE_ROUNDER: f64 = 6_755_399_441_055_744.0;
    /// What `FRAC_PI_2` lacks of π / 2.
    const REST: f64 = 6.123_233_995_736_766e-17;
    let shifted = f64::from(x).mul_add(FRAC_2_PI, WIDE_ROUNDER);
    let (n, quarter) = (shifted - WIDE_ROUNDER, (shifted.to_bits() as u32).wrapping_add(quarters));
    let r = n.mul_add(-REST, n.mul_add(-FRAC_PI_2, f64::from(x))) as f32;
    let odd = polynomial(r * r, [-1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0, 1.0 / 362_880.0]);
    let even = polynomial(
        r * r,
        [1.0, -0.5, 1.0 / 24.0, -1.0 / 720.0, 1.0 / 40_320.0, -1.0 / 3_628_800.0],
    );
    // The sum would lose the sign of a zero.
    let magnitude = if quarter & 1 == 0 { (r * r * odd).mul_add(r, r).copysign(r) } else { even };
    f32::from_bits(magnitude.to_bits() ^ ((quarter & 2) << 30))
}

/// The larger of the two, or NaN if either is.
#[inline(always)]
#[allow(clippy::eq_op, reason = "it finds NaN, in a function that takes integers too")]
pub fn maximum<T: Copy + PartialOrd>(a: T, b: T) -> T {
    if (b > a) | (b != b) { b } else { a }
}

#[inline(always)]
#[allow(clippy::eq_op, reason = "as above")]
pub fn minimum<T: Copy + PartialOrd>(a: T, b: T) -> T {
    if (b < a) | (b != b) { b } else { a }
}
