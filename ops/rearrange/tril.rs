//! The positions in a triangle of a matrix.

use crate::indexing::true_rows;
use opwright_ir::{Meta, Result, Value, element_count, iota, transpose};

/// How many elements of a matrix lie on or below the diagonal at `offset`.
pub fn lower_triangle_size(rows: i64, columns: i64, offset: i64) -> Result<i64> {
    element_count(&[rows, columns])?;
    // The elements of an endless wedge, less those that lie beyond the matrix.
    let wedge = |side: i128| side.max(0) * (side.max(0) + 1) / 2;
    let [rows, columns, offset] = [rows, columns, offset.clamp(-rows, columns)].map(i128::from);
    Ok((wedge(rows + offset) - wedge(offset) - wedge(rows + offset - columns)) as i64)
}

/// The rows and then the columns of the elements that `keeps`, by their height above the diagonal.
pub fn triangle_places(sizes: [i64; 2], out: &Meta, keeps: impl FnOnce(Value) -> Value) -> Value {
    transpose(true_rows(keeps(iota(&sizes, 1) - iota(&sizes, 0)), out.sizes()[1], 0), &[1, 0])
}
