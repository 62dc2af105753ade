//! The steps of a captured function, which a graph holds as one.

use super::walk::{Plan, Walk};
use super::{Action, Engine, Node};
use crate::{Result, Scalars};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub(crate) struct Body {
    /// Stands for the whole plan in a cache key, so it is never used again.
    pub id: u64,
    pub(super) plan: Plan,
    pub may_check: bool,
}

impl Body {
    /// All that `outputs` and the pending checks of `engine` need.
    pub fn new(engine: &Engine, outputs: &[Arc<Node>]) -> Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let mut checks = Vec::new();
        engine.pending.lock().take_checks(|step, _| {
            checks.push(Arc::clone(step));
            true
        });
        let mut walk = Walk::new(Scalars::Constants);
        outputs.iter().try_for_each(|node| walk.add_result(node))?;
        checks.iter().try_for_each(|step| walk.add_step(step).map(drop))?;
        let id = NEXT_ID.fetch_add(1, Relaxed);
        Ok(Self { id, plan: walk.finish(), may_check: !checks.is_empty() })
    }

    /// The computed values that it reads. A replay takes them before its arguments.
    pub fn constants(&self) -> impl Iterator<Item = Arc<Node>> {
        self.plan.inputs.iter().map(|input| Arc::clone(&input.node))
    }

    /// How many random ops it has. Their seeds and counters are all that its plan packs.
    pub fn draws(&self) -> usize {
        self.plan.packs.first().map_or(0, |(_, words)| words.len() / 2)
    }

    pub fn len(&self) -> usize {
        self.plan.steps.len()
    }

    pub(super) fn action(&self, place: usize) -> &Action {
        &self.plan.steps[place].step.action
    }
}
