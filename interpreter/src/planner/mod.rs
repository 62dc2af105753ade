//! Turns a program into steps, in the program's order.

mod fusion;
mod peak;
mod values;

pub(crate) use fusion::is_alias;

use crate::plan::{Action, CONSTANTS, Frame, Plan, Routine, Step};
use crate::view::{Address, Slot, View};
use crate::{Error, Memory, Result, Work, fused, steps};
use fusion::{Placement, Uses};
use opwright_ir::Program;
use opwright_ir::program::{Block, Instruction, Op, TensorType, ValueId};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use std::sync::Arc;

pub(crate) struct Planner<'a> {
    pub program: &'a Program,
    /// For each value, the one that it reshapes, or else itself.
    sources: Vec<ValueId>,
    /// For each value that is its own source, and is in memory.
    views: Vec<Option<Box<View>>>,
    /// The gathers that a loop has yet to take as its inputs.
    pub gathered: FxHashMap<ValueId, steps::Gathered>,
    uses: Vec<Uses>,
    slots: Vec<SlotUse>,
    /// `main`, and then each region that is being planned within the one before.
    open: Vec<Routine>,
    /// The locations of the instructions that the next step is for.
    locations: SmallVec<[u32; 4]>,
    constants: Vec<u8>,
    /// Where each number is among the constants.
    numbers: FxHashMap<SmallVec<[u8; 16]>, Address>,
    /// The peak of each routine that is closed, until the one around it is closed too.
    inner_peaks: Vec<peak::InnerPeak>,
}

#[derive(Default)]
struct SlotUse {
    bytes: usize,
    /// The index in `open` of the routine that it belongs to.
    depth: usize,
    /// The first and the last step of that routine that use it, in themselves or in a region.
    first_step: Option<usize>,
    last_step: Option<usize>,
    /// The slots whose memory it takes over, if its first step is their last.
    candidates: SmallVec<[Slot; 2]>,
}

impl<'a> Planner<'a> {
    pub fn plan(program: &'a Program) -> Result<Plan> {
        let count = program.values.len();
        let mut planner = Self {
            program,
            sources: (0..count as u32).map(ValueId).collect(),
            views: vec![None; count],
            uses: vec![Uses::default(); count],
            gathered: FxHashMap::default(),
            slots: vec![SlotUse::default()],
            open: Vec::new(),
            locations: SmallVec::new(),
            constants: Vec::new(),
            numbers: FxHashMap::default(),
            inner_peaks: Vec::new(),
        };
        let main = planner.routine(&program.main)?;
        let constants = Arc::new(Memory::copy_of(&planner.constants)?);
        Ok(Plan { main, constants, slots: planner.slots.iter().map(|slot| slot.bytes).collect() })
    }

    pub fn routine(&mut self, block: &'a Block) -> Result<Routine> {
        let first_slot = self.slots.len();
        self.open.push(Routine::default());
        let outer_locations = std::mem::take(&mut self.locations);
        let arguments =
            block.arguments.iter().map(|&argument| self.new_result(argument).slot()).collect();
        let placements = self.place(block);
        let mut members = vec![Vec::new(); block.instructions.len()];
        for (position, instruction) in block.instructions.iter().enumerate() {
            match placements[position] {
                Placement::Alias => {}
                Placement::Alone => {
                    self.locations = smallvec![instruction.location];
                    self.instruction(instruction)?;
                }
                Placement::Fused { root, is_stored } => {
                    members[root].push(fused::Member { instruction, is_stored });
                    if root == position {
                        self.locations =
                            members[root].iter().map(|each| each.instruction.location).collect();
                        fused::plan(self, &std::mem::take(&mut members[root]))?;
                    }
                }
            }
        }
        self.locations = outer_locations;
        let results = block.results.iter().map(|&result| self.whole(result)).collect();
        Ok(self.close(first_slot, arguments, results))
    }

    /// Ends the innermost routine, and has each of its slots freed after its last use.
    fn close(&mut self, first_slot: usize, arguments: Vec<Slot>, results: Vec<Slot>) -> Routine {
        results.iter().for_each(|&result| self.mark_used(result));
        let mut routine = Routine { arguments, results, ..self.open.pop().unwrap_or_default() };
        for (slot, SlotUse { depth, last_step, .. }) in (0..).zip(&self.slots).skip(first_slot) {
            match last_step.and_then(|step| routine.steps.get_mut(step)) {
                _ if *depth != self.open.len() => {}
                Some(step) => step.frees.push(slot),
                None => routine.leftovers.push(slot),
            }
        }
        routine.peak_bytes = self.peak_bytes(&routine, first_slot);
        routine
    }

