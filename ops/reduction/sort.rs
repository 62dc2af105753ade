//! PyTorch's order of numbers, in which NaN is the largest.

use crate::prelude::{axis, size, with_size};
use opwright_ir::{
    DType, Meta, Result, Value, cast, ensure, first_indices, gather, iota, move_axis,
    sort_with_indices,
};

/// The elements of `x` in order along `dim`, and their indices. Equal ones keep their order.
pub fn sort_along(x: Value, dim: i64, descending: bool) -> Result<[Value; 2]> {
    if x.rank() == 0 {
        return Ok([x, cast(0, DType::I64)]);
    }
    Ok(sort_with_indices(x, axis(x, dim)?, descending))
}

/// The sizes of `x.topk(k, dim)`.
pub fn top_sizes(x: &Meta, k: i64, dim: i64) -> Result<Vec<i64>> {
    let size = size(x, dim)?;
    ensure!((0..=size).contains(&k), "`k` must be from 0 to {size}, but is {k}.");
    with_size(x, dim, k)
}

/// The first `k` of what [`sort_along`] gives, without sorting the rest.
pub fn top_along(x: Value, k: i64, dim: i64, largest: bool) -> Result<[Value; 2]> {
    if x.rank() == 0 {
        return sort_along(x, dim, largest);
    }
    let (axis, last) = (axis(x, dim)?, x.rank() - 1);
    let rows = move_axis(x, axis, last);
    let indices = first_indices(rows, k, largest);
    Ok([elements_at(rows, indices), indices].map(|result| move_axis(result, last, axis)))
}

/// The elements of each row of `rows` at that row's `places`. Further axes of `rows` come along.
pub(crate) fn elements_at(rows: Value, places: Value) -> Value {
    let last = places.rank() - 1;
    let coordinates: Vec<Value> =
        (0..last).map(|axis| iota(&places.sizes(), axis)).chain([places]).collect();
    gather(rows, &(0..=last).collect::<Vec<_>>(), &coordinates)
}

/// Each row in rising order.
pub(crate) fn sorted_values(rows: Value) -> Value {
    sort_with_indices(rows, rows.rank() - 1, false)[0]
}
