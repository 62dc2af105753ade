//! Work along one axis: padding it, and stepping through it in a loop.

use opwright_ir::{DType, Padding, Value, cast, dynamic_slice, pad, update_slice};

/// `x`, padded with zeros along one axis.
pub(crate) fn pad_axis(x: Value, axis: usize, padding: Padding) -> Value {
    let mut each = vec![Padding::default(); x.rank()];
    each[axis] = padding;
    pad(x, cast(0, x.dtype()), &each)
}

/// `x`, cut or padded with zeros to `length`.
pub(crate) fn resized(x: Value, axis: usize, length: i64) -> Value {
    pad_axis(x, axis, Padding { high: length - x.sizes()[axis], ..Padding::default() })
}

/// A loop's counter.
pub(crate) fn counter(start: i64) -> Value {
    cast(start, DType::I64)
}

fn starts(rank: usize, axis: usize, index: Value) -> Vec<Value> {
    (0..rank).map(|each| if each == axis { index } else { counter(0) }).collect()
}

/// The slice of `x` at a computed `index`. It keeps `axis`, with a size of 1.
pub(crate) fn lane(x: Value, axis: usize, index: Value) -> Value {
    lanes(x, axis, index, 1)
}

/// The same for `count` slices from `index` on.
pub(super) fn lanes(x: Value, axis: usize, index: Value, count: i64) -> Value {
    let mut sizes = x.sizes();
    if sizes[axis] == count {
        return x;
    }
    sizes[axis] = count;
    dynamic_slice(x, &starts(x.rank(), axis, index), &sizes)
}

/// `x`, with `update` as its [`lane`].
pub(crate) fn with_lane(x: Value, axis: usize, index: Value, update: Value) -> Value {
    update_slice(x, update, &starts(x.rank(), axis, index))
}
