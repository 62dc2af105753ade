//! The positions in a triangle of a matrix.

use crate::indexing::true_rows;
use opwright_ir::{DType, Meta, Result, Value, constants, element_count, ge, iota, le, transpose};

/// How many elements of a matrix lie on or below the diagonal at `offset`.
pub fn lower_triangle_size(rows: i64, columns: i64, offset: i64) -> Result<i64> {
    element_count(&[rows, columns])?;
    // The elements of an endless wedge, less those that lie beyond the matrix.
    let wedge = |side: i128| side.max(0) * (side.max(0) + 1) / 2;
    let [rows, columns, offset] = [rows, columns, offset.clamp(-rows, columns)].map(i128::from);
    Ok((wedge(rows + offset) - wedge(offset) - wedge(rows + offset - columns)) as i64)
}

/// The rows and then the columns of the elements on or below the diagonal at `offset`, or else on
/// or above it. Only the rows and columns that have any are searched.
pub fn triangle_places(
    [rows, columns]: [i64; 2],
    offset: i64,
    is_lower: bool,
    out: &Meta,
) -> Value {
    let offset = offset.clamp(-rows, columns);
    let (first, end) = match is_lower {
        true => ([(-offset).max(0), 0], [rows, columns.min(rows.saturating_add(offset))]),
        false => ([0, offset.max(0)], [rows.min(columns.saturating_sub(offset)), columns]),
    };
    let sizes = [end[0] - first[0], end[1] - first[1]];
    let height = iota(&sizes, 1) - iota(&sizes, 0) + (first[1] - first[0]);
    let keeps = if is_lower { le(height, offset) } else { ge(height, offset) };
    transpose(true_rows(keeps, out.sizes()[1], 0) + constants(DType::I64, first), &[1, 0])
}
