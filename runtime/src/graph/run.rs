//! Computes pending nodes: plans them, runs their executable, and settles each.

use super::cache::{Cache, Compiled};
use super::cause::History;
use super::compile::Checker;
use super::pending::{Live, Pending};
use super::walk::{Plan, Source, Walk};
use super::{Action, Held, Node, Role};
use crate::backend::{Backend, Buffer};
use crate::{Error, Event, Options, Report, Result};
use opwright_ir::{Check, HostTensor, Target};
use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;
use std::sync::{Arc, OnceLock};
use std::thread;

/// What a run starts from. It also computes each live tensor and check that shares work with those,
/// so that nothing is computed twice. Other threads' work stays out, or no two graphs would be alike.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scope {
    /// The nodes that were asked for, and this thread's checks.
    Read,
    /// This thread's live tensors and checks. The values that the run overwrites are donated.
    Thread,
    /// The same, where the weights are about to change, and so are not worth laying out.
    Gradients,
    /// As `Thread`, for all threads.
    Everything,
}

pub(crate) struct Engine {
    pub backend: Arc<dyn Backend>,
    pub options: Options,
    pub pending: Mutex<Pending>,
    pub report: Mutex<Report>,
    /// Whether it only records, for a capture.
    pub is_capturing: bool,
    pub(super) cache: Mutex<Cache>,
    pub(super) history: Mutex<History>,
    /// Held from a run's plan until its outputs are settled: alone, if it may donate.
    running: RwLock<()>,
    /// An output of the latest run.
    latest: Mutex<Option<Buffer>>,
    /// The last input of every run.
    zero: OnceLock<Arc<Held>>,
}

impl Engine {
    pub fn new(backend: Arc<dyn Backend>, options: Options) -> Self {
        let (pending, report, cache, history, running, latest, zero) = Default::default();
        Self {
            backend,
            options,
            pending,
            report,
            is_capturing: false,
            cache,
            history,
            running,
            latest,
            zero,
        }
    }

    /// Starts to compute `wanted`. It raises the first check that fails, whether or not `wanted`
    /// depends on it.
    pub fn compute(&self, wanted: &[Arc<Node>], scope: Scope) -> Result<()> {
        if self.is_capturing {
            return Err(opwright_ir::Error::Invalid("A capture computes nothing.".into()).into());
        }
        // Finding the site can wait for a thread that is waiting for a run, so it comes first.
        let site = self.options.site();
        let _turn = match scope {
            Scope::Read => (Some(self.running.read()), None),
            _ => (None, Some(self.running.write())),
        };
        let plan = Plan { site, ..self.plan(wanted, scope) };
        if plan.steps.is_empty() {
            return Ok(());
        }
        let run = self.compiled(&plan).and_then(|compiled| {
            let inputs: Vec<_> = plan.inputs.iter().map(|input| Arc::clone(&input.held)).collect();
            self.run(&plan, &compiled, inputs)
        });
        let (buffers, failures) = run.inspect_err(|error| {
            plan.outputs.iter().for_each(|(node, _)| node.settle(Err(error.clone())));
        })?;
        for ((node, source), buffer) in plan.outputs.iter().zip(buffers) {
            node.settle(
                poison_of(*source, &failures).map_or(Ok(Held::new(buffer, Role::Plain)), Err),
            );
        }
        failures.into_iter().flatten().next().map_or(Ok(()), Err)
    }

