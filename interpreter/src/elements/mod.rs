//! For each pointwise instruction and dtype, a function that applies it to many elements.
//!
//! Each is a plain loop, which the compiler vectorises for every instruction set that `pulp` knows.

#[cfg(test)]
mod accuracy;
mod complex;
mod convert;
mod float;
mod integer;
mod lanes;
mod reducer;
mod special;

pub(crate) use lanes::{LaneFunction, Lanes, vectorized};
pub(crate) use reducer::{Accumulation, Reducer};

use crate::copy::with_width;
use lanes::{Element, binary, ternary, unary};
use opwright_ir::DType;
use opwright_ir::program::{Binary, Comparison, Op, Unary};
use opwright_kernels::vector_math::{self, maximum, minimum};

/// The [`cost`] of a call into the C library.
const CALL: usize = 100;

/// The function for `op`, whose last operand is of `from`. Half precision has only conversions.
pub(crate) fn function(op: &Op, from: DType, to: DType) -> Option<LaneFunction> {
    match (op, from) {
        (Op::Select, _) => Some(
            with_width!(to.bytes(), T => ternary(|flag: u8, a: T, b: T| if flag != 0 { a } else { b })),
        ),
        (Op::Convert, _) => convert::function(from, to),
        (_, DType::F32) => float::single(op),
        (_, DType::F64) => float::double(op),
        (_, DType::C64) => complex::function::<f32>(op),
        (_, DType::C128) => complex::function::<f64>(op),
        _ => integer::function(op, from),
    }
}

/// About how many additions take as long as that function does for one element.
pub(crate) fn cost(op: &Op, from: DType) -> usize {
    use Unary::*;
    match op {
        Op::Select | Op::Convert | Op::Compare(_) => 1,
        Op::Binary(Binary::Power | Binary::Atan2 | Binary::Remainder) => CALL,
        Op::Binary(Binary::Divide) if from.is_int() => CALL / 4,
        Op::Binary(Binary::Divide) | Op::Unary(Sqrt | Rsqrt) => 3,
        Op::Binary(_)
        | Op::Unary(
            Not | Negate | Abs | Sign | Floor | Ceil | RoundToEven | IsFinite | Real | Imag
            | Square,
        ) => 1,
        Op::Unary(Exp | Expm1 | Log | Log1p | Logistic | Tanh | Erf | ErfInv | Sin | Cos)
            if from == DType::F32 =>
        {
            6
        }
        _ => CALL,
    }
}

pub(crate) fn identity(dtype: DType) -> LaneFunction {
    with_width!(dtype.bytes(), T => unary(|x: T| x))
}

fn compare<T: Element + PartialOrd>(comparison: Comparison) -> LaneFunction {
    match comparison {
        Comparison::Eq => binary(|a: T, b| u8::from(a == b)),
        Comparison::Ne => binary(|a: T, b| u8::from(a != b)),
        Comparison::Lt => binary(|a: T, b| u8::from(a < b)),
        Comparison::Le => binary(|a: T, b| u8::from(a <= b)),
        Comparison::Gt => binary(|a: T, b| u8::from(a > b)),
        Comparison::Ge => binary(|a: T, b| u8::from(a >= b)),
    }
}
