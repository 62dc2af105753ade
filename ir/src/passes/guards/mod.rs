//! Guards against what XLA computes otherwise than PyTorch does.

mod functions;
mod in_place;
pub(super) mod padding;
mod rounding;

pub(super) use in_place::protect_updates;
pub(super) use rounding::prevent_fusing_and_folding;

use super::rewrite::rewrite;
use crate::program::{Binary, Block, Instruction, Op, Unary};
use crate::{DType, Result, Value};

/// Writes each pointwise function that XLA gets wrong as others that it gets right.
pub(super) fn replace_faulty_functions(main: &mut Block) -> Result<()> {
    rewrite(main, |instruction| Some(vec![function_for(instruction)?]))
}

/// The same for padding, which must still have its axes in the order of the lowering.
pub(super) fn replace_faulty_padding(main: &mut Block) -> Result<()> {
    rewrite(main, |instruction| Some(vec![padding_for(instruction)?]))
}

fn function_for(old: &Instruction) -> Option<Value> {
    Some(match &old.op {
        Op::Unary(Unary::Exp) => functions::exp(old.operands()),
        Op::Unary(Unary::Log) if matches!(old.dtype(), DType::F32 | DType::BF16 | DType::C64) => {
            functions::log(old.operands())
        }
        Op::Unary(Unary::Rsqrt) if old.dtype().is_float() => functions::rsqrt(old.operands()),
        Op::Unary(Unary::Erf) if old.dtype() != DType::F64 => functions::erf(old.operands()),
        Op::Binary(Binary::Multiply) if old.dtype().is_complex() => {
            functions::complex_product(old.operands())
        }
        _ => return None,
    })
}

fn padding_for(old: &Instruction) -> Option<Value> {
    Some(match &old.op {
        Op::Pad(each) if each.iter().any(|axis| axis.low.min(axis.high) < 0) => {
            padding::pad_and_cut(old.operands(), each)
        }
        Op::Convolution { how, .. } if how.is_mirrored => {
            padding::mirrored_convolution(old.operands(), how)
        }
        _ => return None,
    })
}
