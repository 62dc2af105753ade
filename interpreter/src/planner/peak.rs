//! Works out the most memory that a routine's steps hold at once.

use super::Planner;
use crate::plan::Routine;
use crate::view::Slot;

pub(super) struct InnerPeak {
    /// The depth of the routine around it, and the step of that which runs it.
    depth: usize,
    step: usize,
    bytes: usize,
}

impl Planner<'_> {
    /// Notes that the step which fills `slot` works in place, if one of `candidates` dies there.
    pub fn may_reuse(&mut self, slot: Slot, candidates: &[Slot]) {
        self.slots[slot as usize].candidates = candidates.into();
    }

    /// The peak of a routine that has just been closed, whose slots start at `first_slot`.
    pub(super) fn peak_bytes(&mut self, routine: &Routine, first_slot: usize) -> usize {
        let (depth, slots) = (self.open.len(), &self.slots[first_slot..]);
        let is_new = |place: usize| place >= routine.arguments.len();
        // The step after which each slot's memory is freed, if that is for this routine to do.
        let mut ends = Vec::from_iter(slots.iter().enumerate().map(|(place, slot)| {
            let is_donated = || depth == 0 && self.program.parameters[place].donated_to.is_some();
            slot.last_step.filter(|_| slot.depth == depth && (is_new(place) || is_donated()))
        }));
        // How much more each step holds than the one before.
        let mut changes = vec![0_i128; routine.steps.len() + 2];
        let new = slots.iter().skip(routine.arguments.len()).filter(|slot| slot.depth == depth);
        for (first, slot) in new.filter_map(|slot| Some((slot.first_step?, slot))) {
            let places = slot.candidates.iter().map(|&old| (old as usize).checked_sub(first_slot));
            match places.flatten().find(|&old| ends[old] == Some(first)) {
                Some(old) => ends[old] = None,
                None => changes[first] += slot.bytes as i128,
            }
        }
        for (end, slot) in ends.iter().zip(slots) {
            end.inspect(|last| changes[last + 1] -= slot.bytes as i128);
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
