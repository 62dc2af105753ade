//! Chooses the ops of a run, and keeps every other run from them until it has ended.
//!
//! So a thread waits only for a run that computes what it needs.

use super::pending::{LiveValue, PendingWork, this_thread};
use super::schedule::{Schedule, Scheduler};
use super::{Engine, LazyNode, LazyOp};
use crate::storage::Storage;
use opwright_ir::Target;
use rustc_hash::FxHashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::ThreadId;

/// The roots of a run. Any live tensor or check that shares ops with them is computed too, so that
/// no op runs twice. Other threads' work is left out, since it would make each graph unique.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RunScope {
    /// The nodes that were asked for, and this thread's checks.
    Read,
    /// The checks of all threads.
    Checks,
    /// This thread's live tensors and checks.
    Thread,
    /// As `Thread`, just before an optimizer's step. The weights are about to change, so transposed
    /// copies of them are not worth keeping.
    Gradients,
    /// As `Thread`, for all threads.
    Everything,
}

/// A schedule whose ops no other run takes while this lives.
pub(super) struct Claim<'a> {
    engine: &'a Engine,
    pub schedule: Schedule,
    /// The storages whose new values it computes, or has found to be poisoned.
    pub written: Vec<Arc<Storage>>,
}

impl Claim<'_> {
    /// The computed values that the written storages had before.
    pub fn replaced_values(&self) -> Vec<Arc<LazyNode>> {
        let mut nodes = Vec::new();
        for storage in &self.written {
            storage
                .visit_history(|_, old| nodes.extend(old.if_computed().map(|_| Arc::clone(old))));
        }
        nodes
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        let _pending = self.engine.pending.lock();
        self.schedule.ops.iter().for_each(|each| each.op.is_claimed.store(false, Relaxed));
        self.engine.run_ended.notify_all();
    }
}

/// The checks that a schedule has taken, each with the thread that recorded it.
type TakenChecks = Vec<(Arc<LazyOp>, ThreadId)>;

impl Engine {
    /// Waits for any run that has an op which this one needs.
    pub(super) fn claim(&self, wanted: &[Arc<LazyNode>], scope: RunScope) -> Claim<'_> {
        let mut pending = self.pending.lock();
        loop {
            let mut checks = TakenChecks::new();
            let (schedule, written) = self.schedule(&mut pending, wanted, scope, &mut checks);
            if schedule.ops.iter().all(|each| !each.op.is_claimed.load(Relaxed)) {
                schedule.ops.iter().for_each(|each| each.op.is_claimed.store(true, Relaxed));
                return Claim { engine: self, schedule, written };
            }
            drop(schedule);
            pending.give_back_checks(checks);
            self.run_ended.wait(&mut pending);
        }
    }

    fn schedule(
        &self,
        pending: &mut PendingWork,
        wanted: &[Arc<LazyNode>],
        scope: RunScope,
        checks: &mut TakenChecks,
    ) -> (Schedule, Vec<Arc<Storage>>) {
        let here = this_thread();
        let is_due =
            |thread| matches!(scope, RunScope::Everything | RunScope::Checks) || thread == here;
        let takes_live = !matches!(scope, RunScope::Read | RunScope::Checks);
        let mut scheduler = Scheduler::new(self.options.scalars, pending.size());
        wanted.iter().for_each(|node| scheduler.add_output(node));
        let live = pending.live();
        for each in live.iter().filter(|each| takes_live && is_due(each.thread)) {
            scheduler.add_output(&each.node);
        }
        checks
            .extend(pending.take_checks(|op, thread| {
                is_due(thread).then(|| scheduler.add_root(op)).is_some()
            }));
        let mut written = Vec::with_capacity(live.len());
        for LiveValue { storage, node, .. } in live {
            if node.op().is_none_or(|op| scheduler.shares_work_with(&op)) {
                scheduler.add_output(&node);
                written.push(storage);
            }
        }
        // A storage is listed once for each thread that wrote it.
        let mut seen = FxHashSet::default();
        written.retain(|storage| seen.insert(Arc::as_ptr(storage)));
        checks.extend(pending.take_checks(|op, _| {
            scheduler.shares_work_with(op).then(|| scheduler.add_root(op)).is_some()
        }));
        let mut schedule = scheduler.finish();
        if scope == RunScope::Gradients {
            // A weight is known to be frozen only in the second step. Hoisting its transposes then
            // costs a second compile, which does not pay with our kernels, since they read any
            // layout.
            let repays = self.target() != Target::CpuWithKernels;
            schedule
                .inputs
                .iter_mut()
                .for_each(|input| input.is_weight = repays && input.data.has_run());
        }
        // If a check fails, the old values are needed again.
        if checks.is_empty() {
            schedule.donate(&written);
        }
        (schedule, written)
    }
}
