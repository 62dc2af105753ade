//! A storage's bytes under another dtype, as `view(dtype)` and `view_as_real` see them.

use super::flat;
use opwright_ir::{
    DType, Meta, Padding, Value, bitcast, cast, complex, concatenate, imag, narrow, pad, real,
    reshape,
};

/// The dtype in which to keep the bytes of `dtype`. `bool` would lose bytes other than 0 and 1.
pub(super) fn carrier(dtype: DType) -> DType {
    if dtype.is_bool() { DType::U8 } else { dtype }
}

/// The bytes of the vector `memory`, padded with zeros, as the vector `layout`.
pub(super) fn as_layout(memory: Value, layout: &Meta) -> Value {
    let (from, to) = (carrier(memory.dtype()).real(), layout.dtype().real());
    let reals = if memory.dtype().is_complex() {
        flat(concatenate(
            &[real(memory), imag(memory)].map(|part| reshape(part, &[part.numel(), 1])),
            1,
        ))
    } else {
        cast(memory, from)
    };
    let (from_bytes, to_bytes) = (from.bytes() as i64, to.bytes() as i64);
    let bytes = super::bytes(layout);
    let missing = (bytes + from_bytes - 1) / from_bytes - reals.numel();
    let mut reals = pad(reals, 0, &[Padding { high: missing, ..Padding::default() }]);
    if from_bytes < to_bytes {
        reals = reshape(reals, &[bytes / to_bytes, to_bytes / from_bytes]);
    }
    let reals =
        narrow(flat(if from == to { reals } else { bitcast(reals, to) }), 0, 0, bytes / to_bytes);
    if !layout.dtype().is_complex() {
        return reals;
    }
    let part = |index| flat(narrow(reshape(reals, &[layout.numel(), 2]), 1, index, 1));
    complex(part(0), part(1))
}
