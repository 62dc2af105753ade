//! Running folds along one axis.

use crate::prelude::in_double;
use opwright_ir::{
    DType, Scalar, Slide, Value, cast, eq, highest, iota, is_nan, lowest, maximum, minimum,
    reduce_window, select,
};

/// The running fold of `x` along `axis`, from `identity`, in the dtype of `x`.
pub(super) fn running(
    x: Value,
    axis: usize,
    identity: Scalar,
    combine: impl FnOnce(Value, Value) -> Value,
) -> Value {
    let Some(&length) = x.sizes().get(axis).filter(|_| x.numel() > 0) else { return x };
    // XLA knows this window for a scan, and rewrites it as a tree that takes linear time.
    let mut window = vec![Slide::STILL; x.rank()];
    window[axis] = Slide { size: length, padding: (length - 1, 0), ..Slide::STILL };
    reduce_window([x], [identity], &window, |[a], [b]| [combine(a, b)])[0]
}

/// The running total of `x` along `axis`, from `identity`, in the precision that PyTorch keeps.
pub fn scan_along(
    x: Value,
    axis: usize,
    identity: impl Into<Scalar>,
    combine: impl FnOnce(Value, Value) -> Value,
) -> Value {
    cast(running(in_double(x), axis, identity.into(), combine), x.dtype())
}

/// The running maximum along `axis`, and where it last occurred.
pub fn running_maximum(x: Value, axis: usize) -> (Value, Value) {
    with_last_positions(running(x, axis, lowest(x.dtype()), maximum), x, axis)
}

/// The running minimum along `axis`, and where it last occurred.
pub fn running_minimum(x: Value, axis: usize) -> (Value, Value) {
    with_last_positions(running(x, axis, highest(x.dtype()), minimum), x, axis)
}

fn with_last_positions(extremes: Value, x: Value, axis: usize) -> (Value, Value) {
    if x.rank() == 0 {
        return (extremes, cast(0, DType::I64));
    }
    let records = select(eq(x, extremes) | is_nan(x), iota(&x.sizes(), axis), 0);
    (extremes, running(records, axis, 0.into(), maximum))
}
