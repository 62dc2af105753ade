//! The assertions that an export makes about metadata and sizes.

use crate::prelude::fits_in;
use opwright_ir::{DType, Meta, Result, Scalar, ensure};

/// Refuses `x` unless it has all that is given. A stride that leads to no element does not count,
/// since PyTorch's kernels and its tracing do not agree on those.
pub fn assert_metadata(
    x: &Meta,
    sizes: Option<&[i64]>,
    strides: Option<&[i64]>,
    dtype: Option<DType>,
) -> Result<()> {
    let (sizes, dtype) = (sizes.unwrap_or(x.sizes()), dtype.unwrap_or(x.dtype()));
    ensure!(sizes == x.sizes() && dtype == x.dtype(), "The tensor is {x}, not {dtype}{sizes:?}.");
    let (own, strides) = (x.strides(), strides.unwrap_or(x.strides()));
    let agrees = |axis: usize| x.numel() == 0 || sizes[axis] == 1 || own[axis] == strides[axis];
    ensure!(
        strides.len() == x.rank() && (0..x.rank()).all(agrees),
        "The tensor has the strides {own:?}, not {strides:?}."
    );
    Ok(())
}

/// Refuses `number` unless it lies within the bounds that are given, which it may equal.
pub fn assert_within(number: Scalar, min: Option<i64>, max: Option<i64>) -> Result<()> {
    let (min, max) = (min.unwrap_or(i64::MIN), max.unwrap_or(i64::MAX));
    let is_within = fits_in(number, DType::I64) && (min..=max).contains(&number.to_i64());
    ensure!(is_within, "{number} is not from {min} to {max}.");
    Ok(())
}
