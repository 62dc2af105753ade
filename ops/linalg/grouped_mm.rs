//! Products of runs of rows with one matrix each, as a mixture of experts has them.
//!
//! The runs' lengths are values, so they are cut into equal tiles. There are at most two tiles for
//! each group, which bounds the waste.

use super::matmul::matrix_transpose;
use crate::indexing::sorted_places;
use crate::prelude::{before_axes, filled};
use crate::reduction::scan_along;
use opwright_ir::{
    DType, Meta, Value, cast, check, concatenate, contiguous_strides, dot, gather, ge, iota, le,
    lt, narrow, scatter, select,
};

/// The strides of `_grouped_mm`'s output, whose rows are padded to 16 bytes.
pub fn aligned_row_strides(out: &Meta) -> Vec<i64> {
    let (mut padded, line) = (out.sizes().to_vec(), 16 / out.dtype().bytes() as i64);
    if let Some(columns) = padded.last_mut() {
        *columns = (*columns + line - 1) / line * line;
    }
    contiguous_strides(&padded)
}

/// The group of each tile, and its rows. A place that is left over has the row −1.
fn tiles(ends: Value, rows: i64) -> (Value, Value) {
    let (ends, groups) = (cast(ends, DType::I64), ends.numel());
    let starts = concatenate(&[filled(DType::I64, &[1], 0), narrow(ends, 0, 0, groups - 1)], 0);
    check(le(starts, ends) & le(ends, rows), "The offsets must rise, and lie within the rows.");
    let height = (rows + groups - 1) / groups;
    let counts = (ends - starts + (height - 1)) / height;
    let (totals, tile) =
        (scan_along(counts, 0, 0, |a, b| a + b), iota(&[(2 * groups).min(rows)], 0));
    let group = sorted_places(totals, tile, true, None);
    let of_group = |x| gather(x, &[0], &[group]);
    let first = of_group(starts) + (tile - of_group(totals - counts)) * height;
    let places = before_axes(first, 1) + iota(&[height], 0);
    (group, select(lt(places, before_axes(of_group(ends), 1)), places, -1))
}

/// `_grouped_mm`. Rows past the last of `ends` give zeros.
pub fn grouped_product(a: Value, b: Value, ends: Option<Value>, sizes: &[i64]) -> Value {
    let blank = filled(a.dtype(), sizes, 0);
    let Some(ends) = ends else { return dot(a, b) };
    if a.numel() == 0 || b.numel() == 0 || ends.numel() == 0 {
        return blank;
    }
    if a.rank() == 3 {
        let (a, b) = (matrix_transpose(b), matrix_transpose(a));
        return matrix_transpose(grouped_product(a, b, Some(ends), &[sizes[1], sizes[0]]));
    }
    let (group, places) = tiles(ends, a.sizes()[usize::from(b.rank() == 2)]);
    let tiled = |x| select(before_axes(ge(places, 0), 1), gather(x, &[0], &[places]), 0);
    if b.rank() == 3 {
        return scatter(
            blank,
            &[0],
            &[places],
            dot(tiled(a), gather(b, &[0], &[group])),
            |_, new| new,
        );
    }
    let products = dot(matrix_transpose(tiled(matrix_transpose(a))), tiled(b));
    scatter(blank, &[0], &[group], products, |a, b| a + b)
}
