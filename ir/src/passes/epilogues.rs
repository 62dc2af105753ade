//! Moves the pointwise instructions that follow a product or a convolution into its kernel's call: a bias, a
//! batch norm's scale, a residual, an activation. The kernel applies them as written, while a block is in the cache.

use crate::builder::state::{Builder, with_builder};
use crate::program::{Binary, Block, Comparison, Instruction, Kernel, Op, Unary, ValueId};
use crate::{DType, Result, Target};
use smallvec::SmallVec;

const MOST_STEPS: usize = 32;

/// How many instructions after a call are looked at.
const REACH: usize = 96;

/// Storing a smaller operand for the kernel costs nothing worth counting.
const LARGE: i64 = 4096;

/// A step's first number. `opwright-kernels` describes the format.
#[derive(Clone, Copy)]
enum Function {
    Operand,
    Constant,
    Add,
    Subtract,
    Multiply,
    Divide,
    Maximum,
    Minimum,
    Less,
    LessOrEqual,
    Select,
    Negate,
    Exp,
    Expm1,
    Log1p,
    Logistic,
    Tanh,
    Erf,
}

/// The function for `op`, and whether it takes the operands in reverse.
fn function(op: &Op) -> Option<(Function, bool)> {
    let function = match op {
        Op::Binary(Binary::Add) => Function::Add,
        Op::Binary(Binary::Subtract) => Function::Subtract,
        Op::Binary(Binary::Multiply) => Function::Multiply,
        Op::Binary(Binary::Divide) => Function::Divide,
        Op::Binary(Binary::Maximum) => Function::Maximum,
        Op::Binary(Binary::Minimum) => Function::Minimum,
        Op::Compare(Comparison::Lt | Comparison::Gt) => Function::Less,
        Op::Compare(Comparison::Le | Comparison::Ge) => Function::LessOrEqual,
        Op::Select => Function::Select,
        Op::Unary(Unary::Negate) => Function::Negate,
        Op::Unary(Unary::Exp) => Function::Exp,
        Op::Unary(Unary::Expm1) => Function::Expm1,
        Op::Unary(Unary::Log1p) => Function::Log1p,
        Op::Unary(Unary::Logistic) => Function::Logistic,
        Op::Unary(Unary::Tanh) => Function::Tanh,
        Op::Unary(Unary::Erf) => Function::Erf,
        _ => return None,
    };
    Some((function, matches!(op, Op::Compare(Comparison::Gt | Comparison::Ge))))
}

pub(super) fn fuse_epilogues(main: &mut Block) -> Result<()> {
    with_builder(|builder| {
        if matches!(builder.target, Target::CpuWithKernels | Target::Interpreter) {
            let mut occurrences = vec![Occurrence::default(); builder.values.len()];
            survey(main, &mut occurrences);
            fuse_in(main, builder, &occurrences);
        }
    });
    Ok(())
}

#[derive(Clone, Copy, Default)]
struct Occurrence {
    uses: usize,
    /// The place of its instruction, in whichever block has that.
    place: usize,
}

fn survey(block: &Block, occurrences: &mut [Occurrence]) {
    block.results.iter().for_each(|result| occurrences[result.index()].uses += 1);
    for (place, instruction) in block.instructions.iter().enumerate() {
        instruction.operands.iter().for_each(|operand| occurrences[operand.index()].uses += 1);
        instruction.results.iter().for_each(|result| occurrences[result.index()].place = place);
        instruction.regions.iter().for_each(|region| survey(region, occurrences));
    }
}

/// The call with its epilogue takes the place of the last instruction in that. The others are left dead.
fn fuse_in(block: &mut Block, builder: &Builder, occurrences: &[Occurrence]) {
    let mut start = 0;
    while let Some(instruction) = block.instructions.get_mut(start) {
        instruction.regions.iter_mut().for_each(|region| fuse_in(region, builder, occurrences));
        if let Some((place, call)) = Epilogue::after(start, block, builder, occurrences) {
            (*block.instructions[place], start) = (call, place);
        }
        start += 1;
    }
}

struct Epilogue<'a> {
    block: &'a Block,
    builder: &'a Builder,
    occurrences: &'a [Occurrence],
    /// The place of the call.
    start: usize,
    steps: Vec<[i64; 4]>,
    operands: Vec<ValueId>,
    /// The values that depend on the call's result, and those that are read beside them, each with its number.
    members: SmallVec<[(ValueId, i64); 16]>,
    read: SmallVec<[(ValueId, i64); 8]>,
    /// How many uses of the members are not by other members.
    open_uses: usize,
}

