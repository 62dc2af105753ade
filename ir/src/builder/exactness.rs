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

use super::print;
use super::state::{Block, Instruction, Ssa, TensorType};
use itertools::Itertools;
use std::collections::{HashMap, HashSet};

/// `zero` is an `f32` argument of `main`. This says whether it was needed.
pub(super) fn keep_exact(main: &mut Block, types: &mut Vec<TensorType>, zero: Ssa) -> bool {
    let count = types.len();
    let mut pass = Pass { types, zero, products: HashSet::new(), constants: HashMap::new() };
    main.instructions = pass.rewrite(std::mem::take(&mut main.instructions)).instructions;
    types.len() > count
}

/// What an instruction can do with a product among its operands.
#[derive(PartialEq)]
enum Use {
    Round,
    PassOn,
    Add,
}

fn use_of(instruction: &Instruction) -> Use {
    match instruction.name.trim_start_matches("stablehlo.") {
        "multiply" | "divide" | "sqrt" | "compare" => Use::Round,
        "custom_call" | "dot_general" | "convolution" => Use::Round,
        "reshape" | "transpose" | "negate" | "select" | "maximum" | "minimum" => Use::PassOn,
        _ => Use::Add,
    }
}

struct Pass<'a> {
    types: &'a mut Vec<TensorType>,
    zero: Ssa,
    /// The values whose code can end in a product.
    products: HashSet<Ssa>,
    /// The values that come from constants alone, and whether each may be all zeros.
    constants: HashMap<Ssa, bool>,
}

/// A block that is being rewritten.
#[derive(Default)]
struct Output {
    instructions: Vec<Instruction>,
    /// The argument, as each type that has needed it.
    zeros: HashMap<TensorType, Ssa>,
    /// Each value that has had zero subtracted, and the difference.
    differences: HashMap<Ssa, Ssa>,
}

impl Pass<'_> {
    fn rewrite(&mut self, instructions: Vec<Instruction>) -> Output {
        let mut output = Output::default();
        for mut instruction in instructions {
            // The region of a reduction or a sort cannot refer to an argument.
            if matches!(instruction.name, "stablehlo.while" | "stablehlo.if") {
                instruction.regions.iter_mut().for_each(|region| self.rewrite_region(region));
            }
            for place in self.operands_to_hide(&instruction) {
                let operand = &mut instruction.operands[place];
                *operand = self.less_zero(*operand, &mut output);
            }
            self.note(&instruction);
            output.instructions.push(instruction);
        }
        output
    }

    fn operands_to_hide(&self, instruction: &Instruction) -> Vec<usize> {
        let operands = &instruction.operands;
        let those = |test: &dyn Fn(&Ssa) -> bool| operands.iter().positions(test).collect();
        match instruction.name.trim_start_matches("stablehlo.") {
            "add" | "subtract" => {
                those(&|x| self.products.contains(x) || self.constants.get(x) == Some(&true))
            }
            // XLA finds more constants than this pass does, so one operand is always hidden. A
            // known constant is the one, since that costs nothing within the loop.
            "maximum" | "minimum" => vec![usize::from(self.constants.contains_key(&operands[1]))],
            _ if use_of(instruction) == Use::Add => those(&|x| self.products.contains(x)),
            _ => Vec::new(),
        }
    }

    fn rewrite_region(&mut self, region: &mut Block) {
        let mut output = self.rewrite(std::mem::take(&mut region.instructions));
        for result in &mut region.results {
            if self.products.contains(result) {
                *result = self.less_zero(*result, &mut output);
            }
        }
        region.instructions = output.instructions;
    }

    fn note(&mut self, instruction: &Instruction) {
        let Instruction { name, operands, attributes, results, .. } = instruction;
        if self.gives_product(instruction) {
            self.products.extend(results);
        }
        if operands.iter().all(|operand| self.constants.contains_key(operand)) {
            let may_be_zero = *name != "stablehlo.constant" || print::may_be_zero(&attributes[0].1);
            self.constants.extend(results.iter().map(|&result| (result, may_be_zero)));
        }
    }

    fn gives_product(&self, instruction: &Instruction) -> bool {
        let operands = &instruction.operands;
        match instruction.name.trim_start_matches("stablehlo.") {
            "multiply" | "dot_general" | "power" | "exponential_minus_one" | "log_plus_one" => true,
            // LLVM can write `x / 2` and `x + x` as products, which may underflow or overflow.
            "divide" => self.constants.contains_key(&operands[1]),
            "add" => operands[0] == operands[1],
            _ if use_of(instruction) == Use::PassOn => {
                operands.iter().any(|operand| self.products.contains(operand))
            }
            name => name.starts_with("chlo."),
        }
    }

    /// `value - 0`, if it is a float.
    fn less_zero(&mut self, value: Ssa, output: &mut Output) -> Ssa {
        let Output { instructions, zeros, differences } = output;
        let ty = self.types[value.0].clone();
        if !ty.dtype.is_float() {
            return value;
        }
        let mut emit = |instruction, ty: TensorType| {
            let result = Ssa(self.types.len());
            self.types.push(ty);
            instructions.push(Instruction { results: vec![result], ..instruction });
            result
        };
        let zero = *zeros.entry(ty.clone()).or_insert_with(|| {
            let convert = Instruction::new("stablehlo.convert", [self.zero]);
            let number = emit(convert, TensorType::new(ty.dtype, []));
            let broadcast = Instruction::new("stablehlo.broadcast_in_dim", [number]);
            emit(broadcast.attribute("broadcast_dimensions", print::array(&[0; 0])), ty.clone())
        });
        let subtract = || emit(Instruction::new("stablehlo.subtract", [value, zero]), ty);
        *differences.entry(value).or_insert_with(subtract)
    }
}
