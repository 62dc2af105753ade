//! Computes pending nodes: schedules them, runs the graph on one side, and stores each result.

use super::cause::CompileHistory;
use super::compiled::{Compiler, ExecutableCache};
use super::effects::EffectCache;
use super::interpreted::PlanCache;
use super::lower::{CheckOwner, Interface};
use super::pending::PendingWork;
use super::schedule::{Schedule, Scheduler};
use super::series::SeriesCache;
use super::split::{Piece, Split};
use super::tiers::Side;
use super::{BufferRole, DeviceBuffer, LazyNode, LazyOpKind, RunScope};
use crate::backend::{Backend, Buffer};
use crate::footprint::Footprint;
use crate::{CompilePolicy, Error, Event, Options, Report, Result};
use opwright_ir::{Category, Check, DType, HostTensor, Target};
use parking_lot::{Condvar, Mutex, MutexGuard};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

pub(crate) struct Engine {
    pub backend: Arc<dyn Backend>,
    pub options: Options,
    policy: Mutex<CompilePolicy>,
    pub pending: Mutex<PendingWork>,
    pub footprint: Arc<Footprint>,
    pub report: Arc<Mutex<Report>>,
    /// Whether it only records, for a capture.
    pub is_capturing: bool,
    /// Waits with `pending`.
    pub(super) run_ended: Condvar,
    series: Mutex<SeriesCache>,
    /// How many graphs have been fit for segments.
    pub(super) segmented: AtomicUsize,
    pub(super) plans: Mutex<PlanCache>,
    pub(super) executables: Mutex<ExecutableCache>,
    pub(super) compiler: Arc<Compiler>,
    pub(super) effect_cache: Mutex<EffectCache>,
    pub(super) history: Mutex<CompileHistory>,
    /// The warnings that a run has for the user. They are shown once it has ended.
    pub(super) warnings: Mutex<Vec<String>>,
    /// An output of an accelerator's latest run.
    pub(super) latest: Mutex<Option<Buffer>>,
    /// The place that needed that run, to which the waits for XLA are counted.
    latest_site: Mutex<Option<Arc<str>>>,
    /// The run-time zero that the guards against XLA's rewrites use. It is every run's last input.
    zero: OnceLock<Arc<DeviceBuffer>>,
}

