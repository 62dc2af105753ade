//! Functions of rows of whole vectors, for softmax.

use pulp::Simd;
use std::f32::consts::LOG2_E;

/// ln 2, as a part with few digits and the rest.
const LN_2: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
/// A sum with this has no fraction, and its low bits are the exponent field of 2 to the other term.
const ROUNDER: f32 = 12_582_912.0 + 127.0;
/// The Taylor series of `exp`, from its highest term.
const SERIES: [f32; 8] =
    [1.0 / 5040.0, 1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
/// Below this, `exp` would be a denormal, and each product with it slow.
const LEAST_EXPONENT: f32 = -87.0;
/// At this, [`exp`] gives infinity.
pub(crate) const MOST_EXPONENT: f32 = 88.5;

/// `exp(x)` for `x` up to [`MOST_EXPONENT`], with zero in place of a denormal.
#[inline(always)]
pub(crate) fn exp<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    let shifted = simd.mul_add_e_f32s(x, simd.splat_f32s(LOG2_E), simd.splat_f32s(ROUNDER));
    let n = simd.sub_f32s(shifted, simd.splat_f32s(ROUNDER));
    let rest = simd.mul_add_e_f32s(n, simd.splat_f32s(-LN_2[0]), x);
    let rest = simd.mul_add_e_f32s(n, simd.splat_f32s(-LN_2[1]), rest);
    let mut sum = simd.splat_f32s(SERIES[0]);
    for &coefficient in &SERIES[1..] {
        sum = simd.mul_add_e_f32s(sum, rest, simd.splat_f32s(coefficient));
    }
    let scale = simd.wrapping_dyn_shl_u32s(simd.transmute_u32s_f32s(shifted), simd.splat_u32s(23));
    let vanishes = simd.less_than_f32s(x, simd.splat_f32s(LEAST_EXPONENT));
    let power = simd.mul_f32s(sum, simd.transmute_f32s_u32s(scale));
    simd.select_f32s(vanishes, simd.splat_f32s(0.0), power)
}

/// The largest element. If one is NaN, it may be that or any other.
#[inline(always)]
pub(crate) fn largest<S: Simd>(simd: S, row: &[f32]) -> f32 {
    let (pairs, rest) = S::as_simd_f32s(row).0.as_chunks();
    let mut peaks = [rest.first().copied().unwrap_or(simd.splat_f32s(f32::NEG_INFINITY)); 2];
    for &[first, second] in pairs {
        peaks = [simd.max_f32s(peaks[0], first), simd.max_f32s(peaks[1], second)];
    }
    simd.reduce_max_f32s(simd.max_f32s(peaks[0], peaks[1]))
}

/// Replaces each `x` by `exp(x - shift)`, and gives their sum.
#[inline(always)]
pub(crate) fn exponentiate<S: Simd>(simd: S, row: &mut [f32], shift: f32) -> f32 {
    let (shift, mut total) = (simd.splat_f32s(shift), simd.splat_f32s(0.0));
    for x in S::as_mut_simd_f32s(row).0 {
        *x = exp(simd, simd.sub_f32s(*x, shift));
        total = simd.add_f32s(total, *x);
    }
    simd.reduce_sum_f32s(total)
}
