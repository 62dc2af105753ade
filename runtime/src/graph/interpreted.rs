//! The interpreter's side: its plans in memory, and their runs.

use super::cache::BoundedCache;
use super::lower::{Interface, lower_schedule};
use super::schedule::Schedule;
use super::tiers::Progress;
use super::{BufferRole, DeviceBuffer, Engine};
use crate::backend::{BackendError, refuse_fork};
use crate::{Error, Event, Result};
use opwright_interpreter::{self as interpreter, Plan, Work};
use opwright_ir::{self as ir, Parameter, Target};
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::Instant;

/// How many ops the plans in memory may have together.
const CACHED_OPS: usize = 32 << 10;

pub(super) struct PlannedGraph {
    pub plan: Plan,
    pub interface: Interface,
    pub ops: usize,
    pub progress: Mutex<Progress>,
}

pub(super) type PlanCache = BoundedCache<Arc<PlannedGraph>, CACHED_OPS>;

impl From<interpreter::Error> for Error {
    fn from(error: interpreter::Error) -> Self {
        let reason = error.to_string();
        match error {
            interpreter::Error::OutOfMemory(_) => BackendError::OutOfMemory(reason).into(),
            interpreter::Error::Unsupported(_) => Self::Tensor(ir::Error::Unsupported(reason)),
            interpreter::Error::InvalidCall(_) => Self::Tensor(ir::Error::Invalid(reason)),
        }
    }
}

impl Engine {
    /// The plan of the schedule with this key. The inner error is the interpreter's refusal.
    pub(super) fn planned(
        &self,
        key: &[u8],
        schedule: &Schedule,
    ) -> Result<interpreter::Result<Arc<PlannedGraph>>> {
        if let Some(graph) = self.plans.lock().get(key) {
            return Ok(Ok(graph));
        }
        let _span = self.options.span("plan");
        if self.options.locates_every_op {
            let (program, _) = lower_schedule(schedule, self.target(), true)?;
            self.options.notify(Event::Planning { module: &program.to_string() });
        }
        let (program, interface) = lower_schedule(schedule, Target::Interpreter, false)?;
        Ok(Plan::new(&program).map(|plan| {
            let (ops, progress) = (schedule.kinds().count(), Mutex::default());
            let graph = Arc::new(PlannedGraph { plan, interface, ops, progress });
            self.plans.lock().insert(key.to_vec(), Arc::clone(&graph), ops);
            graph
        }))
    }

    pub(super) fn interpret(
        &self,
        graph: &PlannedGraph,
        arguments: &[Arc<DeviceBuffer>],
        clock: Option<&mut Vec<Instant>>,
    ) -> Result<Vec<Arc<DeviceBuffer>>> {
        let (results, work) =
            self.run_plan(&graph.plan, &graph.interface.parameters, arguments, clock)?;
        graph.progress.lock().count(work);
        Ok(results)
    }

    pub(super) fn run_plan(
        &self,
        plan: &Plan,
        parameters: &[Parameter],
        arguments: &[Arc<DeviceBuffer>],
        clock: Option<&mut Vec<Instant>>,
    ) -> Result<(Vec<Arc<DeviceBuffer>>, Work)> {
        refuse_fork()?;
        let each = arguments
            .iter()
            .zip(parameters)
            .map(|(data, parameter)| data.for_interpreter(&*self.backend, parameter));
        let (results, work) = plan.run_timed(each.collect::<Result<_>>()?, clock)?;
        Ok((
            results
                .into_iter()
                .map(|memory| DeviceBuffer::on_host(memory, BufferRole::Plain))
                .collect(),
            work,
        ))
    }
}
