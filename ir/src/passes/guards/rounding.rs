//! Keeps XLA from three changes of a result, for which it has no option.
//!
//! - LLVM fuses a product and a sum into one instruction, with one rounding. XLA also computes a
//!   cheap value anew in each loop that reads it. So one value could be rounded at one use and not
//!   at another, and `x - max(x)` would not be 0 at the peak.
//! - MLIR folds `x + 0` to `x`, which is wrong for -0.
//! - It also drops NaN as it folds a maximum or a minimum.
//!
//! This pass subtracts zero from an operand of each of these, which changes no float. The zero is an
//! argument of the module, so it cannot be folded, and it is what LLVM fuses the product with.

use crate::Result;
use crate::builder::state::{Builder, with_builder};
use crate::passes::dce::retain_parameters;
use crate::program::{Axes, Binary, Block, Instruction, Op, TensorType, Unary, ValueId};
use rustc_hash::FxHashMap;
use std::mem::take;

pub(in crate::passes) fn prevent_fusing_and_folding(main: &mut Block) -> Result<()> {
    with_builder(|builder| {
        let Some(zero) = builder.zero.take() else { return Ok(()) };
        let count = builder.values.len();
        Guard { provenance: vec![Provenance::default(); count], builder, zero }
            .block(main, false)?;
        let is_needed = builder.values.len() > count;
        retain_parameters(builder, main, |argument| is_needed || argument != zero);
        Ok(())
    })
}

/// What an instruction can do with a product among its operands.
#[derive(PartialEq)]
enum Use {
    Round,
    PassOn,
    Add,
}

fn use_of(op: &Op) -> Use {
    match op {
        Op::Binary(Binary::Multiply | Binary::Divide) | Op::Unary(Unary::Sqrt) => Use::Round,
        Op::Compare(_) | Op::Dot | Op::Convolution { .. } => Use::Round,
        _ if op.is_custom_call() => Use::Round,
        Op::Reshape | Op::Transpose(_) | Op::Select | Op::Unary(Unary::Negate) => Use::PassOn,
        Op::Binary(Binary::Maximum | Binary::Minimum) => Use::PassOn,
        _ => Use::Add,
    }
}

#[derive(Clone, Copy, Default)]
struct Provenance {
    /// Whether the value's code can end in a product.
    is_product: bool,
    /// Whether it comes from constants alone.
    is_constant: bool,
    /// Whether it does, and may be all zeros.
    may_be_zero: bool,
}

struct Guard<'a> {
    builder: &'a mut Builder,
    zero: ValueId,
    provenance: Vec<Provenance>,
}

/// What the guard has added to one block.
#[derive(Default)]
struct Added {
    /// The zero, as each type that has needed it.
    zeros: FxHashMap<TensorType, ValueId>,
    /// Each value that has had zero subtracted, and the difference.
    differences: FxHashMap<ValueId, ValueId>,
}

impl Guard<'_> {
    fn provenance(&self, value: ValueId) -> Provenance {
        match self.builder.splat_of(value) {
            Some(number) => {
                Provenance { is_product: false, is_constant: true, may_be_zero: !number.to_bool() }
            }
            None => self.provenance.get(value.index()).copied().unwrap_or_default(),
        }
    }

    fn block(&mut self, block: &mut Block, is_region: bool) -> Result<()> {
        let Block { arguments, instructions, mut results } = take(block);
        let mut added = Added::default();
        self.builder.open_block(arguments, is_region, instructions.len() * 3 / 2);
        for mut instruction in instructions {
            // Any other region cannot refer to the zero.
            if instruction.op.captures() {
                instruction.regions.iter_mut().try_for_each(|region| self.block(region, true))?;
            }
            self.builder.location = instruction.location;
            let hidden = self.hidden_extreme(&instruction);
            let Instruction { op, operands, .. } = &mut *instruction;
            for (place, operand) in operands.iter_mut().enumerate() {
                if hidden == Some(place) || self.must_hide(op, *operand) {
                    *operand = self.minus_zero(*operand, &mut added)?;
                }
            }
            let provenance = self.provenance_of_results(&instruction);
            instruction
                .results
                .iter()
                .for_each(|result| self.provenance[result.index()] = provenance);
            self.builder.push(instruction);
        }
        for result in &mut results {
            if is_region && self.provenance(*result).is_product {
                *result = self.minus_zero(*result, &mut added)?;
            }
        }
        *block = self.builder.close_block(results);
        Ok(())
    }

    /// XLA finds more constants than this pass does, so one operand of each maximum and minimum is
    /// hidden. A known constant is the one, since that costs nothing within the loop.
    fn hidden_extreme(&self, instruction: &Instruction) -> Option<usize> {
        matches!(instruction.op, Op::Binary(Binary::Maximum | Binary::Minimum))
            .then(|| self.provenance(instruction.operands[1]).is_constant.into())
    }

    fn must_hide(&self, op: &Op, operand: ValueId) -> bool {
        let provenance = self.provenance(operand);
        let is_sum = matches!(op, Op::Binary(Binary::Add | Binary::Subtract));
        (provenance.is_product && use_of(op) == Use::Add) || (provenance.may_be_zero && is_sum)
    }

    fn provenance_of_results(&self, Instruction { op, operands, .. }: &Instruction) -> Provenance {
        let is_product = match op {
            Op::Binary(Binary::Multiply | Binary::Power) | Op::Dot => true,
            Op::Unary(Unary::Expm1 | Unary::Log1p) => true,
            // XLA writes these out as polynomials.
            Op::Unary(function) if function.name().starts_with("chlo.") => true,
            // LLVM can write `x / 2` and `x + x` as products, which may underflow or overflow.
            Op::Binary(Binary::Divide) => self.provenance(operands[1]).is_constant,
            Op::Binary(Binary::Add) => operands[0] == operands[1],
            _ => {
                use_of(op) == Use::PassOn && operands.iter().any(|&x| self.provenance(x).is_product)
            }
        };
        let is_constant = operands.iter().all(|&operand| self.provenance(operand).is_constant);
        Provenance { is_product, is_constant, may_be_zero: is_constant }
    }

    /// `value - 0`, if it is a float.
    fn minus_zero(&mut self, value: ValueId, added: &mut Added) -> Result<ValueId> {
        let ty = self.builder.ty(value).clone();
        if !ty.dtype.is_float() {
            return Ok(value);
        }
        if let Some(&difference) = added.differences.get(&value) {
            return Ok(difference);
        }
        if !added.zeros.contains_key(&ty) {
            let number =
                self.builder.emit(Op::Convert, &[self.zero], TensorType::new(ty.dtype, &[]))?;
            let zeros = self.builder.emit(Op::Broadcast(Axes::new()), &[number], ty.clone())?;
            added.zeros.insert(ty.clone(), zeros);
        }
        let operands = [value, added.zeros[&ty]];
        let difference = self.builder.emit(Op::Binary(Binary::Subtract), &operands, ty)?;
        added.differences.insert(value, difference);
        Ok(difference)
    }
}
