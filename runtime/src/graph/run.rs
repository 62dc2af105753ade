//! Computes pending nodes: schedules them, runs the executable, and stores each result.

use super::cache::{CompiledGraph, ExecutableCache};
use super::cause::CompileHistory;
use super::compile::CheckOwner;
use super::effects::EffectCache;
use super::pending::{LiveValue, PendingWork};
use super::schedule::{Schedule, Scheduler, ValueRef};
use super::{BufferRole, DeviceBuffer, LazyNode, LazyOpKind};
use crate::backend::{Backend, Buffer};
use crate::{Error, Event, Options, Report, Result};
use opwright_ir::{Check, HostTensor, Target};
use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;
use std::sync::{Arc, OnceLock};
use std::thread;

/// The roots of a run. Any live tensor or check that shares ops with them is computed too, so that
/// no op runs twice. Other threads' work is left out, since it would make each graph unique.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RunScope {
    /// The nodes that were asked for, and this thread's checks.
    Read,
    /// This thread's live tensors and checks. The values that the run overwrites are donated.
    Thread,
    /// As `Thread`, just before an optimizer's step. The weights are about to change, so transposed
    /// copies of them are not worth keeping.
    Gradients,
    /// As `Thread`, for all threads.
    Everything,
}

pub(crate) struct Engine {
    pub backend: Arc<dyn Backend>,
    pub options: Options,
    pub pending: Mutex<PendingWork>,
    pub report: Mutex<Report>,
    /// Whether it only records, for a capture.
    pub is_capturing: bool,
    pub(super) cache: Mutex<ExecutableCache>,
    pub(super) effect_cache: Mutex<EffectCache>,
    pub(super) history: Mutex<CompileHistory>,
    /// Held from scheduling until the outputs are stored. A run that may donate holds it
    /// exclusively.
    running: RwLock<()>,
    /// An output of the latest run.
    latest: Mutex<Option<Buffer>>,
    /// The run-time zero that the guards against XLA's rewrites use. It is every run's last input.
    zero: OnceLock<Arc<DeviceBuffer>>,
}

impl Engine {
    pub fn new(backend: Arc<dyn Backend>, options: Options) -> Self {
        let (pending, report, cache, effect_cache, history, running, latest, zero) =
            Default::default();
        Self {
            backend,
            options,
            pending,
            report,
            is_capturing: false,
            cache,
            effect_cache,
            history,
            running,
            latest,
            zero,
        }
    }

    /// Starts to compute `wanted`. It raises the first check that fails, whether or not `wanted`
    /// depends on it.
    pub fn compute(&self, wanted: &[Arc<LazyNode>], scope: RunScope) -> Result<()> {
        if self.is_capturing {
            return Err(Error::Uncapturable);
        }
        // Finding the site may block on a thread that is waiting for a run, so do it before
        // locking.
        let site = self.options.site();
        let _turn = match scope {
            RunScope::Read => (Some(self.running.read()), None),
            _ => (None, Some(self.running.write())),
        };
        let schedule = Schedule { site, ..self.schedule(wanted, scope) };
        if schedule.ops.is_empty() {
            return Ok(());
        }
        let run = self.compiled(&schedule).and_then(|compiled| {
            let inputs: Vec<_> =
                schedule.inputs.iter().map(|input| Arc::clone(&input.data)).collect();
            self.run(&schedule, &compiled, inputs)
        });
        let (buffers, failures) = run.inspect_err(|error| {
            schedule.outputs.iter().for_each(|(node, _)| node.settle(Err(error.clone())));
        })?;
        for ((node, source), buffer) in schedule.outputs.iter().zip(buffers) {
            node.settle(
                poison_of(*source, &failures)
                    .map_or(Ok(DeviceBuffer::new(buffer, BufferRole::Plain)), Err),
            );
        }
        failures.into_iter().flatten().next().map_or(Ok(()), Err)
    }

    /// Like `compute`, for a read or a sync by the program rather than a full graph.
    pub fn end_graph(&self, wanted: &[Arc<LazyNode>], scope: RunScope) -> Result<()> {
        self.pending.lock().restart();
        self.compute(wanted, scope)
    }

    /// Waits for the latest run.
    pub fn wait(&self) -> Result<()> {
        let _turn = self.running.read();
        let latest = self.latest.lock().take();
        Ok(latest.map_or(Ok(()), |buffer| self.backend.wait(&buffer))?)
    }

    /// Computes `nodes` in one run, and brings them to the host.
    pub fn download(&self, nodes: &[Arc<LazyNode>]) -> Result<Vec<HostTensor>> {
        if nodes.iter().any(|node| node.is_pending()) || self.pending.lock().has_own_checks() {
            self.end_graph(nodes, RunScope::Read)?;
        }
        nodes.iter().map(|node| Ok(self.backend.download(&node.data()?.buffer)?)).collect()
    }

