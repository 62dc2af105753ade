//! The parts of comparisons and choices that are too long for a formula.

use opwright_ir::{DType, Meta, Value, bitcast, imag, is_finite, is_nan, lt, real, widen, zeros};

/// Whether `where` takes `x` as its condition. It still takes bytes, which older masks are.
pub fn is_condition(x: &Meta) -> bool {
    matches!(x.dtype(), DType::Bool | DType::U8)
}

/// Whether each element, or a part of a complex one, is infinite.
pub fn is_infinite(x: Value) -> Value {
    if x.dtype().is_complex() {
        return is_infinite(real(x)) | is_infinite(imag(x));
    }
    !is_finite(x) & !is_nan(x)
}

/// Whether each element is negative, counting −0 and a NaN with that sign.
pub fn has_sign_bit(x: Value) -> Value {
    match x.dtype().widened() {
        DType::F32 => lt(bitcast(widen(x), DType::I32), 0),
        DType::F64 => lt(bitcast(x, DType::I64), 0),
        _ => lt(x, zeros(x)),
    }
}
