//! XLA's side: its executables in memory, the compiling of those that are not, and their runs.

use super::lower::{Interface, lower_schedule};
use super::schedule::Schedule;
use super::{BufferRole, DeviceBuffer, Engine};
use crate::backend::{Backend, Executable};
use crate::report::Compile;
use crate::{CompilePolicy, Event, Report, Result};
use lru::LruCache;
use opwright_ir::{DType, Parameter, Program};
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;
use sha2::{Digest, Sha256};
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Instant;

/// How many executables stay in memory. Sizes that depend on the data would add them without end.
const CACHED_EXECUTABLES: NonZeroUsize = NonZeroUsize::new(512).unwrap();

/// By the schedule's key.
pub(super) struct ExecutableCache(pub LruCache<Vec<u8>, Arc<CompiledGraph>, FxBuildHasher>);

impl Default for ExecutableCache {
    fn default() -> Self {
        Self(LruCache::with_hasher(CACHED_EXECUTABLES, FxBuildHasher))
    }
}

pub(super) struct CompiledGraph {
    /// `None` if there is nothing to compute or to check.
    pub executable: Option<Executable>,
    pub interface: Interface,
}

/// What a compile needs, on whichever thread it runs. It holds no lock while XLA compiles.
pub(super) struct Compiler {
    backend: Arc<dyn Backend>,
    report: Arc<Mutex<Report>>,
    /// Schedules that differ can lower to the same module, as when an input has proved to be a weight.
    by_module: Mutex<LruCache<[u8; 32], Executable, FxBuildHasher>>,
}

/// A program on its way to an executable.
pub(super) enum Module {
    Compiled(Executable),
    New { text: String, digest: [u8; 32], parameters: Vec<(DType, Vec<i64>)>, line: Compile },
}

impl Compiler {
    pub fn new(backend: Arc<dyn Backend>, report: Arc<Mutex<Report>>) -> Arc<Self> {
        let by_module = Mutex::new(LruCache::with_hasher(CACHED_EXECUTABLES, FxBuildHasher));
        Arc::new(Self { backend, report, by_module })
    }

    /// `describe` is given the text if that has to be compiled, and starts its line in the report.
    pub fn module(&self, program: &Program, describe: impl FnOnce(&str) -> Compile) -> Module {
        let text = program.to_string();
        let digest = Sha256::digest(&text).into();
        if let Some(executable) = self.by_module.lock().get(&digest) {
            return Module::Compiled(executable.clone());
        }
        let parameters =
            program.parameters.iter().map(|each| (each.dtype, each.sizes.clone())).collect();
        Module::New { line: describe(&text), text, digest, parameters }
    }

    pub fn compile(&self, module: Module) -> Result<Executable> {
        let (text, digest, parameters, line) = match module {
            Module::Compiled(executable) => return Ok(executable),
            Module::New { text, digest, parameters, line } => (text, digest, parameters, line),
        };
        let start = Instant::now();
        let executable = self.backend.compile(&text, &parameters)?;
        let (time, is_from_disk) = (start.elapsed(), executable.is_from_disk());
        self.report.lock().add_compile(Compile { time, is_from_disk, ..line });
        self.by_module.lock().put(digest, executable.clone());
        Ok(executable)
    }
}

impl Engine {
    /// Lowers `schedule` for XLA, and gives the rest of its compile, which any thread can do.
    pub(super) fn prepare_compile(
        &self,
        schedule: &Schedule,
    ) -> Result<impl FnOnce() -> Result<Arc<CompiledGraph>> + Send + use<>> {
        let start = Instant::now();
        let (program, interface) =
            lower_schedule(schedule, self.target(), self.options.locates_every_op)?;
        let lowering_time = start.elapsed();
        let describe = |module: &str| {
            self.options.notify(Event::Compiling { module });
            let (ops, (cause, warning)) =
                (schedule.kinds().count(), self.history.lock().add(schedule));
            self.warnings.lock().extend(warning.filter(|_| self.policy() == CompilePolicy::Always));
            Compile { ops, cause, lowering_time, site: schedule.site.clone(), ..Compile::default() }
        };
        let has_work = !schedule.outputs.is_empty() || !interface.checks.is_empty();
        let (module, compiler) = (
            has_work.then(|| self.compiler.module(&program, describe)),
            Arc::clone(&self.compiler),
        );
        Ok(move || {
            let executable = module.map(|module| compiler.compile(module)).transpose()?;
            Ok(Arc::new(CompiledGraph { executable, interface }))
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
        *self.latest.lock() = buffers.first().cloned();
        Ok(buffers
            .into_iter()
            .map(|buffer| DeviceBuffer::on_xla(buffer, BufferRole::Plain))
            .collect())
    }
}