    fn schedule(&self, wanted: &[Arc<LazyNode>], scope: RunScope) -> Schedule {
        let here = thread::current().id();
        let is_due = |thread| scope == RunScope::Everything || thread == here;
        let mut pending = self.pending.lock();
        let mut scheduler = Scheduler::new(self.options.scalars);
        wanted.iter().for_each(|node| scheduler.add_output(node));
        let live = pending.live();
        for each in live.iter().filter(|each| scope != RunScope::Read && is_due(each.thread)) {
            scheduler.add_output(&each.node);
        }
        pending.take_checks(|op, thread| is_due(thread).then(|| scheduler.add_check(op)).is_some());
        let mut overwritten = FxHashMap::default();
        for LiveValue { node, replaced, .. } in live {
            if node.op().is_some_and(|op| scheduler.shares_work_with(&op)) {
                scheduler.add_output(&node);
                if scope != RunScope::Read && replaced.strong_count() > 0 {
                    overwritten.insert(Arc::as_ptr(&node), replaced);
                }
            }
        }
        pending.take_checks(|op, _| {
            scheduler.shares_work_with(op).then(|| scheduler.add_check(op)).is_some()
        });
        drop(pending);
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
        schedule.donate(&overwritten);
        schedule
    }

    /// The outputs' buffers, and for each op the failed check that it depends on, if any failed.
    fn run(
        &self,
        schedule: &Schedule,
        compiled: &CompiledGraph,
        mut inputs: Vec<Arc<DeviceBuffer>>,
    ) -> Result<(Vec<Buffer>, Vec<Option<Error>>)> {
        let Some(executable) = &compiled.executable else { return Ok(Default::default()) };
        inputs.iter().for_each(|data| data.note_run());
        for (dtype, numbers) in &schedule.packs {
            let pack = HostTensor::from_scalars(*dtype, &[numbers.len() as i64], numbers)?;
            inputs.push(DeviceBuffer::new(self.backend.upload(pack)?, BufferRole::Plain));
        }
        inputs.push(self.zero()?);
        let arguments = self.arguments(&compiled.parameters, &inputs)?;
        self.options.notify(Event::Running);
        // Let recording get at most one run ahead of execution. More would only hold more memory.
        let previous = self.latest.lock().take();
        // If that run failed, reading its outputs reports it.
        _ = previous.map(|buffer| self.backend.wait(&buffer));
        let mut buffers = self.backend.execute(executable, &arguments)?;
        let Some(verdicts) = buffers.pop_if(|_| !compiled.checks.is_empty()) else {
            *self.latest.lock() = buffers.first().cloned();
            return Ok((buffers, Vec::new()));
        };
        let verdicts = self.backend.download(&verdicts)?;
        Ok((buffers, failures(schedule, &compiled.checks, verdicts.as_slice()?)))
    }

    fn zero(&self) -> Result<Arc<DeviceBuffer>> {
        if let Some(data) = self.zero.get() {
            return Ok(Arc::clone(data));
        }
        let buffer = self.backend.upload(HostTensor::from_slice(&[], &[0.0_f32])?)?;
        Ok(Arc::clone(self.zero.get_or_init(|| DeviceBuffer::new(buffer, BufferRole::Plain))))
    }

    pub(super) fn target(&self) -> Target {
        self.options.target.unwrap_or_else(|| self.backend.target())
    }
}

/// For each op, the first failed check among its own and those that it depends on.
fn failures(
    schedule: &Schedule,
    checks: &[(CheckOwner, Check)],
    verdicts: &[i64],
) -> Vec<Option<Error>> {
    let failed = checks.iter().zip(verdicts.as_chunks().0).filter(|(_, [failed, _])| *failed != 0);
    let mut failures = Vec::new();
    for ((CheckOwner { place, within }, check), [_, witness]) in failed.rev() {
        failures.resize(schedule.ops.len(), None);
        let kind = match (&schedule.ops[*place].op.kind, within) {
            (LazyOpKind::Replay(subgraph), Some(inner)) => subgraph.kind(*inner),
            (kind, _) => kind,
        };
        if let LazyOpKind::Call(call) = kind {
            failures[*place] = Some(call.origin.blame(call.op, &call.args, check.error(*witness)));
        }
    }
    for place in 0..failures.len() {
        let inherited =
            schedule.ops[place].inputs.iter().find_map(|&source| poison_of(source, &failures));
        failures[place] = inherited.or(failures[place].take());
    }
    failures
}

fn poison_of(source: ValueRef, failures: &[Option<Error>]) -> Option<Error> {
    match source {
        ValueRef::Input(_) => None,
        ValueRef::Output { op, .. } => failures.get(op)?.clone(),
    }
}