    /// Plans an instruction that is in no fused loop.
    fn instruction(&mut self, instruction: &'a Instruction) -> Result<()> {
        let Instruction { op, operands, results, .. } = instruction;
        let ty = self.ty(results[0]);
        let view = match op {
            Op::Constant(bytes) => View::dense(self.constant(bytes), ty),
            Op::Iota => steps::iota(self, ty),
            // Only the start of a slot is sure to be aligned for a wider dtype.
            Op::BitcastConvert => {
                View::dense(Address { slot: self.whole(operands[0]), offset: 0 }, ty)
            }
            Op::Store | Op::OptimizationBarrier => self.view(operands[0]),
            Op::Transpose(axes) => {
                let view = self.view(operands[0]).picked(axes.iter().copied());
                // A loop would read it across the cache's lines, where a copy goes in blocks.
                if view.is_transposed() { self.copied(&view) } else { view }
            }
            Op::Broadcast(axes) => self.view(operands[0]).broadcast(ty, axes),
            Op::Slice(spans) => self.view(operands[0]).sliced(spans, &ty.sizes),
            Op::Reverse(axes) => self.view(operands[0]).reversed(axes),
            Op::Pad(padding) => {
                let [x, fill] = [0, 1].map(|place| self.view(operands[place]));
                steps::pad(self, x, &fill, padding)
            }
            Op::Concatenate { axis } => steps::concatenate(self, operands, *axis, ty),
            Op::DynamicSlice => steps::dynamic_slice(self, operands, ty)?,
            Op::DynamicUpdateSlice => steps::dynamic_update_slice(self, operands)?,
            Op::Gather(axes)
                if self.is_for_one_loop(results[0])
                    && let Some(gathered) = steps::Gathered::new(self, operands, axes) =>
            {
                self.gathered.insert(results[0], gathered);
                return Ok(());
            }
            Op::Gather(axes) => steps::gather(self, operands, axes, ty),
            Op::Scatter(axes) => steps::scatter(self, instruction, axes)?,
            Op::Fft => steps::fft(self, operands[0]),
            _ => return self.with_several_results(instruction),
        };
        self.define(results[0], view);
        Ok(())
    }

    fn with_several_results(&mut self, instruction: &'a Instruction) -> Result<()> {
        match &instruction.op {
            Op::Unpack => {
                let vector = self.view(instruction.operands[0]);
                for (index, &result) in (0..).zip(&instruction.results) {
                    self.define(result, vector.clone().along(0, index, 1, 1).picked([]));
                }
            }
            Op::Reduce { axes, combiner } => steps::reduce(self, instruction, axes, *combiner)?,
            Op::ReduceWindow(window) => steps::reduce_window(self, instruction, window)?,
            Op::KernelCall { kernel, plan } => steps::call_kernel(self, instruction, *kernel, plan),
            Op::Sort { axis } => steps::sort(self, instruction, *axis)?,
            Op::RngBitGenerator => steps::philox(self, instruction),
            Op::While => steps::while_loop(self, instruction)?,
            Op::If => steps::branch(self, instruction)?,
            // The passes leave none of the others.
            op => return Err(Error::Unsupported(format!("{op:?}"))),
        }
        Ok(())
    }

    pub fn ty(&self, value: ValueId) -> &'a TensorType {
        &self.program.values[value.index()].ty
    }

    /// A slot for a tensor of this type, which a step has yet to fill.
    pub fn new_tensor(&mut self, ty: &TensorType) -> View {
        // A step's own tensors, such as a padded copy, can be larger than the builder allows.
        let bytes = ty
            .sizes
            .iter()
            .map(|&size| size as usize)
            .fold(ty.dtype.bytes(), usize::saturating_mul);
        let depth = self.open.len() - 1;
        self.slots.push(SlotUse { bytes, depth, ..SlotUse::default() });
        View::dense(Address { slot: self.slots.len() as Slot - 1, offset: 0 }, ty)
    }

    /// The same, as the memory of `value`.
    pub fn new_result(&mut self, value: ValueId) -> View {
        let view = self.new_tensor(self.ty(value));
        self.define(value, view.clone());
        view
    }

    /// Appends a step. `slots` must have all that it reads and writes.
    pub fn step(
        &mut self,
        slots: impl IntoIterator<Item = Slot>,
        work: Work,
        action: impl Fn(&mut Frame) -> Result<()> + Send + Sync + 'static,
    ) {
        slots.into_iter().for_each(|slot| self.mark_used(slot));
        if let Some(routine) = self.open.last_mut() {
            let (action, work) = (Box::new(action) as Action, Work { steps: 1.0, ..work });
            let (frees, locations) = (SmallVec::new(), self.locations.clone());
            routine.steps.push(Step { action, frees, work, locations });
            routine.work += work;
        }
    }

    fn mark_used(&mut self, slot: Slot) {
        let SlotUse { depth, first_step, last_step, .. } = &mut self.slots[slot as usize];
        *last_step = Some(self.open[*depth].steps.len());
        *first_step = first_step.or(*last_step);
    }

    /// Whether a region of the next step uses `slot`.
    pub fn is_captured(&self, slot: Slot) -> bool {
        let SlotUse { depth, last_step, .. } = self.slots[slot as usize];
        last_step == Some(self.open[depth].steps.len())
    }

    /// Whether `view` is all of its slot, in order.
    pub fn is_whole(&self, view: &View) -> bool {
        let bytes = self.slots[view.slot() as usize].bytes;
        view.slot() != CONSTANTS
            && view.address.offset == 0
            && view.bytes() == bytes
            && view.is_dense()
    }
}
