//! Powers of integers, floats and complex numbers.

use super::comparison::is_infinite;
use crate::prelude::{Operand, metas};
use opwright_ir::{
    DType, Scalar, Value, abs, cast, eq, exp, full, gt, log, lt, maximum, minimum, ne, pow, real,
    rsqrt, select, shift_right_logical, sqrt,
};

/// `base` to the power `exponent`.
pub fn power(base: Value, exponent: Value) -> Value {
    if base.dtype().is_float() {
        return pow(base, exponent);
    }
    if base.dtype().is_complex() {
        return select(eq(base, 0) & gt(real(exponent), 0), 0, exp(exponent * log(base)));
    }
    // XLA's integer power reads only the low bits of the exponent.
    let bit = |place: i64| ne(shift_right_logical(exponent, place) & 1, 0);
    let (mut product, mut square) = (full(base, 1), base);
    for place in 0..8 * base.dtype().bytes() as i64 {
        product = select(bit(place), product * square, product);
        square = square * square;
    }
    let is_fraction = lt(exponent, 0) & ne(base, 1) & ne(base, -1);
    select(is_fraction, 0, product)
}

/// `base` to a known power, for a result of `dtype`, with the shortcuts that PyTorch takes. The
/// roots differ from `pow` at −0 and −∞.
pub fn fixed_power(base: Value, exponent: Scalar, dtype: DType) -> Value {
    match exponent.to_f64() {
        _ if exponent.imaginary() != 0.0 => power(base, cast(exponent, base.dtype())),
        0.0 => full(base, 1),
        1.0 => base,
        2.0 => base * base,
        3.0 => base * base * base,
        -1.0 => 1.0 / base,
        -2.0 => 1.0 / (base * base),
        0.5 if dtype != DType::F16 => sqrt(base),
        -0.5 if dtype != DType::F16 => rsqrt(base),
        _ => power(base, cast(cast(exponent, dtype), base.dtype())),
    }
}

/// The dtype of `float_power`.
pub fn double_dtype(operands: &[&dyn Operand]) -> DType {
    let is_complex = metas(operands).iter().any(|meta| meta.dtype().is_complex());
    if is_complex { DType::C128 } else { DType::F64 }
}

/// `sqrt(a * a + b * b)`, with no overflow.
pub fn hypotenuse(a: Value, b: Value) -> Value {
    let (long, short) = (maximum(abs(a), abs(b)), minimum(abs(a), abs(b)));
    let ratio = select(eq(long, 0), 0, short / long);
    select(is_infinite(a) | is_infinite(b), f64::INFINITY, long * sqrt(1.0 + ratio * ratio))
}
