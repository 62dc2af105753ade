//! XLA's side: its executables in memory, the compiling of those that are not, and their runs.

use super::cache::BoundedCache;
use super::lower::{Interface, lower_schedule};
use super::schedule::Schedule;
use super::{BufferRole, DeviceBuffer, Engine, LazyOpKind};
use crate::backend::{Backend, Executable};
use crate::report::Compile;
use crate::{CompilePolicy, Event, Report, Result, headroom};
use opwright_ir::{DType, Parameter, Program, Target};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

/// How many bytes of StableHLO the executables in memory may come from.
const CACHED_BYTES: usize = 128 << 20;

/// What even the smallest executable costs, in such bytes.
const LEAST_BYTES: usize = 32 << 10;

/// By the schedule's key.
pub(super) type ExecutableCache = BoundedCache<Arc<CompiledGraph>, CACHED_BYTES>;

pub(super) struct CompiledGraph {
    /// `None` if there is nothing to compute or to check.
    executable: Option<Executable>,
    pub interface: Interface,
    pub cost: usize,
    /// The part of a run that a profiler gives to each location. Its first run finds them.
    pub shares: OnceLock<Vec<f64>>,
}

impl CompiledGraph {
    pub fn run_bytes(&self) -> usize {
        self.executable.as_ref().and_then(Executable::run_bytes).unwrap_or(0)
    }
}

/// What a compile needs, on whichever thread it runs. It holds no lock while XLA compiles.
pub(super) struct Compiler {
    backend: Arc<dyn Backend>,
    report: Arc<Mutex<Report>>,
    /// Schedules that differ can lower to the same module, as when an input has proved to be a weight.
    by_module: Mutex<BoundedCache<Executable, CACHED_BYTES>>,
}

/// A program on its way to an executable.
pub(super) struct Module {
    cost: usize,
    state: ModuleState,
}

enum ModuleState {
    Compiled(Executable),
    New { text: String, digest: Vec<u8>, parameters: Vec<(DType, Vec<i64>)>, line: Compile },
}

impl Compiler {
    pub fn new(backend: Arc<dyn Backend>, report: Arc<Mutex<Report>>) -> Arc<Self> {
        Arc::new(Self { backend, report, by_module: Mutex::default() })
    }

    /// `describe` is given the text if that has to be compiled, and starts its line in the report.
    pub fn module(&self, program: &Program, describe: impl FnOnce(&str) -> Compile) -> Module {
        let text = program.to_string();
        let (digest, cost) = (Sha256::digest(&text).to_vec(), text.len().max(LEAST_BYTES));
        if let Some(executable) = self.by_module.lock().get(&digest) {
            return Module { cost, state: ModuleState::Compiled(executable) };
        }
        let parameters =
            program.parameters.iter().map(|each| (each.dtype, each.sizes.clone())).collect();
        let state = ModuleState::New { line: describe(&text), text, digest, parameters };
        Module { cost, state }
    }

    pub fn compile(&self, module: Module) -> Result<Executable> {
        let (text, digest, parameters, line) = match module.state {
            ModuleState::Compiled(executable) => return Ok(executable),
            ModuleState::New { text, digest, parameters, line } => (text, digest, parameters, line),
        };
        let start = Instant::now();
        let executable = self.backend.compile(&text, &parameters)?;
        let (time, is_from_disk) = (start.elapsed(), executable.is_from_disk());
        self.report.lock().add_compile(Compile { time, is_from_disk, ..line });
        self.by_module.lock().insert(digest, executable.clone(), module.cost);
        Ok(executable)
    }
}

impl Engine {
    /// Lowers `schedule` for XLA, and gives the rest of its compile, which any thread can do.
    pub(super) fn prepare_compile(
        &self,
        schedule: &Schedule,
    ) -> Result<impl FnOnce() -> Result<Arc<CompiledGraph>> + Send + use<>> {
        if headroom::lacks_mappings() {
            self.executables.lock().drop_older_half();
            self.compiler.by_module.lock().drop_older_half();
        }
        let start = Instant::now();
        let (program, interface) =
            lower_schedule(schedule, self.target(), self.options.locates_every_op)?;
        let lowering_time = start.elapsed();
        let describe = |module: &str| {
            self.options.notify(Event::Compiling { module });
            let ops =
                schedule.kinds().filter(|kind| !matches!(kind, LazyOpKind::Argument(_))).count();
            let (cause, warning) = self.history.lock().add(schedule);
            self.warnings.lock().extend(warning.filter(|_| self.policy() == CompilePolicy::Always));
            Compile { ops, cause, lowering_time, site: schedule.site.clone(), ..Compile::default() }
        };
        let has_work = !schedule.outputs.is_empty() || !interface.checks.is_empty();
        let (module, compiler) = (
            has_work.then(|| self.compiler.module(&program, describe)),
            Arc::clone(&self.compiler),
        );
        Ok(move || {
            let cost = module.as_ref().map_or(LEAST_BYTES, |module| module.cost);
            let executable = module.map(|module| compiler.compile(module)).transpose()?;
            Ok(Arc::new(CompiledGraph { executable, interface, cost, shares: OnceLock::new() }))
        })
    }

    /// Starts a run, and gives its results.
    pub(super) fn execute(
        &self,
        graph: &CompiledGraph,
        arguments: &[Arc<DeviceBuffer>],
    ) -> Result<Vec<Arc<DeviceBuffer>>> {
        match &graph.executable {
            Some(executable) => self.launch(executable, &graph.interface.parameters, arguments),
            None => Ok(Vec::new()),
        }
    }

    pub(super) fn launch(
        &self,
        executable: &Executable,
        parameters: &[Parameter],
        arguments: &[Arc<DeviceBuffer>],
    ) -> Result<Vec<Arc<DeviceBuffer>>> {
        let each = arguments
            .iter()
            .zip(parameters)
            .map(|(data, parameter)| data.for_xla(&*self.backend, parameter));
        let arguments: Vec<_> = each.collect::<Result<_>>()?;
        // Let recording get at most one run ahead of execution. More would only hold more memory.
        let previous = self.latest.lock().take();
        // If that run failed, reading its outputs reports it.
        _ = previous.map(|buffer| self.backend.wait(&buffer));
        let buffers = self.backend.execute(executable, &arguments)?;
        let is_running = self.backend.target() == Target::Accelerator;
        *self.latest.lock() = buffers.first().filter(|_| is_running).cloned();
        Ok(buffers
            .into_iter()
            .map(|buffer| DeviceBuffer::on_xla(buffer, BufferRole::Plain))
            .collect())
    }
}
