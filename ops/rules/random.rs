//! Distributions, built on the builder's uniform one.

use super::conversion::integer_range;
use opwright_ir::{
    DType, Error, Meta, Result, Rng, Value, cast, ensure, eq, float_function, lt, select, widen,
};
use std::f64::consts::SQRT_2;

/// Whether `p` is from 0 to 1.
pub fn is_probability(p: f64) -> bool {
    (0.0..=1.0).contains(&p)
}

/// Bools that are true with probability `p`.
pub fn coin_flips(rng: Rng, p: Value, sizes: &[i64]) -> Value {
    lt(rng.uniform(DType::F32, sizes), cast(p, DType::F32))
}

/// Standard normal numbers for `out`, in its widened dtype.
pub fn standard_normal(rng: Rng, out: &Meta) -> Value {
    let dtype = out.dtype().widened();
    // Half a step up, so that the draws are symmetric about 0 and never reach −1.
    let half_step = if dtype == DType::F64 { f64::EPSILON } else { f32::EPSILON.into() } / 2.0;
    let centred = rng.uniform(dtype, out.sizes()) * 2.0 + (half_step - 1.0);
    float_function("chlo.erf_inv", centred) * SQRT_2
}

/// Numbers for `out`, spread evenly from `low` to just below `high`.
pub fn uniform_between(rng: Rng, low: Value, high: Value, out: &Meta) -> Value {
    let (low, high) = (cast(low, out.dtype()), cast(high, out.dtype()));
    let fraction = widen(rng.uniform(out.dtype(), out.sizes()));
    let drawn = cast(fraction * (widen(high) - widen(low)) + widen(low), out.dtype());
    select(eq(drawn, high), low, drawn)
}

/// How many integers lie from `low` to just below `high`, as the bits of a `u64`.
pub fn integer_span(low: i64, high: i64, dtype: DType) -> Result<i64> {
    ensure!(low < high, "No integer lies from {low} to just below {high}.");
    let digits = match dtype.real() {
        DType::BF16 => 8,
        DType::F16 => 11,
        DType::F32 => 24,
        _ => 53,
    };
    let exact =
        if dtype.is_integral() { integer_range(dtype) } else { -(1 << digits)..=1 << digits };
    if exact.contains(&low) && exact.contains(&(high - 1)) {
        return Ok(high.wrapping_sub(low));
    }
    let message = format!("{dtype} does not hold every integer from {low} to just below {high}.");
    Err(if dtype.is_integral() { Error::Invalid(message) } else { Error::Unsupported(message) })
}

/// `x` with each element zeroed with probability `p` and the rest scaled up, and which were kept.
pub fn drop_out(rng: Rng, x: Value, p: Value) -> (Value, Value) {
    let is_kept = coin_flips(rng, 1.0 - p, &x.sizes());
    let gain = select(eq(p, 1), 0.0, 1.0 / (1.0 - p));
    (x * cast(is_kept, x.dtype()) * cast(gain, x.dtype()), is_kept)
}

/// The sizes of a mask that has one element for each channel of each item in the batch `x`.
pub fn feature_sizes(x: &Meta) -> Result<Vec<i64>> {
    ensure!(x.rank() >= 2, "The input must have a batch and a channel dimension.");
    Ok(x.sizes().iter().enumerate().map(|(axis, &size)| if axis < 2 { size } else { 1 }).collect())
}
