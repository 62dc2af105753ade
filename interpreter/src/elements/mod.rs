//! For each pointwise instruction and dtype, a function that applies it to many elements.
//!
//! Each is a plain loop, which the compiler vectorises for every instruction set that `pulp` knows.

mod complex;
mod convert;
mod float;
mod integer;
mod lanes;
mod reducer;
mod special;
mod vector_math;

pub(crate) use lanes::{Function, Lanes, vectorized};
pub(crate) use reducer::{Accumulation, Reducer};

use crate::copy::with_width;
use lanes::{Element, binary, ternary, unary};
use opwright_ir::DType;
use opwright_ir::program::{Comparison, Op};

/// The function for `op`, whose last operand is of `from`. Half precision has only conversions.
pub(crate) fn function(op: &Op, from: DType, to: DType) -> Option<Function> {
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

pub(crate) fn identity(dtype: DType) -> Function {
    with_width!(dtype.bytes(), T => unary(|x: T| x))
}

fn compare<T: Element + PartialOrd>(comparison: Comparison) -> Function {
    match comparison {
        Comparison::Eq => binary(|a: T, b| u8::from(a == b)),
        Comparison::Ne => binary(|a: T, b| u8::from(a != b)),
        Comparison::Lt => binary(|a: T, b| u8::from(a < b)),
        Comparison::Le => binary(|a: T, b| u8::from(a <= b)),
        Comparison::Gt => binary(|a: T, b| u8::from(a > b)),
        Comparison::Ge => binary(|a: T, b| u8::from(a >= b)),
    }
}

/// The larger of the two, or NaN if either is.
#[inline(always)]
#[allow(clippy::eq_op, reason = "it finds NaN, in a function that takes integers too")]
fn maximum<T: Copy + PartialOrd>(a: T, b: T) -> T {
    if (b > a) | (b != b) { b } else { a }
}

#[inline(always)]
#[allow(clippy::eq_op, reason = "as above")]
fn minimum<T: Copy + PartialOrd>(a: T, b: T) -> T {
    if (b < a) | (b != b) { b } else { a }
}
