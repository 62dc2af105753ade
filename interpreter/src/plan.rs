//! A planned program, and the running of its steps.

use crate::planner::Planner;
use crate::view::{Address, Slot};
use crate::{Error, FloatMode, Memory, Result};
use opwright_ir::Program;
use smallvec::SmallVec;
use std::ops::AddAssign;
use std::sync::Arc;
use std::time::Instant;

/// The slot that holds all of a plan's constants.
pub(crate) const CONSTANTS: Slot = 0;

/// A program as the interpreter runs it. Many threads can run one at once.
pub struct Plan {
    pub(crate) main: Routine,
    pub(crate) constants: Arc<Memory>,
    /// The bytes in each slot.
    pub(crate) slots: Vec<usize>,
}

/// What a run has done. It depends on the program and its data, and never on a clock.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Work {
    /// The steps that it took, with those of each round of a loop.
    pub steps: f64,
    /// The bytes that they read and wrote.
    pub bytes: f64,
    /// The pointwise work, as a number of additions that would take as long.
    pub operations: f64,
    /// About how many products the kernels summed.
    pub products: f64,
}

impl AddAssign for Work {
    fn add_assign(&mut self, other: Self) {
        self.steps += other.steps;
        self.bytes += other.bytes;
        self.operations += other.operations;
        self.products += other.products;
    }
}

impl Plan {
    /// Plans a program that was built for `Target::Interpreter`.
    pub fn new(program: &Program) -> Result<Self> {
        Planner::plan(program)
    }

    /// The most bytes that a run holds beyond its arguments, if it is given the last reference to
    /// those that are donated. The kernels' scratch memory is not counted.
    pub fn peak_bytes(&self) -> usize {
        self.main.peak_bytes
    }

    /// The work of each step, without that of a loop's body, and the location of each instruction in it.
    pub fn steps(&self) -> impl Iterator<Item = (Work, &[u32])> {
        self.main.steps.iter().map(|step| (step.work, &step.locations[..]))
    }

    /// Computes the program's results. It may overwrite an argument that nothing else refers to.
    pub fn run(&self, arguments: Vec<Arc<Memory>>) -> Result<(Vec<Arc<Memory>>, Work)> {
        self.run_timed(arguments, None)
    }

    /// The same, but any `clock` is given the time before each of the [`steps`](Self::steps), and after the last.
    pub fn run_timed(
        &self,
        arguments: Vec<Arc<Memory>>,
        clock: Option<&mut Vec<Instant>>,
    ) -> Result<(Vec<Arc<Memory>>, Work)> {
        let expected = self.main.arguments.iter().map(|&slot| self.slots[slot as usize]);
        if !expected.eq(arguments.iter().map(|argument| argument.bytes().len())) {
            return Err(Error::InvalidCall("the arguments are not those of the program".into()));
        }
        let (mut slots, mut work) = (vec![None; self.slots.len()], Work::default());
        slots[CONSTANTS as usize] = Some(Arc::clone(&self.constants));
        let mut frame =
            Frame { slots: &mut slots, sizes: &self.slots, dying: &[], work: &mut work };
        // Any thread may take a tile, so all must keep denormals, as XLA's do.
        let callers = FloatMode::current();
        callers.keeping_denormals().set();
        let results = match clock {
            Some(clock) => self.main.run_with(&mut frame, arguments, || clock.push(Instant::now())),
            None => self.main.run(&mut frame, arguments),
        };
        callers.set();
        Ok((results?, work))
    }
}

/// The steps of one block.
#[derive(Default)]
pub(crate) struct Routine {
    pub arguments: Vec<Slot>,
    pub steps: Vec<Step>,
    pub results: Vec<Slot>,
    /// Its own slots that no step frees.
    pub leftovers: Vec<Slot>,
    /// That of one run, apart from the routines within it.
    pub work: Work,
    /// The most that its steps hold at once, with the routines within them.
    pub peak_bytes: usize,
}

pub(crate) type Action = Box<dyn Fn(&mut Frame) -> Result<()> + Send + Sync>;

pub(crate) struct Step {
    pub action: Action,
    /// The slots that no later step uses.
    pub frees: SmallVec<[Slot; 4]>,
    pub work: Work,
    /// Those of its instructions.
    pub locations: SmallVec<[u32; 4]>,
}

impl Routine {
    pub fn run(&self, outer: &mut Frame, arguments: Vec<Arc<Memory>>) -> Result<Vec<Arc<Memory>>> {
        self.run_with(outer, arguments, || {})
    }

    /// Calls `tick` before each step, and after the last.
    fn run_with(
        &self,
        outer: &mut Frame,
        arguments: Vec<Arc<Memory>>,
        mut tick: impl FnMut(),
    ) -> Result<Vec<Arc<Memory>>> {
        let mut frame =
            Frame { slots: outer.slots, sizes: outer.sizes, dying: &[], work: outer.work };
        *frame.work += self.work;
        frame.set_all(&self.arguments, arguments);
        for Step { action, frees, .. } in &self.steps {
            tick();
            frame.dying = frees;
            action(&mut frame)?;
            frame.free(frees);
        }
        tick();
        let results = self.results.iter().map(|&slot| Arc::clone(frame.memory(slot))).collect();
        frame.free(&self.leftovers);
        Ok(results)
    }
}

/// The memory of a run, as one step sees it.
pub(crate) struct Frame<'a> {
    slots: &'a mut [Option<Arc<Memory>>],
    sizes: &'a [usize],
    /// The slots that this step is the last to use.
    dying: &'a [Slot],
    work: &'a mut Work,
}

impl Frame<'_> {
    pub fn memory(&self, slot: Slot) -> &Arc<Memory> {
        self.slots[slot as usize].as_ref().expect("a slot lives until its last step")
    }

    pub fn pointer(&self, Address { slot, offset }: Address) -> *mut u8 {
        self.memory(slot).start().wrapping_offset(offset)
    }

    /// Gives `slot` new memory.
    pub fn allocate(&mut self, slot: Slot) -> Result<*mut u8> {
        let memory = Arc::new(Memory::allocate(self.sizes[slot as usize])?);
        Ok(self.slots[slot as usize].insert(memory).start())
    }

    /// Gives `slot` the memory of `old`, which is as long, if nothing can read that after this step.
    pub fn reuse(&mut self, old: Slot, slot: Slot) -> Option<*mut u8> {
        let memory = self.slots[old as usize].as_mut().filter(|_| self.dying.contains(&old))?;
        Arc::get_mut(memory).filter(|memory| memory.is_writable())?;
        let memory = Arc::clone(memory);
        Some(self.slots[slot as usize].insert(memory).start())
    }

    /// The memory of `slot`. If this is its last step, the slot gives it up.
    pub fn take_or_share(&mut self, slot: Slot) -> Arc<Memory> {
        let taken = self.slots[slot as usize].take_if(|_| self.dying.contains(&slot));
        taken.unwrap_or_else(|| Arc::clone(self.memory(slot)))
    }

    pub fn set_all(&mut self, slots: &[Slot], memories: Vec<Arc<Memory>>) {
        slots
            .iter()
            .zip(memories)
            .for_each(|(&slot, memory)| self.slots[slot as usize] = Some(memory));
    }

    fn free(&mut self, slots: &[Slot]) {
        slots.iter().for_each(|&slot| self.slots[slot as usize] = None);
    }
}
