//! The rules of the ops that PT2E quantization writes.

use crate::prelude::{existing_axis, fits_in};
use opwright_ir::{DType, Meta, Result, Scalar, ensure};

/// Requires that `dtype` can hold quantized numbers from `low` to `high`.
pub fn require_levels(dtype: DType, low: i64, high: i64) -> Result<()> {
    let is_known = matches!(dtype, DType::U8 | DType::I8 | DType::U16 | DType::I16 | DType::I32);
    ensure!(is_known, "Quantized numbers must be u8, i8, u16, i16 or i32, not {dtype}.");
    // A negative number fits in an unsigned dtype by wrapping.
    let fits =
        |level: i64| fits_in(Scalar::from(level), dtype) && (level >= 0 || !dtype.is_unsigned());
    ensure!(fits(low) && fits(high), "{dtype} cannot hold the levels from {low} to {high}.");
    Ok(())
}

/// The sizes that lay a vector along the axis `dim` of `x`.
pub fn channel_sizes(x: &Meta, dim: i64) -> Result<Vec<i64>> {
    let mut sizes = vec![1; x.rank()];
    sizes[existing_axis(x, dim)?] = -1;
    Ok(sizes)
}

/// How many neighbours in a row of `columns` share a scale. With one scale, a group can be cut short.
pub fn group_length(columns: i64, scales: &Meta, asked: i64) -> Result<i64> {
    let length = if scales.sizes().last() == Some(&1) { asked.min(columns) } else { asked };
    let fits = asked > 1 && length > 0 && columns % length == 0;
    ensure!(fits, "Rows of {columns} elements cannot be split into groups of {asked}.");
    Ok(length)
}
