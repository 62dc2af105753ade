//! Makes an op's checks at its call, if their values are at hand, such as ids that were just uploaded.
//!
//! The interpreter computes only the verdicts, and stores nothing. The op then joins its graph
//! without its checks.

use super::lower::check_needs;
use super::schedule::{Schedule, Scheduler};
use super::{BufferRole, DeviceBuffer, Engine, LazyNode, LazyOp, LazyOpKind, NodeState, RunScope};
use crate::{Result, storage};
use opwright_ir::{Category, CheckNeeds, Target};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// The pending ops that a check may compute for itself, such as those that shift and flatten labels.
const MOST_OPS: usize = 32;

/// A call among them may work on this many elements, or on a few times those that are checked.
const SMALL: i64 = 64 << 10;

impl Engine {
    /// Makes the checks of a new op now, or else has them run with its graph.
    pub fn admit(&self, mut op: LazyOp, needs: &CheckNeeds) -> Result<Arc<LazyOp>> {
        op.is_verified = op.has_checks() && self.verify(&op, needs)?;
        let op = Arc::new(op);
        if op.has_checks() {
            self.pending.lock().add_check(Arc::clone(&op));
        }
        Ok(op)
    }

    /// Runs the checks of `op` if its call must wait for them. Its results must be stored by now.
    pub fn await_checks(&self, op: Arc<LazyOp>, needs: &CheckNeeds) -> Result<()> {
        let waits = needs.is_awaited && op.has_checks() && self.checks_early();
        drop(op);
        if waits { self.end_graph(&[], RunScope::Read) } else { Ok(()) }
    }

    fn checks_early(&self) -> bool {
        !self.is_capturing && !self.options.defers_checks
    }

    /// Whether the checks were made, and passed.
    fn verify(&self, op: &LazyOp, needs: &CheckNeeds) -> Result<bool> {
        let is_read = needs.parameters.as_deref().filter(|_| self.checks_early());
        let Some(mut schedule) = is_read.and_then(|is_read| self.checks_alone(op, is_read)) else {
            return Ok(false);
        };
        // Whatever else goes wrong here is found again when the op's graph runs.
        let Ok(failures) = self.run_checks(&mut schedule) else { return Ok(false) };
        failures.into_iter().next().map_or(Ok(true), |(_, error)| Err(error))
    }

    /// A schedule with no outputs for a copy of `op`, if each input that `is_read` is at hand.
    fn checks_alone(&self, op: &LazyOp, is_read: &[bool]) -> Option<Schedule> {
        // No run can claim an op, and overwrite its inputs, while this is held.
        let _pending = self.pending.lock();
        let mut ops_left = MOST_OPS;
        let input = |(node, &is_read): (&Arc<LazyNode>, &bool)| match is_read {
            true => {
                let most_elements = node.meta().numel().saturating_mul(4).max(SMALL);
                self.is_at_hand(node, most_elements, &mut ops_left).then(|| Arc::clone(node))
            }
            false if node.if_computed().is_some() => Some(Arc::clone(node)),
            false => Some(storage::filled(0.into(), node.meta())),
        };
        let inputs: Vec<_> = op.inputs.iter().zip(is_read).map(input).collect::<Option<_>>()?;
        let mut copy = LazyOp::new(op.kind.clone(), inputs);
        (copy.numbers, copy.random) = (op.numbers.clone(), op.random.clone());
        let mut scheduler = Scheduler::new(self.options.scalars, 0);
        scheduler.add_op(&Arc::new(copy)).ok()?;
        let mut schedule = scheduler.finish();
        schedule.inputs.iter_mut().for_each(|input| input.is_weight = false);
        Some(schedule)
    }

    /// Whether `node` is in host memory, or a few cheap ops away from it.
    fn is_at_hand(&self, node: &LazyNode, most_elements: i64, ops_left: &mut usize) -> bool {
        let op = match node.state() {
            NodeState::Computed(data) => {
                return data.is_on_host() || self.backend.target() != Target::Accelerator;
            }
            NodeState::Pending { op, .. } if *ops_left > 0 => op,
            _ => return false,
        };
        *ops_left -= 1;
        let is_small = |node: &LazyNode| node.meta().numel() <= most_elements;
        let is_cheap = match op.kind {
            // XLA might round a float otherwise, and so come to an index that was never checked.
            LazyOpKind::Call(_) if node.dtype().category() > Category::Int => false,
            LazyOpKind::Call(_) => is_small(node) && op.inputs.iter().all(|input| is_small(input)),
            LazyOpKind::Replay(_) => false,
            _ => true,
        };
        is_cheap
            && !op.has_checks()
            && !op.is_claimed.load(Relaxed)
            && op.inputs.iter().all(|input| self.is_at_hand(input, most_elements, ops_left))
    }

    fn run_checks(&self, schedule: &mut Schedule) -> Result<Vec<(usize, crate::Error)>> {
        let key = self.key_of(schedule).unwrap_or_default();
        let graph = self.planned(&key, schedule)??;
        let inputs = schedule
            .buffers(|pack| Ok(DeviceBuffer::on_host(Arc::new(pack.into()), BufferRole::Plain)))?;
        let parameters = &graph.interface.parameters;
        let arguments = self.arguments(parameters, &inputs)?;
        let (mut results, _) = self.run_plan(&graph.plan, parameters, &arguments, None)?;
        self.failed_checks(schedule, &graph.interface.checks, &mut results)
    }
}

impl LazyOp {
    /// What the checks of a replay need.
    pub fn replay_needs(&self) -> CheckNeeds {
        match &self.kind {
            LazyOpKind::Replay(subgraph) if subgraph.has_checks => {
                let trace = || check_needs(subgraph, &self.inputs).unwrap_or_default();
                subgraph.check_needs.get_or_init(trace).clone()
            }
            _ => CheckNeeds::default(),
        }
    }
}
