//! Computes pending nodes: schedules them, runs the graph on one side, and stores each result.

use super::cause::CompileHistory;
use super::compiled::{Compiler, ExecutableCache};
use super::effects::EffectCache;
use super::interpreted::PlanCache;
use super::lower::{CheckOwner, Interface};
use super::pending::PendingWork;
use super::schedule::{Schedule, ValueRef};
use super::series::SeriesCache;
use super::split::{Piece, Split};
use super::tiers::Side;
use super::{BufferRole, DeviceBuffer, LazyNode, LazyOpKind, RunScope};
use crate::backend::{Backend, Buffer};
use crate::{CompilePolicy, Error, Event, Options, Report, Result};
use opwright_ir::{Check, DType, HostTensor, Target};
use parking_lot::{Condvar, Mutex};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

pub(crate) struct Engine {
    pub backend: Arc<dyn Backend>,
    pub options: Options,
    policy: Mutex<CompilePolicy>,
    pub pending: Mutex<PendingWork>,
    pub report: Arc<Mutex<Report>>,
    /// Whether it only records, for a capture.
    pub is_capturing: bool,
    /// Waits with `pending`.
    pub(super) run_ended: Condvar,
    series: Mutex<SeriesCache>,
    pub(super) plans: Mutex<PlanCache>,
    pub(super) executables: Mutex<ExecutableCache>,
    pub(super) compiler: Arc<Compiler>,
    pub(super) effect_cache: Mutex<EffectCache>,
    pub(super) history: Mutex<CompileHistory>,
    /// The warnings that a run has for the user. They are shown once it has ended.
    pub(super) warnings: Mutex<Vec<String>>,
    /// An output of XLA's latest run.
    pub(super) latest: Mutex<Option<Buffer>>,
    /// The place that needed that run, to which the waits for XLA are counted.
    latest_site: Mutex<Option<Arc<str>>>,
    /// The run-time zero that the guards against XLA's rewrites use. It is every run's last input.
    zero: OnceLock<Arc<DeviceBuffer>>,
}

/// A run's outputs, and for each op the failed check that it depends on, if any failed.
type Outcome = (Vec<Arc<DeviceBuffer>>, Vec<Option<Error>>);

impl Engine {
    pub fn new(backend: Arc<dyn Backend>, options: Options) -> Self {
        let policy = Mutex::new(policy_for(backend.target(), &options));
        let report = Arc::default();
        Self {
            compiler: Compiler::new(Arc::clone(&backend), Arc::clone(&report)),
            backend,
            options,
            policy,
            report,
            is_capturing: false,
            pending: Mutex::default(),
            run_ended: Condvar::new(),
            series: Mutex::default(),
            plans: Mutex::default(),
            executables: Mutex::default(),
            effect_cache: Mutex::default(),
            history: Mutex::default(),
            warnings: Mutex::default(),
            latest: Mutex::default(),
            latest_site: Mutex::default(),
            zero: OnceLock::new(),
        }
    }

    pub fn policy(&self) -> CompilePolicy {
        *self.policy.lock()
    }

    /// Reads the policy again, and forgets which side each graph had reached.
    pub fn restart_policy(&self) {
        *self.policy.lock() = policy_for(self.backend.target(), &self.options);
        *self.plans.lock() = PlanCache::default();
        *self.executables.lock() = ExecutableCache::default();
        *self.series.lock() = SeriesCache::default();
        *self.history.lock() = CompileHistory::default();
    }

    /// Starts to compute `wanted`. It raises the first check that fails, whether or not `wanted`
    /// depends on it.
    pub fn compute(&self, wanted: &[Arc<LazyNode>], scope: RunScope) -> Result<()> {
        if self.is_capturing {
            return Err(Error::Uncapturable);
        }
        // Finding the site and warning may block on a thread that is waiting for this run, so they
        // come before and after it.
        let site = self.options.site();
        let mut claim = self.claim(wanted, scope);
        claim.schedule.site = site;
        let outcome = self.run_whole_or_split(&mut claim.schedule);
        drop(claim);
        let warnings = std::mem::take(&mut *self.warnings.lock());
        warnings.iter().for_each(|warning| self.options.show_warning(warning));
        outcome
    }

    /// Like `compute`, for a read or a sync by the program rather than a full graph.
    pub fn end_graph(&self, wanted: &[Arc<LazyNode>], scope: RunScope) -> Result<()> {
        self.pending.lock().restart();
        self.compute(wanted, scope)
    }

    /// Waits for XLA's latest run.
    pub fn wait(&self) -> Result<()> {
        let Some(latest) = self.latest.lock().take() else { return Ok(()) };
        Ok(self.waiting_for_xla(|| self.backend.wait(&latest))?)
    }

    /// Puts a tensor where the side that first runs a graph can read it.
    pub fn upload(&self, tensor: HostTensor, role: BufferRole) -> Result<Arc<DeviceBuffer>> {
        Ok(match self.policy() {
            CompilePolicy::Always => DeviceBuffer::on_xla(self.backend.upload(tensor)?, role),
            _ => DeviceBuffer::on_host(Arc::new(tensor.into()), role),
        })
    }

    /// Computes `nodes` in one run, and brings them to the host.
    pub fn download(&self, nodes: &[Arc<LazyNode>]) -> Result<Vec<HostTensor>> {
        if nodes.iter().any(|node| node.is_pending()) || self.pending.lock().has_own_checks() {
            self.end_graph(nodes, RunScope::Read)?;
        }
        let download = |node: &Arc<LazyNode>| {
            let data = node.data()?;
            let copy = || data.download(&*self.backend, node.dtype(), node.sizes());
            if data.is_on_host() { copy() } else { self.waiting_for_xla(copy) }
        };
        nodes.iter().map(download).collect()
    }