impl<'a> Epilogue<'a> {
    /// The call at `start`, with the longest epilogue of which only the last value is needed, and that value's place.
    fn after(
        start: usize,
        block: &'a Block,
        builder: &'a Builder,
        occurrences: &'a [Occurrence],
    ) -> Option<(usize, Instruction)> {
        let call = &*block.instructions[start];
        let Op::KernelCall {
            kernel: kernel @ (Kernel::Contract | Kernel::ContractNarrow | Kernel::Depthwise),
            plan,
        } = &call.op
        else {
            return None;
        };
        let (sum, (steps, operands, read)) = (call.results[0], Default::default());
        (builder.ty(sum).dtype == DType::F32 && builder.ty(sum).numel() > 0).then_some(())?;
        let (members, open_uses) = ([(sum, 0)][..].into(), occurrences[sum.index()].uses);
        let mut epilogue =
            Self { block, builder, occurrences, start, steps, operands, members, read, open_uses };
        let (place, steps, operands) = epilogue.grow()?;
        let numbers = epilogue.steps[..steps].as_flattened();
        let fused = Instruction {
            op: Op::KernelCall {
                kernel: *kernel,
                plan: [&[-(steps as i64)], numbers, plan].concat(),
            },
            operands: [&call.operands[..], &epilogue.operands[..operands]].concat().into(),
            regions: Vec::new(),
            results: block.instructions[place].results.clone(),
            location: call.location,
        };
        Some((place, fused))
    }

    /// The last place at which it can end, with its steps and its operands up to there.
    fn grow(&mut self) -> Option<(usize, usize, usize)> {
        let mut end = None;
        for (place, next) in
            self.block.instructions.iter().enumerate().skip(self.start + 1).take(REACH)
        {
            // To move the call past other work would keep its operands for longer.
            if matches!(next.op, Op::KernelCall { .. } | Op::DynamicUpdateSlice)
                || !next.regions.is_empty()
            {
                break;
            }
            let uses =
                next.operands.iter().filter(|&&operand| self.member(operand).is_some()).count();
            if uses == 0 {
                continue;
            }
            let Some(number) = self.add(next).filter(|_| self.steps.len() <= MOST_STEPS) else {
                break;
            };
            let (result, own_uses) =
                (next.results[0], self.occurrences[next.results[0].index()].uses);
            self.members.push((result, number));
            self.open_uses = self.open_uses - uses + own_uses;
            if self.open_uses == own_uses
                && next.op != Op::Reshape
                && self.builder.ty(result).dtype == DType::F32
            {
                end = Some((place, self.steps.len(), self.operands.len()));
            }
        }
        end
    }

    fn member(&self, value: ValueId) -> Option<i64> {
        self.members.iter().find(|(member, _)| *member == value).map(|(_, number)| *number)
    }

    /// Gives the number of the instruction's result.
    fn add(&mut self, Instruction { op, operands, .. }: &Instruction) -> Option<i64> {
        if *op == Op::Reshape {
            return self.member(operands[0]);
        }
        let (function, is_reversed) = function(op)?;
        let each =
            operands.iter().map(|&operand| self.member(operand).or_else(|| self.read(operand)));
        let mut arguments: SmallVec<[i64; 3]> = each.collect::<Option<_>>()?;
        if is_reversed {
            arguments.reverse();
        }
        // A function that was taken for one of floats can be one of a comparison's `bool`.
        (self.builder.ty(operands[operands.len() - 1]).dtype == DType::F32).then_some(())?;
        arguments.resize(3, arguments[0]);
        Some(self.push([function as i64, arguments[0], arguments[1], arguments[2]]))
    }

    fn push(&mut self, step: [i64; 4]) -> i64 {
        self.steps.push(step);
        self.steps.len() as i64
    }

    /// The number of a value that does not depend on the call.
    fn read(&mut self, value: ValueId) -> Option<i64> {
        if let Some((_, number)) = self.read.iter().find(|(known, _)| *known == value) {
            return Some(*number);
        }
        (self.builder.ty(value).dtype == DType::F32).then_some(())?;
        let step = match self.builder.splat_of(value) {
            Some(number) => {
                [Function::Constant as i64, (number.to_f64() as f32).to_bits().into(), 0, 0]
            }
            None => {
                self.operands.push(self.period_of(value)?);
                [Function::Operand as i64, 0, 0, 0]
            }
        };
        let number = self.push(step);
        self.read.push((value, number));
        Some(number)
    }

    /// A value whose elements, repeated, are those of `value`, and which is worth storing.
    fn period_of(&self, value: ValueId) -> Option<ValueId> {
        let (place, ty) = (self.occurrences[value.index()].place, self.builder.ty(value));
        let Some(definition) =
            self.block.instructions.get(place).filter(|each| each.results[0] == value)
        else {
            return Some(value);
        };
        match &definition.op {
            Op::Reshape => self.period_of(definition.operands[0]),
            Op::Broadcast(axes) => {
                let source = self.builder.ty(definition.operands[0]);
                let varying = axes.iter().zip(&source.sizes).filter(|(_, size)| **size != 1);
                let first = varying.map(|(&axis, _)| axis).min().unwrap_or(ty.sizes.len());
                let is_trailing = ty.sizes[first..].iter().product::<i64>() == source.numel();
                (is_trailing && axes.is_sorted()).then_some(definition.operands[0])
            }
            // A loop would have computed it where it is used.
            op if op.is_pointwise() && place > self.start && ty.numel() >= LARGE => None,
            _ => Some(value),
        }
    }
}
