//! Makes a failure cost only the op that failed, and what depends on it.
//!
//! A run that fails has changed nothing. It is run again in halves, until the op at fault stands
//! alone and can be poisoned. Each storage that such work wrote then gets its last sound value back.

use super::schedule::{Schedule, Scheduler, ValueRef};
use super::{Engine, LazyOp, LazyOpKind};
use crate::backend::BackendError;
use crate::storage::Storage;
use crate::{Error, Result};
use std::ops::Range;
use std::sync::Arc;

impl Engine {
    /// Computes what it can of a schedule whose run gave `error`.
    pub(super) fn recover(&self, whole: &Schedule, error: Error) -> Result<()> {
        use BackendError::{Exiting, Forked, OutOfMemory};
        if self.options.keeps_graphs_whole
            || matches!(error, Error::Backend(Exiting | Forked { .. }))
        {
            whole.ops.iter().for_each(|each| each.op.fail(error.clone()));
            self.settle_poisoned(whole);
            return Err(error);
        }
        let outcome = self.run_halves(whole, 0..whole.ops.len());
        self.settle_poisoned(whole);
        // Pieces that need less memory than the whole have done the job.
        if matches!(error, Error::Backend(OutOfMemory(_))) {
            return outcome.inspect_err(|_| self.footprint.forget_peak());
        }
        outcome.and(Err(error))
    }

    fn run_halves(&self, whole: &Schedule, Range { start, end }: Range<usize>) -> Result<()> {
        let middle = start.midpoint(end);
        let first = self.run_piece(whole, start..middle);
        first.and(self.run_piece(whole, middle..end))
    }

    fn run_piece(&self, whole: &Schedule, places: Range<usize>) -> Result<()> {
        let mut piece = whole.piece(places.clone(), Scheduler::new(self.options.scalars, 0));
        let Some(key) = self.key_of(&mut piece) else { return Ok(()) };
        match (self.run(&piece, key), &whole.ops[places.clone()]) {
            (Ok(outcome), _) => self.commit(&piece, outcome),
            (Err(error), [alone]) => Err(blame(&alone.op, error)),
            (Err(_), _) => self.run_halves(whole, places),
        }
    }

    /// Settles each output that depends on an op which has failed.
    pub(super) fn settle_poisoned(&self, schedule: &Schedule) {
        let mut scheduler = Scheduler::new(self.options.scalars, 0);
        schedule.outputs.iter().for_each(|(node, _)| scheduler.add_output(node));
    }

    /// Ends the writes to these storages. It gives an error if one was undone.
    pub(super) fn end_writes(&self, storages: &[Arc<Storage>]) -> Result<()> {
        let mut scheduler = Scheduler::new(self.options.scalars, 0);
        let each =
            storages.iter().map(|storage| storage.end_writes(|node| scheduler.is_sound(node)));
        each.reduce(Result::and).unwrap_or(Ok(()))
    }
}

/// Poisons an op that fails by itself. A constant stays pending, since a later graph can make it anew.
fn blame(op: &LazyOp, error: Error) -> Error {
    let error = match (error, &op.kind) {
        (Error::Backend(BackendError::OutOfMemory(reason)), LazyOpKind::Call(call)) => {
            let cause = opwright_ir::Error::Invalid(reason);
            BackendError::OutOfMemory(call.origin.blame(call.op, &call.args, cause).to_string())
                .into()
        }
        (error, _) => error,
    };
    if !op.is_constant() {
        op.fail(error.clone());
    }
    error
}

impl Schedule {
    /// The work of these ops that the outputs, the checks or the later ops need. It donates nothing.
    fn piece(&self, places: Range<usize>, mut scheduler: Scheduler) -> Schedule {
        let checks = self.ops[places.clone()].iter().filter(|each| each.op.has_checks());
        checks.for_each(|each| scheduler.add_root(&each.op));
        let later = self.ops[places.end..].iter();
        let inputs = later.flat_map(|each| each.op.inputs.iter().zip(&each.inputs));
        // The op that reads a constant makes it too, and may need no memory for it.
        let inputs = inputs.filter(|(node, _)| !node.is_constant());
        for (node, source) in self.outputs.iter().map(|(node, at)| (node, at)).chain(inputs) {
            if matches!(source, ValueRef::Output { op, .. } if places.contains(op)) {
                scheduler.add_output(node);
            }
        }
        let mut piece = Schedule { site: self.site.clone(), ..scheduler.finish() };
        piece.inputs.iter_mut().for_each(|input| input.is_weight = false);
        piece
    }
}
