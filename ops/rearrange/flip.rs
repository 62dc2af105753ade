//! Rolls along an axis.

use crate::prelude::size;
use opwright_ir::{Meta, Result};

/// The index along `dim` of the element that a roll by `shift` brings to the front.
pub fn roll_start(x: &Meta, dim: i64, shift: i64) -> Result<i64> {
    let size = size(x, dim)?.max(1);
    Ok((size - shift.rem_euclid(size)) % size)
}
