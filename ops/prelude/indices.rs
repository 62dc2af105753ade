//! Tensors of indices, and their ranges. XLA clamps or drops a bad index, where PyTorch raises.

use opwright_ir::{
    DType, Meta, Result, Value, cast, check_range, ensure, ge, lt, maximum, minimum, other_axes,
    reduce, select,
};

/// Refuses a tensor whose dtype is not one that indices have.
pub fn require_indices(indices: &Meta) -> Result<()> {
    let dtype = indices.dtype();
    ensure!([DType::I64, DType::I32].contains(&dtype), "Indices must be i64 or i32, not {dtype}.");
    Ok(())
}

fn check_between(indices: Value, low: i64, bound: i64) {
    let message = format!("Index {{}} is out of range for a size of {bound}.");
    // One pass for both extremes is much faster than a verdict on each index.
    let (all, starts) = (other_axes(indices.rank(), &[]), [i64::MAX.into(), i64::MIN.into()]);
    let [least, most] =
        reduce([indices; 2], starts, &all, |a, b| [minimum(a[0], b[0]), maximum(a[1], b[1])]);
    check_range(ge(least, low) & lt(most, bound), select(lt(least, low), least, most), &message);
}

/// Raises an index error unless each of `indices` is at least 0, and below `bound`.
pub fn check_index(indices: Value, bound: i64) {
    check_between(cast(indices, DType::I64), 0, bound);
}

/// `indices`, of which the negative ones count from the end, as places along an axis of this size.
/// One that is out of range raises an index error.
pub fn wrap_index(indices: Value, size: i64) -> Value {
    let indices = cast(indices, DType::I64);
    check_between(indices, -size, size);
    select(lt(indices, 0), indices + size, indices)
}
