//! Integer division that needs no check, and so can stand inside a loop.

use super::{REALS, Value, binary, eq, select};

/// `a / b`, rounded towards zero, and zero where `b` is.
pub fn div_or_zero(a: Value, b: Value) -> Value {
    or_zero("stablehlo.divide", a, b)
}

/// `a % b`, with the sign of `a`, and zero where `b` is.
pub fn rem_or_zero(a: Value, b: Value) -> Value {
    or_zero("stablehlo.remainder", a, b)
}

fn or_zero(instruction: &'static str, a: Value, b: Value) -> Value {
    let is_zero = eq(b, 0);
    select(is_zero, 0, binary(instruction, REALS, a, select(is_zero, 1, b)))
}
