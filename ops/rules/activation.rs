//! The geometry of activations that are not simply pointwise.

use super::{pointwise, size, with_size};
use opwright_ir::{Meta, Result, ensure};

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
