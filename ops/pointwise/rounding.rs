//! Rounding, and the parts of a float, which are read from its bits.

use crate::prelude::{at_least_float, common_dtype};
use opwright_ir::{
    DType, Meta, Result, Value, abs, bitcast, cast, ceil, ensure, eq, floor, full, gt, highest,
    is_finite, is_nan, lowest, lt, maximum, minimum, ne, pow, round, select, shift_left,
    shift_right_logical, widen,
};

/// The signed integer that is as wide as a float.
fn bits_dtype(float: DType) -> DType {
    match float.bytes() {
        2 => DType::I16,
        4 => DType::I32,
        _ => DType::I64,
    }
}

/// How many floats lie from zero to `x`, with the sign of `x`.
fn ordinal(x: Value) -> Value {
    let bits = bitcast(x, bits_dtype(x.dtype()));
    let magnitude = bits & highest(bits.dtype());
    select(lt(bits, 0), -magnitude, magnitude)
}

/// The float after `x` on the way to `goal`.
pub fn next_float(x: Value, goal: Value) -> Value {
    let (from, to, int) = (ordinal(x), ordinal(goal), bits_dtype(x.dtype()));
    let next = select(gt(to, from), from + 1, from - 1);
    let bits = select(lt(from, 0) | lt(next, 0), abs(next) | lowest(int), next);
    let bits = select(eq(from, to), bitcast(goal, int), bits);
    bitcast(select(is_nan(x) | is_nan(goal), highest(int), bits), x.dtype())
}

/// C's `frexp`, for `f32` and `f64`: a mantissa from a half to 1, and an `i32` exponent.
pub fn mantissa_and_exponent(x: Value) -> (Value, Value) {
    let (digits, bias): (i64, i64) = if x.dtype() == DType::F64 { (52, 1023) } else { (23, 127) };
    let (count, int) = (ordinal(x), bits_dtype(x.dtype()));
    // A denormal is its ordinal times the least float.
    let is_denormal = lt(abs(count), 1_i64 << digits);
    let bits = bitcast(select(is_denormal, cast(count, x.dtype()), x), int);
    let field = shift_right_logical(bits & highest(int), digits) - (bias - 1);
    let exponent = select(is_denormal, field - (bias + digits - 1), field);
    let mantissa = bitcast(bits - shift_left(field, digits), x.dtype());
    let is_split = is_finite(x) & ne(count, 0);
    (select(is_split, mantissa, x), cast(select(is_split, exponent, 0), DType::I32))
}

/// The dtype of `torch.ldexp`.
pub fn rescaled_dtype(x: &Meta, exponent: &Meta) -> Result<DType> {
    if x.dtype().is_float() && exponent.dtype().is_integral() {
        ensure!(!exponent.dtype().is_bool(), "The exponent of a float cannot be a bool.");
        return Ok(x.dtype());
    }
    common_dtype(&[&x, &&exponent.with_dtype(at_least_float(exponent.dtype()))])
}

/// `x * 2^exponent` as `dtype`. For a float and an integer, the power itself may be out of range.
pub fn times_power_of_two(x: Value, exponent: Value, dtype: DType) -> Value {
    if !(x.dtype().is_float() && exponent.dtype().is_int()) {
        let exponent = cast(exponent, at_least_float(exponent.dtype()));
        let power = cast(cast(pow(2.0, widen(exponent)), exponent.dtype()), dtype.widened());
        return cast(widen(cast(x, dtype)) * power, dtype);
    }
    let exponent = minimum(maximum(cast(exponent, DType::I32), -3000), 3000);
    let power = |part: Value| bitcast(shift_left(cast(part, DType::I64) + 1023, 52), DType::F64);
    let third = exponent / 3;
    cast(cast(x, DType::F64) * power(third) * power(third) * power(exponent - 2 * third), dtype)
}

/// `x` without its fraction.
pub fn round_to_zero(x: Value) -> Value {
    select(lt(x, 0), ceil(x), floor(x))
}

/// `x` rounded to so many decimal places, or to tens, hundreds and so on if that is negative.
pub fn round_to_decimals(x: Value, decimals: i64) -> Value {
    let factor = full(x, 10.0_f64.powf(decimals.unsigned_abs() as f64));
    if decimals < 0 { round(x / factor) * factor } else { round(x * factor) / factor }
}