    /// Computes because the program asked for it, and not because the graph is full.
    pub fn end_graph(&self, wanted: &[Arc<Node>], scope: Scope) -> Result<()> {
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
    pub fn download(&self, nodes: &[Arc<Node>]) -> Result<Vec<HostTensor>> {
        if nodes.iter().any(|node| node.is_pending()) || self.pending.lock().has_own_checks() {
            self.end_graph(nodes, Scope::Read)?;
        }
        nodes.iter().map(|node| Ok(self.backend.download(&node.held()?.buffer)?)).collect()
    }

    fn plan(&self, wanted: &[Arc<Node>], scope: Scope) -> Plan {
        let here = thread::current().id();
        let is_due = |thread| scope == Scope::Everything || thread == here;
        let mut pending = self.pending.lock();
        let mut walk = Walk::new(self.options.scalars);
        wanted.iter().for_each(|node| walk.add_output(node));
        let live = pending.live();
        for each in live.iter().filter(|each| scope != Scope::Read && is_due(each.thread)) {
            walk.add_output(&each.node);
        }
        pending.take_checks(|step, thread| is_due(thread).then(|| walk.add_check(step)).is_some());
        let mut overwritten = FxHashMap::default();
        for Live { node, replaced, .. } in live {
            if node.step().is_some_and(|step| walk.shares_work_with(&step)) {
                walk.add_output(&node);
                if scope != Scope::Read && replaced.strong_count() > 0 {
                    overwritten.insert(Arc::as_ptr(&node), replaced);
                }
            }
        }
        pending.take_checks(|step, _| {
            walk.shares_work_with(step).then(|| walk.add_check(step)).is_some()
        });
        drop(pending);
        let mut plan = walk.finish();
        if scope == Scope::Gradients {
            // A frozen weight shows only in the second step. Laying it out then costs a second
            // compile, which it does not repay where kernels take any layout.
            let repays = self.target() != Target::CpuWithKernels;
            plan.inputs
                .iter_mut()
                .for_each(|input| input.is_weight = repays && input.held.has_run());
        }
        plan.donate(&overwritten);
        plan
    }

    /// The outputs' buffers, and for each step the failed check that it depends on, if any failed.
    fn run(
        &self,
        plan: &Plan,
        compiled: &Compiled,
        mut inputs: Vec<Arc<Held>>,
    ) -> Result<(Vec<Buffer>, Vec<Option<Error>>)> {
        let Some(executable) = &compiled.executable else { return Ok(Default::default()) };
        inputs.iter().for_each(|held| held.note_run());
        for (dtype, numbers) in &plan.packs {
            let pack = HostTensor::from_scalars(*dtype, &[numbers.len() as i64], numbers)?;
            inputs.push(Held::new(self.backend.upload(pack)?, Role::Plain));
        }
        inputs.push(self.zero()?);
        let arguments = self.arguments(&compiled.parameters, &inputs)?;
        self.options.notify(Event::Running);
        // Recording may be one run ahead. More would only hold more memory.
        let previous = self.latest.lock().take();
        // Its failure belongs to those who read its outputs.
        _ = previous.map(|buffer| self.backend.wait(&buffer));
        let mut buffers = self.backend.execute(executable, &arguments)?;
        let Some(verdicts) = buffers.pop_if(|_| !compiled.checks.is_empty()) else {
            *self.latest.lock() = buffers.first().cloned();
            return Ok((buffers, Vec::new()));
        };
        let verdicts = self.backend.download(&verdicts)?;
        Ok((buffers, failures(plan, &compiled.checks, verdicts.as_slice()?)))
    }

    fn zero(&self) -> Result<Arc<Held>> {
        if let Some(held) = self.zero.get() {
            return Ok(Arc::clone(held));
        }
        let buffer = self.backend.upload(HostTensor::from_slice(&[], &[0.0_f32])?)?;
        Ok(Arc::clone(self.zero.get_or_init(|| Held::new(buffer, Role::Plain))))
    }

    pub(super) fn target(&self) -> Target {
        self.options.target.unwrap_or_else(|| self.backend.target())
    }
}

/// For each step, the first failed check among its own and those that it depends on.
fn failures(plan: &Plan, checks: &[(Checker, Check)], verdicts: &[i64]) -> Vec<Option<Error>> {
    let failed = checks.iter().zip(verdicts.as_chunks().0).filter(|(_, [failed, _])| *failed != 0);
    let mut failures = Vec::new();
    for ((Checker { place, within }, check), [_, witness]) in failed.rev() {
        failures.resize(plan.steps.len(), None);
        let action = match (&plan.steps[*place].step.action, within) {
            (Action::Replay(body), Some(inner)) => body.action(*inner),
            (action, _) => action,
        };
        if let Action::Op(call) = action {
            failures[*place] = Some(call.origin.blame(call.op, &call.args, check.error(*witness)));
        }
    }
    for place in 0..failures.len() {
        let inherited =
            plan.steps[place].inputs.iter().find_map(|&source| poison_of(source, &failures));
        failures[place] = inherited.or(failures[place].take());
    }
    failures
}

fn poison_of(source: Source, failures: &[Option<Error>]) -> Option<Error> {
    match source {
        Source::Input(_) => None,
        Source::Output { step, .. } => failures.get(step)?.clone(),
    }
}