/// A run's outputs, and each check that failed, with the place of its op.
pub(super) type Outcome = (Vec<Arc<DeviceBuffer>>, Vec<(usize, Error)>);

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
            footprint: Arc::default(),
            run_ended: Condvar::new(),
            series: Mutex::default(),
            segmented: 0.into(),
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
        self.segmented.store(0, Relaxed);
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
        // A read leaves other work pending, which may still need the values that it replaces.
        let replaced = if scope == RunScope::Read { claim.replaced_values() } else { Vec::new() };
        let outcome = outcome.and(self.end_writes(&claim.written));
        self.pending.lock().note_run(scope, outcome.is_err(), &self.footprint);
        drop(claim);
        replaced.into_iter().for_each(|node| self.footprint.strand(node));
        let warnings = std::mem::take(&mut *self.warnings.lock());
        warnings.iter().for_each(|warning| self.options.show_warning(warning));
        outcome
    }

    /// Like `compute`, for a read or a sync by the program rather than a full graph.
    pub fn end_graph(&self, wanted: &[Arc<LazyNode>], scope: RunScope) -> Result<()> {
        self.pending.lock().restart();
        self.compute(wanted, scope)
    }

    /// Runs the graph if it is large enough to end before the call with this fingerprint.
    pub fn cut_before(&self, fingerprint: impl Fn() -> u64) -> Result<()> {
        let is_heavy = || {
            let is_compiled = || self.policy() == CompilePolicy::Always;
            self.footprint.strands_too_much()
                || (self.footprint.has_too_many_temporaries() && is_compiled())
        };
        let cut = self.pending.lock().cut(fingerprint);
        let cut = cut.or_else(|| {
            (!self.options.keeps_graphs_whole && is_heavy()).then_some(RunScope::Thread)
        });
        cut.filter(|_| !self.is_capturing).map_or(Ok(()), |scope| self.compute(&[], scope))
    }

    /// Waits for an accelerator's latest run.
    pub fn wait(&self) -> Result<()> {
        let Some(latest) = self.latest.lock().take() else { return Ok(()) };
        Ok(self.waiting_for_xla(|| self.backend.wait(&latest))?)
    }

    /// Puts a tensor where the side that first runs a graph can read it. Integers stay on the host,
    /// where a call can check them.
    pub fn upload(&self, tensor: HostTensor, role: BufferRole) -> Result<Arc<DeviceBuffer>> {
        Ok(match self.policy() {
            CompilePolicy::Always if tensor.dtype().category() != Category::Int => {
                DeviceBuffer::on_xla(self.backend.upload(tensor)?, role)
            }
            _ => DeviceBuffer::on_host(Arc::new(tensor.into()), role),
        })
    }

    /// Computes `nodes` in one run, and calls `fetch` with the place and the buffer of each.
    pub fn read<T>(
        &self,
        nodes: &[Arc<LazyNode>],
        mut fetch: impl FnMut(usize, &DeviceBuffer) -> Result<T>,
    ) -> Result<Vec<T>> {
        if nodes.iter().any(|node| node.is_pending()) || self.pending.lock().has_own_checks() {
            self.end_graph(nodes, RunScope::Read)?;
        }
        let each = nodes.iter().enumerate().map(|(place, node)| {
            let data = node.data()?;
            let mut fetch = || fetch(place, &data);
            if data.is_on_host() { fetch() } else { self.waiting_for_xla(fetch) }
        });
        each.collect()
    }

    fn waiting_for_xla<T>(&self, wait: impl FnOnce() -> T) -> T {
        let (start, result) = (Instant::now(), wait());
        self.report.lock().add_wait(self.latest_site.lock().as_ref(), start.elapsed());
        result
    }

    fn run_whole_or_split(&self, schedule: &mut Schedule) -> Result<()> {
        let Some(key) = self.key_of(schedule) else { return Ok(()) };
        let is_known = self.executables.lock().contains(&key) || self.plans.lock().contains(&key);
        let varies = if is_known { Vec::new() } else { self.series.lock().varying_ops(schedule) };
        let Some(split) = Split::find(schedule, &varies) else {
            let segments = self.segments(schedule, &varies);
            // Whatever goes wrong in a segment is found again in the whole, which can recover.
            return match segments.map(|segments| self.run_segments(schedule, &segments)) {
                Some(Ok(outcome)) => self.commit(schedule, outcome),
                _ => self.run_or_recover(schedule, key),
            };
        };
        // A failure takes only what depends on it, so the later pieces still run.
        let outcomes = [Piece::Before, Piece::Core, Piece::After].map(|piece| {
            let mut schedule = split.schedule(piece, self.options.scalars);
            self.key_of(&mut schedule).map_or(Ok(()), |key| self.run_or_recover(&schedule, key))
        });
        outcomes.into_iter().collect()
    }

    /// Settles which of its offsets are parameters, and gives its key, unless it has no op.
    pub(super) fn key_of(&self, schedule: &mut Schedule) -> Option<Vec<u8>> {
        (!schedule.ops.is_empty()).then(|| {
            self.series.lock().parameterise_offsets(schedule);
            schedule.key()
        })
    }

    /// Runs `schedule`, and gives each of its outputs its value or its error.
    fn run_or_recover(&self, schedule: &Schedule, key: Vec<u8>) -> Result<()> {
        match self.run(schedule, key) {
            Ok(outcome) => self.commit(schedule, outcome),
            Err(error) => self.recover(schedule, error),
        }
    }

    /// Stores the outputs of a run, but for those that depend on a check which failed.
    pub(super) fn commit(&self, schedule: &Schedule, (buffers, failures): Outcome) -> Result<()> {
        let mut first = None;
        for (place, error) in failures {
            first.get_or_insert_with(|| error.clone());
            let op = &schedule.ops[place].op;
            // A check that reads the result of a failed op has seen garbage.
            if Scheduler::new(self.options.scalars, 0).add_op(op).is_ok() {
                op.fail(error);
            }
        }
        if first.is_some() {
            self.settle_poisoned(schedule);
        }
        schedule.outputs.iter().zip(buffers).for_each(|((node, _), data)| node.settle(Ok(data)));
        first.map_or(Ok(()), Err)
    }

    /// If this fails, the schedule's inputs are as they were.
    pub(super) fn run(&self, schedule: &Schedule, key: Vec<u8>) -> Result<Outcome> {
        let start = Instant::now();
        let side = self.choose_side(schedule, key)?;
        let preparing = start.elapsed();
        if schedule.outputs.is_empty() && side.interface().checks.is_empty() {
            return Ok(Outcome::default());
        }
        self.options.notify(Event::Running);
        let outcome = self.run_on(&side, schedule)?;
        match side {
            Side::Interpreter(_) => self.count_interpreted(schedule, start.elapsed()),
            Side::Xla(_) => self.count_compiled(schedule, preparing, start.elapsed()),
        }
        Ok(outcome)
    }

    pub(super) fn run_on(&self, side: &Side, schedule: &Schedule) -> Result<Outcome> {
        let Interface { parameters, checks } = side.interface();
        let arguments = self.arguments(parameters, &self.inputs(schedule)?)?;
        if self.backend.target() != Target::Accelerator {
            side.require_memory(&arguments)?;
        }
        let mut results = match (side, self.options.active_profiler()) {
            (Side::Interpreter(graph), None) => self.interpret(graph, &arguments, None)?,
            (Side::Xla(graph), None) => self.execute(graph, &arguments)?,
            (Side::Interpreter(graph), Some(profiler)) => {
                self.interpret_profiled(graph, &arguments, (schedule, profiler))?
            }
            (Side::Xla(graph), Some(profiler)) => {
                self.execute_profiled(graph, &arguments, (schedule, profiler))?
            }
        };
        let failures = self.failed_checks(schedule, checks, &mut results)?;
        Ok((results, failures))
    }

    /// Takes the verdicts off the end of a run's `results`, and gives the error of each check that
    /// failed, with the place of its op.
    pub(super) fn failed_checks(
        &self,
        schedule: &Schedule,
        checks: &[(CheckOwner, Check)],
        results: &mut Vec<Arc<DeviceBuffer>>,
    ) -> Result<Vec<(usize, Error)>> {
        let Some(verdicts) = results.pop_if(|_| !checks.is_empty()) else { return Ok(Vec::new()) };
        let verdicts = verdicts.download(&*self.backend, DType::I64, &[2 * checks.len() as i64])?;
        let each = checks.iter().zip(verdicts.as_slice::<i64>()?.as_chunks().0);
        let failed = each.filter(|(_, [failed, _])| *failed != 0);
        let failures =
            failed.filter_map(|((CheckOwner { place, within }, check), [_, witness])| {
                let kind = match (&schedule.ops[*place].op.kind, within) {
                    (LazyOpKind::Replay(subgraph), Some(inner)) => subgraph.kind(*inner),
                    (kind, _) => kind,
                };
                let LazyOpKind::Call(call) = kind else { return None };
                Some((*place, call.origin.blame(call.op, &call.args, check.error(*witness))))
            });
        Ok(failures.collect())
    }

    /// The schedule's inputs, its packs, and the zero.
    fn inputs(&self, schedule: &Schedule) -> Result<Vec<Arc<DeviceBuffer>>> {
        let mut inputs = schedule.buffers(|pack| self.upload(pack, BufferRole::Plain))?;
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

    /// The time includes planning.
    pub(super) fn count_interpreted(&self, schedule: &Schedule, time: Duration) {
        self.count_run(schedule, time).interpreted.add(time);
    }

    /// XLA's time leaves out compiling, which is reported apart.
    fn count_compiled(&self, schedule: &Schedule, preparing: Duration, time: Duration) {
        self.count_run(schedule, time).compiled.add(time - preparing);
        self.latest_site.lock().clone_from(&schedule.site);
    }

    /// Notes that its inputs have run, and charges the user's line with all the time.
    fn count_run(
        &self,
        Schedule { inputs, site, .. }: &Schedule,
        time: Duration,
    ) -> MutexGuard<'_, Report> {
        inputs.iter().for_each(|input| input.data.note_run());
        let mut report = self.report.lock();
        site.iter().for_each(|site| report.sites.entry(Arc::clone(site)).or_default().add(time));
        report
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
