//! Integers and `bool`. Arithmetic wraps.

use super::lanes::{binary, binary_call, unary};
use super::{LaneFunction, compare, maximum, minimum};
use opwright_ir::DType;
use opwright_ir::program::{Binary, Op, Unary};

pub(super) fn function(op: &Op, dtype: DType) -> Option<LaneFunction> {
    match dtype {
        DType::Bool if *op == Op::Unary(Unary::Not) => Some(unary(|x: u8| u8::from(x == 0))),
        DType::Bool | DType::U8 | DType::I8 => of_8_bits(op, dtype == DType::I8),
        DType::U16 | DType::I16 => of_16_bits(op, dtype == DType::I16),
        DType::U32 | DType::I32 => of_32_bits(op, dtype == DType::I32),
        DType::U64 | DType::I64 => of_64_bits(op, dtype == DType::I64),
        _ => None,
    }
}

/// The functions that depend on whether the integer has a sign. No divisor is 0.
macro_rules! ordered {
    ($op:expr, $T:ty) => {
        match $op {
            Op::Compare(comparison) => compare::<$T>(*comparison),
            Op::Binary(Binary::Maximum) => binary(maximum::<$T>),
            Op::Binary(Binary::Minimum) => binary(minimum::<$T>),
            Op::Binary(Binary::Divide) => {
                binary_call(|a: $T, b| if b == 0 { 0 } else { a.wrapping_div(b) })
            }
            Op::Binary(Binary::Remainder) => binary_call(|a: $T, b| a.checked_rem(b).unwrap_or(0)),
            _ => return None,
        }
    };
}

macro_rules! widths {
    ($($name:ident: $U:ty, $S:ty;)*) => {$(
        fn $name(op: &Op, is_signed: bool) -> Option<LaneFunction> {
            const BITS: $U = <$U>::BITS as $U;
            Some(match op {
                Op::Unary(Unary::Not) => unary(|x: $U| !x),
                Op::Unary(Unary::Negate) => unary(<$U>::wrapping_neg),
                Op::Unary(Unary::Abs) if is_signed => unary(<$S>::wrapping_abs),
                Op::Unary(Unary::Sign) if is_signed => unary(<$S>::signum),
                Op::Binary(Binary::Add) => binary(<$U>::wrapping_add),
                Op::Binary(Binary::Subtract) => binary(<$U>::wrapping_sub),
                Op::Binary(Binary::Multiply) => binary(<$U>::wrapping_mul),
                Op::Binary(Binary::And) => binary(|a: $U, b| a & b),
                Op::Binary(Binary::Or) => binary(|a: $U, b| a | b),
                Op::Binary(Binary::Xor) => binary(|a: $U, b| a ^ b),
                Op::Binary(Binary::ShiftLeft) => binary(|a: $U, b| if b < BITS { a << b } else { 0 }),
                Op::Binary(Binary::ShiftRightLogical) => binary(|a: $U, b| if b < BITS { a >> b } else { 0 }),
                Op::Binary(Binary::ShiftRightArithmetic) => binary(|a: $U, b: $U| a.cast_signed() >> b.min(BITS - 1)),
                _ if is_signed => ordered!(op, $S),
                _ => ordered!(op, $U),
            })
        }
    )*};
}

widths! {
    of_8_bits: u8, i8;
    of_16_bits: u16, i16;
    of_32_bits: u32, i32;
    of_64_bits: u64, i64;
}
