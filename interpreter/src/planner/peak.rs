//! Works out the most memory that a routine's steps hold at once. It takes no step to work in place,
//! so it errs on the high side.

use super::Planner;
use crate::plan::Routine;

pub(super) struct InnerPeak {
    /// The depth of the routine around it, and the step of that which runs it.
    depth: usize,
    step: usize,
    bytes: usize,
}

impl Planner<'_> {
    /// The peak of a routine that has just been closed, whose slots start at `first_slot`.
    pub(super) fn peak_bytes(&mut self, routine: &Routine, first_slot: usize) -> usize {
        let depth = self.open.len();
        // How much more each step holds than the one before.
        let mut changes = vec![0_i128; routine.steps.len() + 2];
        for (place, slot) in self.slots[first_slot..].iter().enumerate() {
            let Some((first, last)) = slot.first_step.zip(slot.last_step) else { continue };
            let is_own = place >= routine.arguments.len();
            let is_donated = || depth == 0 && self.program.parameters[place].donated_to.is_some();
            if slot.depth == depth && is_own {
                changes[first] += slot.bytes as i128;
            }
            if slot.depth == depth && (is_own || is_donated()) {
                changes[last + 1] -= slot.bytes as i128;
            }
        }
        while let Some(inner) = self.inner_peaks.pop_if(|inner| inner.depth == depth) {
            changes[inner.step] += inner.bytes as i128;
            changes[inner.step + 1] -= inner.bytes as i128;
        }
        let held = changes.iter().scan(0, |held, change| {
            *held += change;
            Some(*held)
        });
        let bytes = usize::try_from(held.fold(0, i128::max)).unwrap_or(usize::MAX);
        if let Some(outer) = self.open.last() {
            self.inner_peaks.push(InnerPeak { depth: depth - 1, step: outer.steps.len(), bytes });
        }
        bytes
    }
}
