//! The work that has been recorded and not yet run.

use super::cuts::{CutPolicy, MAX_OPS};
use super::{LazyNode, LazyOp, RunScope};
use crate::footprint::Footprint;
use crate::storage::Storage;
use rustc_hash::FxHashSet;
use std::sync::{Arc, Weak};
use std::thread::{self, ThreadId};

#[derive(Default)]
pub(crate) struct PendingWork {
    /// The storages that were given a pending value, oldest first.
    storages: Vec<(Weak<Storage>, ThreadId)>,
    /// Ops that check their inputs at run time. They run even if their outputs were dropped.
    checks: Vec<(Arc<LazyOp>, ThreadId)>,
    /// The ops since the last run, or the longest pending chain if that is more.
    size: usize,
    cuts: CutPolicy,
}

/// A storage that some tensor still holds, and whose latest write has not been settled.
pub(super) struct LiveValue {
    pub storage: Arc<Storage>,
    pub node: Arc<LazyNode>,
    pub thread: ThreadId,
}

/// `thread::current` would count a reference at each op.
pub(super) fn this_thread() -> ThreadId {
    thread_local! {
        static ID: ThreadId = thread::current().id();
    }
    ID.with(|id| *id)
}

impl PendingWork {
    /// Notes that `storage` has been given a value at the end of a chain of `depth` ops.
    pub fn add_storage(&mut self, storage: Weak<Storage>, depth: usize) {
        let entry = (storage, this_thread());
        // A loop that writes to one storage would list it at each turn.
        if self
            .storages
            .last()
            .is_none_or(|(last, thread)| !last.ptr_eq(&entry.0) || *thread != entry.1)
        {
            self.storages.push(entry);
        }
        self.size = (self.size + 1).max(depth);
    }

    pub(super) fn size(&self) -> usize {
        self.size.min(MAX_OPS)
    }

    pub fn add_check(&mut self, op: Arc<LazyOp>) {
        self.checks.push((op, this_thread()));
    }

    pub fn add_ops(&mut self, count: usize) {
        self.size += count;
    }

    /// What to run, if anything, before the call with this fingerprint is recorded. Normally that
    /// is only this thread's work, so that each thread raises its own errors. If checks have piled
    /// up, it is every thread's.
    pub fn cut(&mut self, fingerprint: impl Fn() -> u64) -> Option<RunScope> {
        if self.checks.len() >= MAX_OPS {
            return Some(RunScope::Everything);
        }
        self.cuts.is_due(self.size, fingerprint).then_some(RunScope::Thread)
    }

    /// Notes a read or a sync by the program. Automatic cuts are counted from there.
    pub fn restart(&mut self) {
        self.cuts = CutPolicy::default();
    }

    /// Notes the end of a run.
    pub(super) fn note_run(&mut self, scope: RunScope, has_failed: bool, footprint: &Footprint) {
        let value = |storage: &Weak<Storage>| storage.upgrade()?.unsettled_node();
        if has_failed {
            // A constant that there was no room for must not fail each later run too.
            self.storages.retain(|(each, _)| !value(each).is_some_and(|node| node.is_constant()));
        }
        let is_left =
            |(each, thread): &(_, ThreadId)| *thread == this_thread() && value(each).is_some();
        footprint.restart(scope == RunScope::Read && self.storages.iter().any(is_left));
    }

    pub fn has_checks(&self) -> bool {
        !self.checks.is_empty()
    }

    /// Whether this thread has recorded a check that has not run.
    pub(super) fn has_own_checks(&self) -> bool {
        self.checks.iter().any(|(_, thread)| *thread == this_thread())
    }

    /// Returns the pending values that some tensor still holds, in the order of their last writes,
    /// and resets the graph's size. That order is the same in each iteration of a loop, so the
    /// cache key is too.
    pub(super) fn live(&mut self) -> Vec<LiveValue> {
        let (mut live, mut seen) = (Vec::new(), FxHashSet::default());
        self.storages.reverse();
        self.storages.retain(|&(ref storage, thread)| {
            let storage = storage.upgrade().filter(|each| seen.insert((Arc::as_ptr(each), thread)));
            let value = storage.and_then(|storage| Some((storage.unsettled_node()?, storage)));
            value.map(|(node, storage)| live.push(LiveValue { storage, node, thread })).is_some()
        });
        self.storages.reverse();
        live.reverse();
        self.size = 0;
        live
    }

    /// Offers each check to `take`, with the thread that recorded it, and removes those that it
    /// accepts.
    pub(super) fn take_checks(
        &mut self,
        mut take: impl FnMut(&Arc<LazyOp>, ThreadId) -> bool,
    ) -> Vec<(Arc<LazyOp>, ThreadId)> {
        self.checks.extract_if(.., |(op, thread)| take(op, *thread)).collect()
    }

    /// Restores the checks that a run took, and then could not begin with.
    pub(super) fn give_back_checks(&mut self, checks: Vec<(Arc<LazyOp>, ThreadId)>) {
        self.checks.splice(..0, checks);
    }
}
