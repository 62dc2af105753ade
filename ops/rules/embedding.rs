//! The gradients of embeddings.

use super::factory::filled;
use super::windows::before_axes;
use opwright_ir::{DType, Meta, Value, cast, eq, gather, scatter, select};

/// A table like `out`, in which each row is the sum of the `rows` that have its index, or their
/// mean if `is_mean`. Those with the index `padding`, or with one outside the table, are left out.
pub fn summed_rows(rows: Value, indices: Value, padding: i64, is_mean: bool, out: &Meta) -> Value {
    let indices = cast(indices, DType::I64);
    let indices = select(eq(indices, padding), -1, indices);
    let added = |sizes: &[i64], updates: Value| {
        scatter(filled(rows.dtype(), sizes, 0), &[0], &[indices], updates, |a, b| a + b)
    };
    if !is_mean {
        return added(out.sizes(), rows);
    }
    let counts = gather(added(&out.sizes()[..1], 1.into()), &[0], &[indices]);
    added(out.sizes(), rows / before_axes(counts, 1))
}
