//! The parts of comparisons and choices that are too long for a formula.

use super::at_least_float;
use opwright_ir::{
    DType, Meta, Value, abs, bitcast, cast, eq, imag, is_finite, is_nan, le, lt, ne, real, widen,
    zeros,
};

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

/// `torch.isclose`, which rounds each step to the dtype.
pub fn is_close(a: Value, b: Value, rtol: Value, atol: Value, equal_nan: bool) -> Value {
    let dtype = at_least_float(a.dtype());
    let (x, y) = (cast(a, dtype), cast(b, dtype));
    let rounded = |value| cast(value, dtype.real());
    let (gap, allowed) = (abs(x - y), rounded(widen(abs(y)) * rtol) + rounded(atol));
    let is_near = is_finite(gap) & le(gap, allowed) & (ne(rtol, 0) | ne(atol, 0));
    let is_close = eq(a, b) | is_near;
    if equal_nan { is_close | (is_nan(a) & is_nan(b)) } else { is_close }
}
