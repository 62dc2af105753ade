//! The parts of comparisons and choices that are too long for a formula.

use crate::prelude::{at_least_float, common_dtype_and_parts, pointwise};
use opwright_ir::{
    DType, Meta, Result, Value, abs, bitcast, cast, complex, eq, imag, is_finite, is_nan, le, lt,
    ne, real, widen, zeros,
};

/// The dtype in which `eq` and `ne` compare. For `f16` and a complex number that is `complex32`,
/// which no tensor on the device has, so `promote` would refuse it.
#[derive(Clone, Copy, Debug)]
pub struct Equality {
    dtype: DType,
    half_parts: Option<DType>,
}

impl Equality {
    /// That of these operands.
    pub fn new(a: &Meta, b: &Meta) -> Result<Self> {
        let (dtype, half_parts) = common_dtype_and_parts(&[&a, &b])?;
        Ok(Self { dtype, half_parts })
    }

    /// The output, but for its dtype.
    pub fn output(self, a: &Meta, b: &Meta) -> Result<Meta> {
        pointwise(self.dtype, &[&a, &b])
    }

    /// `x`, rounded to the dtype.
    pub fn operand(self, x: Value) -> Value {
        let x = cast(x, self.dtype);
        let Some(half) = self.half_parts else { return x };
        let rounded = |part| widen(cast(part, half));
        complex(rounded(real(x)), rounded(imag(x)))
    }
}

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
