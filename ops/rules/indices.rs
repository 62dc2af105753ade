//! Tensors of indices, and their ranges. XLA clamps or drops a bad index, where PyTorch raises.

use opwright_ir::{DType, Value, cast, check_range, ge, lt, select};

fn check_between(indices: Value, low: i64, bound: i64) {
    let message = format!("Index {{}} is out of range for a size of {bound}.");
    check_range(ge(indices, low) & lt(indices, bound), indices, &message);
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
