//! Distributions, built on the builder's uniform one.

use crate::prelude::{epsilon_of, filled, integer_range};
use opwright_ir::{
    DType, Meta, Result, Rng, Shaped, Value, cast, complex, ensure, eq, float_function, lt, select,
    widen,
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
pub fn standard_normal(rng: Rng, out: impl Shaped) -> Value {
    let (dtype, sizes) = out.shape();
    if dtype.is_complex() {
        let part = || standard_normal(rng, filled(dtype.real(), &sizes, 0)) / SQRT_2;
        return complex(part(), part());
    }
    let dtype = dtype.widened();
    // Half a step up, so that the draws are symmetric about 0 and never reach −1.
    let half_step = epsilon_of(dtype) / 2.0;
    let centred = rng.uniform(dtype, &sizes) * 2.0 + (half_step - 1.0);
    float_function("chlo.erf_inv", centred) * SQRT_2
}

/// Numbers for `out`, spread evenly from `low` to just below `high`.
pub fn uniform_between(rng: Rng, low: Value, high: Value, out: &Meta) -> Value {
    if out.dtype().is_complex() {
        let part = || uniform_between(rng, low, high, &out.with_dtype(out.dtype().real()));
        return complex(part(), part());
    }
    let (low, high) = (cast(low, out.dtype()), cast(high, out.dtype()));
    let fraction = widen(rng.uniform(out.dtype(), out.sizes()));
    let drawn = cast(fraction * (widen(high) - widen(low)) + widen(low), out.dtype());
    select(eq(drawn, high), low, drawn)
}

/// The integers that `randint` and `random_` draw from.
#[derive(Clone, Copy, Debug)]
pub struct IntegerRange {
    low: i64,
    /// How many there are, as the bits of a `u64`. 0 stands for all 2⁶⁴.
    span: i64,
}

impl IntegerRange {
    /// From `low` to just below `high`, or with no `high` as far as `dtype` counts exactly. A bound
    /// that a float would round outwards moves inwards, as in PyTorch.
    pub fn new(low: i64, high: Option<i64>, dtype: DType) -> Result<Self> {
        ensure!(
            high.is_none_or(|high| low < high),
            "The lower bound, {low}, is not below the upper."
        );
        let held = match dtype {
            DType::F16 => -65504..=65504,
            _ if dtype.is_integral() => integer_range(dtype),
            _ => i64::MIN..=i64::MAX,
        };
        let exact = if dtype.is_integral() { *held.end() } else { 1 << digits(dtype) };
        let (mut first, mut last) = (low, high.map_or(exact, |high| high - 1));
        if !dtype.is_integral() {
            let (above, step) = nearest_float(low.saturating_add(1), dtype);
            first = if above < low { above.saturating_add(step) } else { low };
            let (nearest, step) = nearest_float(last, dtype);
            last = if nearest > last { nearest.saturating_sub(step + 1) } else { last };
        }
        let fits = first <= last && held.contains(&first) && held.contains(&last);
        ensure!(fits, "{dtype} does not hold the integers from {first} to {last}.");
        Ok(Self { low: first, span: last.wrapping_sub(first).wrapping_add(1) })
    }

    /// Numbers for `out`.
    pub fn draw(self, rng: Rng, out: &Meta) -> Value {
        let bits = rng.bits(DType::U64, out.sizes());
        let steps = if self.span == 0 { bits } else { bits % cast(self.span, DType::U64) };
        cast(cast(steps, DType::I64) + self.low, out.dtype())
    }
}

/// How many binary digits a float has.
fn digits(dtype: DType) -> u32 {
    match dtype.real() {
        DType::BF16 => 8,
        DType::F16 => 11,
        DType::F32 => 24,
        _ => 53,
    }
}

/// `int` as the float `dtype` rounds it, and the distance between the floats around it.
fn nearest_float(int: i64, dtype: DType) -> (i64, i64) {
    let length = u64::BITS - int.unsigned_abs().leading_zeros();
    let step = 1 << length.saturating_sub(digits(dtype));
    let (below, rest) = (int.div_euclid(step), int.rem_euclid(step));
    let rounds_up = 2 * rest + (below & 1) > step && rest > 0;
    ((below + i64::from(rounds_up)).saturating_mul(step), step)
}
