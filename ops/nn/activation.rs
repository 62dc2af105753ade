//! The geometry of activations that are not simply pointwise, and the slopes of the longer ones.

use crate::prelude::{pointwise, size, with_size};
use opwright_ir::{Meta, Result, Value, ensure, erf, exp, tanh};
use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

/// √(2/π).
const ROOT_OF_2_BY_PI: f64 = FRAC_2_SQRT_PI * FRAC_1_SQRT_2;

/// The sizes under which the weight of `prelu` lines up with the channels of `x`.
pub fn slope_sizes(x: &Meta, weight: &Meta) -> Result<Vec<i64>> {
    let (channels, count) = (x.sizes().get(1).copied().unwrap_or(1), weight.numel());
    ensure!(
        weight.rank() <= 1 && (count == 1 || count == channels),
        "The weight must be one slope, or a vector with one for each of {channels} channels."
    );
    Ok((0..x.rank()).map(|axis| if axis == 1 { count } else { 1 }).collect())
}

/// The output of `glu`: half of `x` along `dim`, laid out as `x` is.
pub fn gated(x: &Meta, dim: i64) -> Result<Meta> {
    let length = size(x, dim)?;
    ensure!(length % 2 == 0, "Dimension {dim} has the size {length}, which cannot be halved.");
    let half = x.with_geometry(&with_size(x, dim, length / 2)?, x.strides(), 0)?;
    pointwise(x.dtype(), &[&&half])
}

/// The derivative of `x * normal_cdf(x)`.
pub fn gelu_slope(x: Value) -> Value {
    normal_cdf(x) + x * (0.5 * ROOT_OF_2_BY_PI * exp(-0.5 * x * x))
}

/// The derivative of `x * approximate_normal_cdf(x)`.
pub fn approximate_gelu_slope(x: Value) -> Value {
    const CUBIC: f64 = 0.044715;
    let gate = tanh(ROOT_OF_2_BY_PI * (x + CUBIC * (x * x * x)));
    let inner_slope = ROOT_OF_2_BY_PI * (1.0 + 3.0 * CUBIC * (x * x));
    0.5 * (1.0 + gate) + 0.5 * x * (1.0 - gate * gate) * inner_slope
}

/// The standard normal distribution function.
pub fn normal_cdf(x: Value) -> Value {
    0.5 * (1.0 + erf(x * FRAC_1_SQRT_2))
}

/// Hendrycks and Gimpel's approximation of [`normal_cdf`].
pub fn approximate_normal_cdf(x: Value) -> Value {
    0.5 * (1.0 + tanh(FRAC_2_SQRT_PI * FRAC_1_SQRT_2 * (x + 0.044715 * (x * x * x))))
}
