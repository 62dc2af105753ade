//! Windows and triangles, which follow from sizes alone.

use super::factory::filled;
use super::true_rows;
use opwright_ir::{
    DType, Decomposing, Meta, Result, Tensor, Value, cast, cos, element_count, ensure, iota, le,
    transpose,
};
use std::f64::consts::PI;

/// `alpha - beta * cos(..)` over one period, as `f64`. A window of one element is 1.
pub fn cosine_window(length: i64, is_periodic: bool, alpha: Value, beta: Value) -> Value {
    let places = window_places(length, is_periodic);
    if length == 1 { places + 1 } else { alpha + beta * cos(places * PI) }
}

/// Where each element of a window lies, from −1 to 1, as `f64`. A single one is in the middle.
pub fn window_places(length: i64, is_periodic: bool) -> Value {
    let period = if is_periodic && length > 1 { length } else { length - 1 };
    cast(iota(&[length], 0) * 2 - period, DType::F64) / period.max(1)
}

/// The window of a short-time transform, or ones like `signal`, in the middle of a whole frame.
pub fn centred_window<'a>(
    ops: &'a Decomposing,
    window: Option<&Tensor>,
    length: Option<i64>,
    frame: i64,
    signal: &Tensor,
) -> Result<&'a Tensor> {
    let length = length.unwrap_or(frame);
    let fits =
        (1..=frame).contains(&length) && window.is_none_or(|given| given.sizes() == [length]);
    ensure!(fits, "The window must have `win_length` elements, from 1 to `n_fft`.");
    let ones = || ops.tensor("aten::new_ones", [signal.into(), [length].into()]);
    let (window, before) = (window.map_or_else(ones, Ok)?, (frame - length) / 2);
    ops.tensor("aten::constant_pad_nd", [window.into(), [before, frame - length - before].into()])
}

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

/// The sizes of `torch.combinations`, which takes `length` of `count` elements.
pub fn combination_sizes(count: i64, length: i64, repeats: bool) -> Result<Vec<i64>> {
    ensure!((0..=25).contains(&length), "`r` must be from 0 to 25.");
    element_count(&vec![count; length as usize])?;
    let pool = i128::from(if repeats { count + length - 1 } else { count });
    let ways =
        (0..i128::from(length)).fold(1, |ways, taken| ways * (pool - taken).max(0) / (taken + 1));
    Ok(if length == 0 { vec![0] } else { vec![ways as i64, length] })
}

/// The rows of indices below `count` that rise, or that never fall if it `repeats`.
pub fn rising_tuples(count: i64, repeats: bool, out: &Meta) -> Value {
    let grid = vec![count; out.sizes()[1] as usize];
    let rises = |axis| le(iota(&grid, axis - 1) + i64::from(!repeats), iota(&grid, axis));
    let all = filled(DType::Bool, &grid, true);
    true_rows((1..grid.len()).map(rises).fold(all, |a, b| a & b), out.sizes()[0], 0)
}
