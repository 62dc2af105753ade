//! Keeps XLA's sums exact, in two ways for which it has no option.
//!
//! - LLVM fuses a product and a sum into one instruction, with one rounding. XLA also computes a
//!   cheap value anew in each loop that reads it. So one value could be rounded at one use and not
//!   at another, and `x - max(x)` would not be 0 at the peak.
//! - MLIR folds `x + 0` to `x`, which is wrong for -0.
//!
//! This pass subtracts zero from such products and constants, which changes no float. The zero is an
//! argument of the module, so it cannot be folded, and it is what LLVM fuses the product with.

use super::print;
use super::state::{Block, Instruction, Ssa, TensorType};
use std::collections::HashMap;

/// Instructions whose code can end in a product, besides all of CHLO.
const PRODUCTS: &[&str] = &[
    "stablehlo.multiply",
    "stablehlo.divide",
    "stablehlo.power",
    "stablehlo.exponential_minus_one",
    "stablehlo.log_plus_one",
    "stablehlo.dot_general",
];

/// Instructions that neither add their operands nor hand them on unchanged.
const ROUNDING_USERS: &[&str] = &[
    "stablehlo.multiply",
    "stablehlo.divide",
    "stablehlo.sqrt",
    "stablehlo.compare",
    "stablehlo.custom_call",
    "stablehlo.dot_general",
    "stablehlo.convolution",
];

/// `zero` is an `f32` argument of `main`. This says whether it was needed.
pub(super) fn keep_sums_exact(main: &mut Block, types: &mut Vec<TensorType>, zero: Ssa) -> bool {
    let count = types.len();
    let mut pass =
        Pass { types, zero, may_be_added: vec![false; count], constants: HashMap::new() };
    pass.find_addends(main);
    pass.rewrite(main);
    types.len() > count
}

struct Pass<'a> {
    types: &'a mut Vec<TensorType>,
    zero: Ssa,
    may_be_added: Vec<bool>,
    /// The values that come from constants alone, and whether each may be all zeros.
    constants: HashMap<Ssa, bool>,
}

/// A block that is being rewritten.
#[derive(Default)]
struct Output {
    instructions: Vec<Instruction>,
    /// The argument, as each type that has needed it.
    zeros: HashMap<TensorType, Ssa>,
}

impl Pass<'_> {
    fn find_addends(&mut self, block: &Block) {
        for instruction in &block.instructions {
            if !ROUNDING_USERS.contains(&instruction.name) {
                instruction.operands.iter().for_each(|ssa| self.may_be_added[ssa.0] = true);
            }
            for region in &instruction.regions {
                region.results.iter().for_each(|ssa| self.may_be_added[ssa.0] = true);
                self.find_addends(region);
            }
        }
    }

    fn rewrite(&mut self, block: &mut Block) {
        let mut output = Output::default();
        for mut instruction in std::mem::take(&mut block.instructions) {
            // The region of a reduction or a sort cannot refer to an argument.
            if matches!(instruction.name, "stablehlo.while" | "stablehlo.if") {
                instruction.regions.iter_mut().for_each(|region| self.rewrite(region));
            }
            let could_be_fused = self.could_be_fused(&instruction);
            self.hide_zero_addends(&mut instruction, &mut output);
            if could_be_fused {
                // The difference takes over the product's name, so that its users need no change.
                let name = instruction.results[0];
                let product = self.declare(self.types[name.0].clone());
                output.instructions.push(Instruction { results: vec![product], ..instruction });
                self.subtract_zero(product, name, &mut output);
            } else {
                self.note_constants(&instruction);
                output.instructions.push(instruction);
            }
        }
        block.instructions = output.instructions;
    }

    fn could_be_fused(&self, instruction: &Instruction) -> bool {
        let Instruction { name, operands, results, .. } = instruction;
        // LLVM can write `x + x` as `2 * x`, whose overflow a fused sum would miss.
        let doubles = *name == "stablehlo.add" && operands[0] == operands[1];
        matches!(results[..], [result] if self.may_be_added[result.0] && self.is_float(result))
            && (doubles || PRODUCTS.contains(name) || name.starts_with("chlo."))
    }

    fn hide_zero_addends(&mut self, instruction: &mut Instruction, output: &mut Output) {
        if matches!(instruction.name, "stablehlo.add" | "stablehlo.subtract") {
            for operand in &mut instruction.operands {
                if self.constants.get(operand) == Some(&true) && self.is_float(*operand) {
                    let hidden = self.declare(self.types[operand.0].clone());
                    self.subtract_zero(std::mem::replace(operand, hidden), hidden, output);
                }
            }
        }
    }

    fn note_constants(&mut self, instruction: &Instruction) {
        let Instruction { name, operands, attributes, results, .. } = instruction;
        if operands.iter().all(|operand| self.constants.contains_key(operand)) {
            let may_be_zero = *name != "stablehlo.constant" || print::may_be_zero(&attributes[0].1);
            self.constants.extend(results.iter().map(|&result| (result, may_be_zero)));
        }
    }

    fn subtract_zero(&mut self, value: Ssa, result: Ssa, output: &mut Output) {
        let Output { instructions, zeros } = output;
        let mut emit = |instruction, result| {
            instructions.push(Instruction { results: vec![result], ..instruction });
        };
        let zero = *zeros.entry(self.types[value.0].clone()).or_insert_with_key(|ty| {
            let [number, tensor] =
                [TensorType::new(ty.dtype, []), ty.clone()].map(|ty| self.declare(ty));
            emit(Instruction::new("stablehlo.convert", [self.zero]), number);
            let broadcast = Instruction::new("stablehlo.broadcast_in_dim", [number]);
            emit(broadcast.attribute("broadcast_dimensions", print::array(&[0; 0])), tensor);
            tensor
        });
        emit(Instruction::new("stablehlo.subtract", [value, zero]), result);
    }

    fn is_float(&self, ssa: Ssa) -> bool {
        self.types[ssa.0].dtype.is_float()
    }

    fn declare(&mut self, ty: TensorType) -> Ssa {
        self.types.push(ty);
        Ssa(self.types.len() - 1)
    }
}
