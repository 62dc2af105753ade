//! The ops of a captured function, which the lazy graph treats as a single op.

use super::schedule::{Schedule, Scheduler};
use super::{CompileRequest, Engine, LazyNode, LazyOpKind};
use crate::{Result, Scalars};
use opwright_ir::CheckNeeds;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

pub(crate) struct Subgraph {
    /// Represents the whole subgraph in cache keys, so no two subgraphs ever get the same id.
    pub id: u64,
    pub(super) schedule: Schedule,
    pub has_checks: bool,
    /// The first replay finds them.
    pub(super) check_needs: OnceLock<CheckNeeds>,
    /// If the user has asked for the graphs that replay it to be compiled.
    pub(super) request: Option<CompileRequest>,
}

impl Subgraph {
    /// Collects the ops that `outputs` and the pending checks of `engine` depend on.
    pub fn new(
        engine: &Engine,
        outputs: &[Arc<LazyNode>],
        request: Option<CompileRequest>,
    ) -> Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let checks = engine.pending.lock().take_checks(|_, _| true);
        let mut scheduler = Scheduler::new(Scalars::Constants, 0);
        let scheduled = (outputs.iter().try_for_each(|node| scheduler.add_result(node)))
            .and_then(|()| checks.iter().try_for_each(|(op, _)| scheduler.add_op(op).map(drop)));
        scheduled.map_err(|poison| poison.error.clone())?;
        let id = NEXT_ID.fetch_add(1, Relaxed);
        let (schedule, has_checks) = (scheduler.finish(), !checks.is_empty());
        Ok(Self { id, schedule, has_checks, check_needs: OnceLock::new(), request })
    }

    /// The computed tensors that the function closes over. They precede the arguments among a
    /// replay's inputs.
    pub fn constants(&self) -> impl Iterator<Item = Arc<LazyNode>> {
        self.schedule.inputs.iter().map(|input| Arc::clone(&input.node))
    }

    /// The number of random ops. A subgraph's only run-time scalars are their seeds and counters.
    pub fn draws(&self) -> usize {
        self.schedule.packs.first().map_or(0, |(_, words)| words.len() / 2)
    }

    pub fn len(&self) -> usize {
        self.schedule.ops.len()
    }

    pub(super) fn kind(&self, place: usize) -> &LazyOpKind {
        &self.schedule.ops[place].op.kind
    }
}