    fn waiting_for_xla<T>(&self, wait: impl FnOnce() -> T) -> T {
        let (start, result) = (Instant::now(), wait());
        self.report.lock().add_wait(self.latest_site.lock().as_ref(), start.elapsed());
        result
    }

    fn run_whole_or_split(&self, schedule: &mut Schedule) -> Result<()> {
        let Some(key) = self.key_of(schedule) else { return Ok(()) };
        let is_known = self.executables.lock().0.contains(&key) || self.plans.lock().contains(&key);
        let varies = if is_known { Vec::new() } else { self.series.lock().varying_ops(schedule) };
        let Some(split) = Split::find(schedule, &varies) else { return self.settle(schedule, key) };
        // A failure takes only what depends on it, so the later pieces still run.
        let outcomes = [Piece::Before, Piece::Core, Piece::After].map(|piece| {
            let mut schedule = split.schedule(piece, self.options.scalars);
            self.key_of(&mut schedule).map_or(Ok(()), |key| self.settle(&schedule, key))
        });
        outcomes.into_iter().collect()
    }

    /// Settles which of its offsets are parameters, and gives its key, unless it has no op.
    fn key_of(&self, schedule: &mut Schedule) -> Option<Vec<u8>> {
        (!schedule.ops.is_empty()).then(|| {
            self.series.lock().parameterise_offsets(schedule);
            schedule.key()
        })
    }

    /// Runs `schedule`, and gives each of its outputs its value or its error.
    fn settle(&self, schedule: &Schedule, key: Vec<u8>) -> Result<()> {
        let (buffers, failures) = self.run(schedule, key).inspect_err(|error| {
            schedule.outputs.iter().for_each(|(node, _)| node.settle(Err(error.clone())));
        })?;
        for ((node, source), buffer) in schedule.outputs.iter().zip(buffers) {
            node.settle(poison_of(*source, &failures).map_or(Ok(buffer), Err));
        }
        failures.into_iter().flatten().next().map_or(Ok(()), Err)
    }

    fn run(&self, schedule: &Schedule, key: Vec<u8>) -> Result<Outcome> {
        let start = Instant::now();
        let side = self.choose_side(schedule, key)?;
        let preparing = start.elapsed();
        let Interface { parameters, checks } = side.interface();
        if schedule.outputs.is_empty() && checks.is_empty() {
            return Ok(Outcome::default());
        }
        let arguments = self.arguments(parameters, &self.inputs(schedule)?)?;
        self.options.notify(Event::Running);
        let mut results = match &side {
            Side::Interpreter(graph) => self.interpret(graph, &arguments)?,
            Side::Xla(graph) => self.execute(graph, &arguments)?,
        };
        let verdicts = results.pop_if(|_| !checks.is_empty());
        let download = |data: Arc<DeviceBuffer>| {
            data.download(&*self.backend, DType::I64, &[2 * checks.len() as i64])
        };
        let failures = match verdicts.map(download).transpose()? {
            Some(verdicts) => failures(schedule, checks, verdicts.as_slice()?),
            None => Vec::new(),
        };
        self.count_run(&side, schedule, preparing, start.elapsed());
        Ok((results, failures))
    }

    /// The schedule's inputs, its packs, and the zero.
    fn inputs(&self, schedule: &Schedule) -> Result<Vec<Arc<DeviceBuffer>>> {
        let mut inputs: Vec<_> =
            schedule.inputs.iter().map(|input| Arc::clone(&input.data)).collect();
        inputs.iter().for_each(|data| data.note_run());
        for (dtype, numbers) in &schedule.packs {
            let pack = HostTensor::from_scalars(*dtype, &[numbers.len() as i64], numbers)?;
            inputs.push(self.upload(pack, BufferRole::Plain)?);
        }
        inputs.push(self.zero()?);
        Ok(inputs)
    }

    fn zero(&self) -> Result<Arc<DeviceBuffer>> {
        if let Some(data) = self.zero.get() {
            return Ok(Arc::clone(data));
        }
        let data = self.upload(HostTensor::from_slice(&[], &[0.0_f32])?, BufferRole::Plain)?;
        Ok(Arc::clone(self.zero.get_or_init(|| data)))
    }

    /// The interpreter's time includes planning. XLA's leaves out compiling, which is reported apart.
    /// The user's line is charged with all of it.
    fn count_run(
        &self,
        side: &Side,
        Schedule { site, .. }: &Schedule,
        preparing: Duration,
        time: Duration,
    ) {
        let mut report = self.report.lock();
        site.iter().for_each(|site| report.sites.entry(Arc::clone(site)).or_default().add(time));
        match side {
            Side::Interpreter(_) => report.interpreted.add(time),
            Side::Xla(_) => {
                report.compiled.add(time - preparing);
                self.latest_site.lock().clone_from(site);
            }
        }
    }

    /// What XLA's graphs are built for.
    pub(super) fn target(&self) -> Target {
        self.options.target.unwrap_or_else(|| self.backend.target())
    }
}

fn policy_for(target: Target, options: &Options) -> CompilePolicy {
    match target {
        Target::Accelerator => CompilePolicy::Always,
        _ => options.compile.or_else(|| CompilePolicy::from_env().ok()).unwrap_or_default(),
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
