//! What a typed program stores and computes, counted in elements.
//!
//! Every value but a view counts as stored. A side may fuse one away, but XLA does not where a long
//! reduction reads it, and the check has to hold for both.

use itertools::chain;
use opwright_ir::program::{Binary, Block, Instruction, Op, Program, ValueId};

/// The cost of one call. The counts are floats, since their products can be beyond any integer.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    /// The elements of all its operands and results.
    pub tensors: f64,
    /// Those of the largest tensor that it makes.
    pub temporary: f64,
    /// The elements that it computes or moves, and the products that it sums.
    pub work: f64,
}

impl Cost {
    /// Counts a tensor that the call computes and stores.
    pub fn add_stored(&mut self, elements: f64) {
        self.temporary = self.temporary.max(elements);
        self.work += elements;
    }

    /// That of a program with no composites and no kernels, apart from its `tensors`.
    pub fn of(program: &Program) -> Self {
        Counter(program).block(&program.main)
    }
}

struct Counter<'a>(&'a Program);

impl Counter<'_> {
    fn sizes(&self, value: ValueId) -> &[i64] {
        &self.0.values[value.index()].ty.sizes
    }

    fn elements(&self, value: ValueId) -> f64 {
        self.sizes(value).iter().map(|&size| size as f64).product()
    }

    fn largest<'v>(&self, values: impl IntoIterator<Item = &'v ValueId>) -> f64 {
        values.into_iter().map(|&value| self.elements(value)).fold(0.0, f64::max)
    }

    fn block(&self, block: &Block) -> Cost {
        let mut cost = Cost::default();
        for instruction in &block.instructions {
            let Instruction { op, operands, regions, results, .. } = &**instruction;
            if matches!(op, Op::Reshape | Op::Broadcast(_) | Op::Slice(_)) {
                continue;
            }
            // Only a product is sure to read a broadcast operand as it lies.
            let stored = chain(operands.iter().filter(|_| *op != Op::Dot), results);
            cost.temporary = cost.temporary.max(self.largest(stored));
            cost.work += self.work(instruction);
            for inner in regions.iter().filter(|_| op.captures()).map(|region| self.block(region)) {
                cost.temporary = cost.temporary.max(inner.temporary);
                cost.work += self.rounds(instruction) * inner.work;
            }
        }
        cost
    }

    fn work(&self, Instruction { op, operands, results, .. }: &Instruction) -> f64 {
        let result = self.elements(results[0]);
        let last_size = |value| self.sizes(value).last().map_or(1.0, |&size| size as f64);
        match op {
            Op::While | Op::If => 0.0,
            Op::Gather(_) | Op::DynamicSlice => result,
            Op::DynamicUpdateSlice => self.elements(operands[1]),
            Op::Scatter(_) => self.elements(operands[2]),
            Op::Dot => result * last_size(operands[0]),
            // The layout pass puts the output's channels last in the weight.
            Op::Convolution { .. } => result * self.elements(operands[1]) / last_size(operands[1]),
            Op::ReduceWindow(window) => {
                let axes = window.iter().zip(self.sizes(operands[0]));
                // A running fold is written as a window of the whole axis, and takes linear time.
                let slides = axes.filter(|(slide, size)| slide.padding != (**size - 1, 0));
                slides.map(|(slide, _)| slide.size as f64).product::<f64>() * result
            }
            Op::Qr | Op::HouseholderProduct => result * last_size(operands[0]),
            _ => self.largest(chain(operands, results)),
        }
    }

    /// How often its regions run. A loop that goes on until its data say so counts once.
    fn rounds(&self, instruction: &Instruction) -> f64 {
        let states = (0..instruction.operands.len()).filter(|_| instruction.op == Op::While);
        states.filter_map(|place| self.steps_of_counter(instruction, place)).fold(1.0, f64::max)
    }

    /// How many steps a part of a loop's state takes, if it moves from one constant to another.
    fn steps_of_counter(
        &self,
        Instruction { operands, regions, .. }: &Instruction,
        place: usize,
    ) -> Option<f64> {
        let number = |value: ValueId| Some(self.0.values[value.index()].splat?.to_f64());
        let bound = regions[0].instructions.iter().find(|each| {
            matches!(each.op, Op::Compare(_))
                && each.operands.contains(&regions[0].arguments[place])
        })?;
        let end = bound.operands.iter().copied().find_map(number)?;
        let next = regions[1]
            .instructions
            .iter()
            .find(|each| each.results[0] == regions[1].results[place])?;
        let is_step = matches!(next.op, Op::Binary(Binary::Add | Binary::Subtract));
        let step = next
            .operands
            .iter()
            .copied()
            .find_map(number)
            .filter(|&step| is_step && step != 0.0)?;
        Some(((end - number(operands[place])?) / step).abs())
    }
}
