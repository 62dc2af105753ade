//! Quotients, remainders and divisors.

use super::rounding::round_to_zero;
use crate::prelude::at_least_float;
use crate::reduction::any_element;
use opwright_ir::{
    DType, Error, Result, Value, abs, broadcast_to, cast, checked_div, checked_rem, div_or_zero,
    ensure, eq, floor, gt, lt, ne, rem_or_zero, select, while_loop,
};

/// `a / b`, correctly rounded. The operands have one dtype, which is not an integer.
pub fn divide(a: Value, b: Value) -> Value {
    a / b
}

/// What `div` does with a quotient's fraction.
#[derive(Clone, Copy, Debug)]
pub struct Rounding {
    direction: Option<RoundingMode>,
    dtype: DType,
}

#[derive(Clone, Copy, Debug)]
enum RoundingMode {
    Down,
    ToZero,
}

impl Rounding {
    /// PyTorch's `rounding_mode`, for operands that promote to `dtype`.
    pub fn new(mode: Option<&str>, dtype: DType) -> Result<Self> {
        let direction = match mode {
            None => return Ok(Self { direction: None, dtype: at_least_float(dtype) }),
            Some("floor") => RoundingMode::Down,
            Some("trunc") => RoundingMode::ToZero,
            Some(other) => {
                let message = format!("The rounding mode must be trunc or floor, not {other:?}.");
                return Err(Error::Invalid(message));
            }
        };
        ensure!(dtype.is_int() || dtype.is_float(), "A quotient of {dtype} cannot be rounded.");
        Ok(Self { direction: Some(direction), dtype })
    }

    /// The quotient's dtype.
    pub fn dtype(self) -> DType {
        self.dtype
    }

    /// `a / b`, rounded.
    pub fn quotient(self, a: Value, b: Value) -> Value {
        let (a, b) = (cast(a, self.dtype.widened()), cast(b, self.dtype.widened()));
        match self.direction {
            None => a / b,
            Some(RoundingMode::Down) if self.dtype.is_int() => {
                let quotient = checked_div(a, b);
                quotient - cast(opposes(a - quotient * b, b), self.dtype)
            }
            Some(RoundingMode::Down) => floored_quotient(a, b),
            Some(RoundingMode::ToZero) if self.dtype.is_int() => checked_div(a, b),
            Some(RoundingMode::ToZero) if b.numel() == 1 => round_to_zero(a / b),
            // Here PyTorch rounds to `f16` or `bf16` first, which can reach the next integer.
            Some(RoundingMode::ToZero) => round_to_zero(cast(a / b, self.dtype)),
        }
    }
}

/// Whether a remainder of C's differs in sign from its divisor, and so from Python's.
fn opposes(remainder: Value, divisor: Value) -> Value {
    ne(remainder, 0) & ne(lt(remainder, 0), lt(divisor, 0))
}

/// Python's `a // b` for floats. It agrees with `a % b`, which `floor(a / b)` does not: 1 // 0.1 is 9.
fn floored_quotient(a: Value, b: Value) -> Value {
    let remainder = a % b;
    let nearly_whole = (a - remainder) / b - cast(opposes(remainder, b), a.dtype());
    let below = floor(nearly_whole);
    let whole = select(gt(nearly_whole - below, 0.5), below + 1, below);
    let plain = a / b;
    select(eq(b, 0), plain, select(eq(whole, 0), plain * 0.0, whole))
}

/// Python's `a % b`, which has the sign of `b`.
pub fn floored_remainder(a: Value, b: Value) -> Value {
    let remainder = checked_rem(a, b);
    select(opposes(remainder, b), remainder + b, remainder)
}

/// The greatest common divisor, by Euclid's algorithm.
pub fn common_divisor(a: Value, b: Value, sizes: &[i64]) -> Value {
    let [_, divisor] = while_loop(
        [a, b].map(|operand| broadcast_to(abs(operand), sizes)),
        |[a, _]| any_element(ne(a, 0)),
        |[a, b]| [rem_or_zero(b, a), select(eq(a, 0), b, a)],
    );
    divisor
}

/// The least common multiple. As in C, a small integer wraps only at the end.
pub fn common_multiple(a: Value, b: Value, sizes: &[i64]) -> Value {
    let wide = if a.dtype().bytes() < 4 { DType::I32 } else { a.dtype() };
    let [left, right, divisor] = [a, b, common_divisor(a, b, sizes)].map(|x| cast(x, wide));
    cast(abs(div_or_zero(left, divisor) * right), a.dtype())
}
