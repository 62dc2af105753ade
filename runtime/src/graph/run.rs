//! Computes pending nodes: plans them, finds or compiles the executable, runs it, and settles each.

use super::compile::lower_plan;
use super::node::State;
use super::pending::Pending;
use super::walk::{Plan, Source, Walk};
use super::{Action, Held, Node};
use crate::backend::{Backend, Buffer, Executable};
use crate::{Error, Event, Options, Report, Result};
use lru::LruCache;
use opwright_ir::{self as ir, Check, HostTensor, Module, Parameter, Target};
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Instant;

/// How many executables stay in memory. Sizes that depend on the data would add them without end.
const CACHED_EXECUTABLES: NonZeroUsize = NonZeroUsize::new(512).unwrap();

/// What a run computes beside the nodes that were asked for and the pending checks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scope {
    /// The live tensors that it passes on the way, so that none is computed twice.
    OnTheWay,
    /// Every live tensor.
    Everything,
}

pub(crate) struct Engine {
    pub backend: Arc<dyn Backend>,
    pub options: Options,
    pub pending: Mutex<Pending>,
    pub report: Mutex<Report>,
    cache: Mutex<LruCache<Vec<u8>, Arc<Compiled>, FxBuildHasher>>,
}

pub(super) struct Compiled {
    /// `None` if there is nothing to compute or to check.
    executable: Option<Executable>,
    pub parameters: Vec<Parameter>,
    /// Each check, with the place of the step that made it.
    checks: Vec<(usize, Check)>,
}

impl Engine {
    pub fn new(backend: Arc<dyn Backend>, options: Options) -> Self {
        let cache = Mutex::new(LruCache::with_hasher(CACHED_EXECUTABLES, FxBuildHasher));
        Self { backend, options, pending: Mutex::default(), report: Mutex::default(), cache }
    }

    /// Starts to compute `wanted`, and gives the buffers of all that this run computes. It raises
    /// the first check that fails, whether or not `wanted` depends on it.
    pub fn compute(&self, wanted: &[Arc<Node>], scope: Scope) -> Result<Vec<Buffer>> {
        let plan = self.plan(wanted, scope);
        if plan.steps.is_empty() {
            return Ok(Vec::new());
        }
        let (buffers, failures) = self.run(&plan).inspect_err(|error| {
            plan.outputs.iter().for_each(|(node, _)| node.settle(Err(error.clone())));
        })?;
        for ((node, source), buffer) in plan.outputs.iter().zip(&buffers) {
            node.settle(
                poison_of(*source, &failures)
                    .map_or_else(|| Ok(Held::new(buffer.clone(), false)), Err),
            );
        }
        failures.into_iter().flatten().next().map_or(Ok(buffers), Err)
    }

    /// Computes `nodes` in one run, and brings them to the host.
    pub fn download(&self, nodes: &[Arc<Node>]) -> Result<Vec<HostTensor>> {
        self.compute(nodes, Scope::OnTheWay)?;
        let download = |node: &Arc<Node>| match node.state() {
            State::Computed(held) => Ok(self.backend.download(&held.buffer)?),
            State::Failed(poison) => Err(poison),
            State::Pending { .. } => {
                Err(ir::Error::Invalid("A tensor was not computed.".into()).into())
            }
        };
        nodes.iter().map(download).collect()
    }

    fn plan(&self, wanted: &[Arc<Node>], scope: Scope) -> Plan {
        let (live, checks) = self.pending.lock().take();
        let mut walk = Walk::new(self.options.scalars);
        wanted.iter().for_each(|node| walk.add_output(node));
        for step in &checks {
            // A poisoned step cannot run, and its poison was raised when it was found.
            _ = walk.add_step(step);
        }
        for node in &live {
            if scope == Scope::Everything || walk.reaches(node) {
                walk.add_output(node);
            }
        }
        walk.finish()
    }

    /// The outputs' buffers, and for each step the failed check that it depends on, if any failed.
    fn run(&self, plan: &Plan) -> Result<(Vec<Buffer>, Vec<Option<Error>>)> {
        let compiled = self.cached(plan.key(), || {
            let (module, checking_steps) = lower_plan(plan, self.target())?;
            if plan.outputs.is_empty() && module.checks.is_empty() {
                return Ok(Compiled {
                    executable: None,
                    parameters: Vec::new(),
                    checks: Vec::new(),
                });
            }
            self.options.notify(Event::Compiling { module: &module.text });
            self.compile(module, checking_steps)
        })?;
        let mut inputs: Vec<Arc<Held>> =
            plan.inputs.iter().map(|(_, held)| Arc::clone(held)).collect();
        for (dtype, numbers) in &plan.packs {
            let pack = HostTensor::from_scalars(*dtype, &[numbers.len() as i64], numbers)?;
            inputs.push(Held::new(self.backend.upload(pack)?, false));
        }
        let arguments = self.arguments(&compiled.parameters, &inputs)?;
        self.options.notify(Event::Running);
        let mut buffers = self.execute(&compiled, &arguments)?;
        let Some(verdicts) = buffers.pop_if(|_| !compiled.checks.is_empty()) else {
            return Ok((buffers, Vec::new()));
        };
        let verdicts = self.backend.download(&verdicts)?;
        Ok((buffers, failures(plan, &compiled.checks, verdicts.as_slice()?)))
    }

    pub(super) fn target(&self) -> Target {
        let own = if self.backend.platform() == "cpu" { Target::Cpu } else { Target::Accelerator };
        self.options.target.unwrap_or(own)
    }

    /// The lock is not held while XLA compiles, so other threads go on.
    pub(super) fn cached(
        &self,
        key: Vec<u8>,
        compile: impl FnOnce() -> Result<Compiled>,
    ) -> Result<Arc<Compiled>> {
        if let Some(compiled) = self.cache.lock().get(&key) {
            return Ok(Arc::clone(compiled));
        }
        let compiled = Arc::new(compile()?);
        self.cache.lock().put(key, Arc::clone(&compiled));
        Ok(compiled)
    }

    pub(super) fn compile(&self, module: Module, checking_steps: Vec<usize>) -> Result<Compiled> {
        let Module { text, parameters, checks } = module;
        let types: Vec<_> =
            parameters.iter().map(|parameter| (parameter.dtype, parameter.sizes.clone())).collect();
        let start = Instant::now();
        let executable = self.backend.compile(&text, &types)?;
        self.report.lock().add_compile(start.elapsed(), executable.is_from_disk());
        Ok(Compiled {
            executable: Some(executable),
            parameters,
            checks: checking_steps.into_iter().zip(checks).collect(),
        })
    }

    pub(super) fn execute(&self, compiled: &Compiled, arguments: &[Buffer]) -> Result<Vec<Buffer>> {
        let Some(executable) = &compiled.executable else { return Ok(Vec::new()) };
        Ok(self.backend.execute(executable, arguments)?)
    }
}

/// For each step, the first failed check among its own and those that it depends on.
fn failures(plan: &Plan, checks: &[(usize, Check)], verdicts: &[i64]) -> Vec<Option<Error>> {
    let failed = checks.iter().zip(verdicts.as_chunks().0).filter(|(_, [failed, _])| *failed != 0);
    let mut failures = Vec::new();
    for ((place, check), [_, witness]) in failed.rev() {
        failures.resize(plan.steps.len(), None);
        if let Action::Op(call) = &plan.steps[*place].step.action {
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
