//! Decides which instructions share a loop.
//!
//! A loop runs at the place of its last instruction, its root. A pointwise instruction joins the loop
//! that is the first to use its result, and is stored too if anything later needs it.

use super::Planner;
use crate::elements::Reducer;
use opwright_ir::Program;
use opwright_ir::program::{Block, Instruction, Op, ValueId};

/// With more, a loop's inputs would crowd each other out of the first-level cache.
const MOST_MEMBERS: usize = 96;

/// The most instructions between a gather and a loop that reads its table.
const FARTHEST_GATHER: usize = 2 * MOST_MEMBERS;

/// Keeping a smaller tensor for longer costs nothing worth counting.
const LARGE: i64 = 4096;

#[derive(Clone, Copy)]
pub(super) enum Placement {
    /// It only renames its operand's elements.
    Alias,
    Alone,
    Fused {
        root: usize,
        is_stored: bool,
    },
}

/// What is known of a value from the instructions that follow it.
#[derive(Clone, Copy, Default)]
pub(super) struct Uses {
    /// The place of the first step that uses it.
    first: Option<u32>,
    /// Whether that step is a fused loop.
    is_fusible: bool,
    is_used_later: bool,
    is_broadcast: bool,
    /// Whether it is a gather that one loop, soon after it, is alone in using.
    is_for_one_loop: bool,
}

/// Whether its result has its operand's bits, element for element.
pub(crate) fn is_alias(
    program: &Program,
    Instruction { op, operands, results, .. }: &Instruction,
) -> bool {
    let width = |value: ValueId| program.values[value.index()].ty.dtype.bytes();
    *op == Op::Reshape || (*op == Op::BitcastConvert && width(operands[0]) == width(results[0]))
}

impl Planner<'_> {
    /// The placement of each of a block's instructions.
    pub(super) fn place(&mut self, block: &Block) -> Vec<Placement> {
        let (count, heavy_before) = (block.instructions.len(), self.survey(block));
        block.results.iter().for_each(|&result| self.note_use(result, count, false));
        let (mut placements, mut members) = (vec![Placement::Alias; count], vec![0; count]);
        for (position, instruction) in block.instructions.iter().enumerate().rev() {
            if is_alias(self.program, instruction) {
                continue;
            }
            if !self.is_fusible(instruction) {
                placements[position] = Placement::Alone;
                if matches!(instruction.op, Op::Gather(_)) {
                    self.note_gather(block, position);
                }
                self.note_all_uses(instruction, position);
                continue;
            }
            let uses = self.uses[instruction.results[0].index()];
            let joined = uses.first.map(|first| first as usize).filter(|&root| {
                uses.is_fusible
                    && instruction.op.is_pointwise()
                    && members[root] < MOST_MEMBERS
                    && (heavy_before[root] == heavy_before[position] || self.can_wait(instruction))
            });
            let root = joined.unwrap_or(position);
            members[root] += 1;
            placements[position] =
                Placement::Fused { root, is_stored: joined.is_none() || uses.is_used_later };
            instruction.operands.iter().for_each(|&operand| self.note_use(operand, root, true));
        }
        placements
    }

    /// A loop that read the table after other work would keep it for longer, or from being updated in place.
    fn note_gather(&mut self, block: &Block, position: usize) {
        let uses = &mut self.uses[block.instructions[position].results[0].index()];
        let is_light = |each: &Instruction| {
            each.regions.is_empty()
                && !matches!(each.op, Op::KernelCall { .. } | Op::DynamicUpdateSlice)
        };
        let between = uses.first.and_then(|root| block.instructions.get(position..root as usize));
        uses.is_for_one_loop = uses.is_fusible
            && !uses.is_used_later
            && between.is_some_and(|all| {
                all.len() <= FARTHEST_GATHER && all.iter().all(|each| is_light(each))
            });
    }

    pub(super) fn is_for_one_loop(&self, value: ValueId) -> bool {
        self.uses[value.index()].is_for_one_loop
    }

    /// Finds the aliases and the broadcasts, and counts the heavy instructions before each place.
    fn survey(&mut self, block: &Block) -> Vec<u32> {
        let mut heavy = 0;
        let each = block.instructions.iter().map(|instruction| {
            let Instruction { op, operands, results, regions, .. } = &**instruction;
            if is_alias(self.program, instruction) {
                self.sources[results[0].index()] = self.source(operands[0]);
            }
            let is_broadcast = matches!(op, Op::Broadcast(_));
            self.uses[results[0].index()] = Uses { is_broadcast, ..Uses::default() };
            heavy += u32::from(
                matches!(op, Op::KernelCall { .. } | Op::Gather(_)) || !regions.is_empty(),
            );
            heavy
        });
        each.collect()
    }

    fn is_fusible(&self, Instruction { op, operands, .. }: &Instruction) -> bool {
        match op {
            Op::Reduce { combiner: Some(function), .. } => {
                let ty = self.ty(operands[0]);
                let start = self.program.values[operands[1].index()].splat;
                let reducer = Reducer::new(*function, ty.dtype).filter(|_| ty.numel() > 0);
                reducer.is_some_and(|reducer| start == Some(reducer.identity))
            }
            _ => op.is_pointwise(),
        }
    }

    /// Whether running it later holds no more memory. A sum of many gradients would hold them all.
    fn can_wait(&self, instruction: &Instruction) -> bool {
        let is_large = |&&operand: &&ValueId| {
            let source = self.source(operand).index();
            let info = &self.program.values[source];
            info.splat.is_none() && info.ty.numel() >= LARGE && !self.uses[source].is_broadcast
        };
        instruction.operands.iter().filter(is_large).count() <= 1
    }

    /// Notes its operands, and all that its regions use.
    fn note_all_uses(&mut self, instruction: &Instruction, position: usize) {
        instruction.operands.iter().for_each(|&operand| self.note_use(operand, position, false));
        for region in instruction.regions.iter().filter(|_| instruction.op.captures()) {
            region.instructions.iter().for_each(|inner| self.note_all_uses(inner, position));
            region.results.iter().for_each(|&result| self.note_use(result, position, false));
        }
    }

    fn note_use(&mut self, value: ValueId, position: usize, is_fusible: bool) {
        let (uses, position) =
            (&mut self.uses[self.sources[value.index()].index()], position as u32);
        uses.is_used_later |= uses.first.is_some_and(|first| first != position);
        if uses.first.is_none_or(|first| position < first) {
            (uses.first, uses.is_fusible) = (Some(position), is_fusible);
        }
    }
}
