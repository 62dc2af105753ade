//! Division and remainder. XLA's compiler dies on an integer constant divided by zero, and its code
//! gives −1, so no program has an integer divisor that can be zero.

use super::state::or_poison;
use super::{Value, binary, check, eq, ne, select, unify, verify};
use crate::Scalar;
use crate::program::Binary;

/// `a / b`. Integers round towards zero, and a zero among their divisors is an error.
pub fn checked_div(a: impl Into<Value>, b: impl Into<Value>) -> Value {
    let (a, b) = (a.into(), b.into());
    binary(Binary::Divide, a, nonzero_divisor(a, b))
}

/// `a % b`, with the sign of `a`. A zero among integer divisors is an error.
pub fn checked_rem(a: impl Into<Value>, b: impl Into<Value>) -> Value {
    let (a, b) = (a.into(), b.into());
    binary(Binary::Remainder, a, nonzero_divisor(a, b))
}

fn nonzero_divisor(dividend: Value, divisor: Value) -> Value {
    let divisor = match unify(dividend, divisor) {
        Ok([_, divisor]) if divisor.dtype().is_int() => divisor,
        _ => return divisor,
    };
    if dividend.numel() == 0 || is_never_zero(divisor) {
        return divisor;
    }
    let is_nonzero = ne(divisor, 0);
    check(is_nonzero, "An integer was divided by zero.");
    select(is_nonzero, divisor, 1)
}

fn is_never_zero(x: Value) -> bool {
    x.numel() == 0 || x.as_constant().is_some_and(Scalar::to_bool)
}

/// `/` and `%`, which take an integer divisor only if it is a constant other than zero.
pub(super) fn unchecked_division(function: Binary, a: Value, b: Value) -> Value {
    or_poison(a, || {
        let [dividend, divisor] = unify(a, b)?;
        let is_safe = !divisor.dtype().is_int() || a.numel() == 0 || is_never_zero(divisor);
        verify!(is_safe, "an integer divisor may be zero: use `checked_div` or `checked_rem`");
        Ok(binary(function, dividend, divisor).with_weakness(a.is_weak() && b.is_weak()))
    })
}

/// `a / b`, rounded towards zero, and zero where `b` is. It makes no check, so a loop can have it.
pub fn div_or_zero(a: Value, b: Value) -> Value {
    or_zero(Binary::Divide, a, b)
}

/// `a % b`, with the sign of `a`, and zero where `b` is.
pub fn rem_or_zero(a: Value, b: Value) -> Value {
    or_zero(Binary::Remainder, a, b)
}

fn or_zero(function: Binary, a: Value, b: Value) -> Value {
    let is_zero = eq(b, 0);
    select(is_zero, 0, binary(function, a, select(is_zero, 1, b)))
}
