//! Searches whose results have sizes that are known beforehand, so that they need no host.

use crate::prelude::{filled, raveled};
use crate::reduction::scan_along;
use opwright_ir::{
    DType, Meta, Value, broadcast_to, cast, check, concatenate, contiguous_strides, gather, iota,
    le, lt, narrow, reshape, scatter, select, sum_over,
};

/// At each place of a vector, the sum of the elements up to it, as `i64`.
pub(crate) fn running_total(counts: Value) -> Value {
    scan_along(cast(counts, DType::I64), 0, 0, |a, b| a + b)
}

pub(crate) fn zero_indices(length: i64) -> Value {
    filled(DType::I64, &[length], 0)
}

/// How many elements of `mask` are true.
pub(super) fn true_count(mask: Value) -> Value {
    sum_over(cast(raveled(mask), DType::I64), &[0])
}

/// Where the first `slots` true elements of `mask` are: a vector for each axis. Zeros fill the rest.
pub(super) fn true_coordinates(mask: Value, slots: i64) -> Vec<Value> {
    let (sizes, mask) = (mask.sizes(), raveled(mask));
    // A write past the last slot is dropped.
    let slot = select(mask, running_total(mask) - 1, slots);
    let places = scatter(zero_indices(slots), &[0], &[slot], iota(&mask.sizes(), 0), |_, new| new);
    let along = |(stride, size): (i64, i64)| places / stride % size.max(1);
    contiguous_strides(&sizes).into_iter().zip(sizes).map(along).collect()
}

/// `torch.nonzero_static`: a row for each of the first `rows` true elements, and then rows of `fill`.
pub fn true_rows(mask: Value, rows: i64, fill: i64) -> Value {
    if mask.rank() == 0 {
        return reshape(zero_indices(0), &[rows, 0]);
    }
    let is_found = lt(iota(&[rows], 0), true_count(mask));
    let column = |found| reshape(select(is_found, found, fill), &[rows, 1]);
    concatenate(&true_coordinates(mask, rows).into_iter().map(column).collect::<Vec<_>>(), 1)
}

/// How many of the last axes of `x` only repeat one element.
pub fn repeated_last_axes(x: &Meta) -> usize {
    let repeats = |&(&size, &stride): &(&i64, &i64)| size == 1 || stride == 0;
    x.sizes().iter().zip(x.strides()).rev().take_while(repeats).count()
}

/// `x`, with the elements of `source` in turn wherever `mask` is true. Along its last `repeated`
/// axes the mask does not change, as one of tokens does not along their features: they move as rows.
pub fn fill_in_turn(x: Value, mask: Value, repeated: usize, source: Value) -> Value {
    if mask.numel() == 0 {
        return broadcast_to(x, &mask.sizes());
    }
    let width: i64 = mask.sizes().iter().rev().take(repeated).product();
    let rows = raveled(narrow(reshape(mask, &[mask.numel() / width, width]), 1, 0, 1));
    let given = source.numel() / width;
    check(le(true_count(rows), given), "The source has fewer elements than the mask selects.");
    let source = reshape(narrow(raveled(source), 0, 0, given * width), &[given, width]);
    select(mask, reshape(gather(source, &[0], &[running_total(rows) - 1]), &mask.sizes()), x)
}
