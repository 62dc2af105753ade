//! The executables in memory, and the compiling of those that are not.

use super::Engine;
use super::compile::{CheckOwner, lower_schedule};
use super::schedule::Schedule;
use crate::backend::Executable;
use crate::report::Compile;
use crate::{Event, Result};
use lru::LruCache;
use opwright_ir::{Check, Parameter, Program};
use rustc_hash::FxBuildHasher;
use sha2::{Digest, Sha256};
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Instant;

/// How many executables stay in memory. Sizes that depend on the data would add them without end.
const CACHED_EXECUTABLES: NonZeroUsize = NonZeroUsize::new(512).unwrap();

pub(super) struct ExecutableCache {
    by_schedule: LruCache<Vec<u8>, Arc<CompiledGraph>, FxBuildHasher>,
    /// Plans that differ can lower to the same module, as when an input has proved to be a weight.
    by_module: LruCache<[u8; 32], Executable, FxBuildHasher>,
}

impl Default for ExecutableCache {
    fn default() -> Self {
        Self {
            by_schedule: LruCache::with_hasher(CACHED_EXECUTABLES, FxBuildHasher),
            by_module: LruCache::with_hasher(CACHED_EXECUTABLES, FxBuildHasher),
        }
    }
}

pub(super) struct CompiledGraph {
    /// `None` if there is nothing to compute or to check.
    pub executable: Option<Executable>,
    pub parameters: Vec<Parameter>,
    /// Each check, with the op that made it.
    pub checks: Vec<(CheckOwner, Check)>,
}

impl Engine {
    /// The cache is not locked while XLA compiles, so other threads go on.
    pub(super) fn compiled(&self, schedule: &Schedule) -> Result<Arc<CompiledGraph>> {
        let key = schedule.key();
        if let Some(compiled) = self.cache.lock().by_schedule.get(&key) {
            return Ok(Arc::clone(compiled));
        }
        let start = Instant::now();
        let (program, owners) =
            lower_schedule(schedule, self.target(), self.options.locates_every_op)?;
        let lowering_time = start.elapsed();
        let has_work = !schedule.outputs.is_empty() || !program.checks.is_empty();
        let describe = |module: &str| {
            self.options.notify(Event::Compiling { module });
            let cause = self.history.lock().add(schedule);
            Compile {
                ops: schedule.kinds().count(),
                cause,
                lowering_time,
                site: schedule.site.clone(),
                ..Compile::default()
            }
        };
        let executable = has_work.then(|| self.executable(&program, describe)).transpose()?;
        let checks = owners.into_iter().zip(program.checks).collect();
        let compiled =
            Arc::new(CompiledGraph { executable, parameters: program.parameters, checks });
        self.cache.lock().by_schedule.put(key, Arc::clone(&compiled));
        Ok(compiled)
    }

    /// `describe` is given the module if that has to be compiled, and starts its line in the report.
    pub(super) fn executable(
        &self,
        program: &Program,
        describe: impl FnOnce(&str) -> Compile,
    ) -> Result<Executable> {
        let module = program.to_string();
        let digest = Sha256::digest(&module).into();
        if let Some(executable) = self.cache.lock().by_module.get(&digest) {
            return Ok(executable.clone());
        }
        let parameters = program.parameters.iter();
        let types: Vec<_> = parameters.map(|each| (each.dtype, each.sizes.clone())).collect();
        let (compile, start) = (describe(&module), Instant::now());
        let executable = self.backend.compile(&module, &types)?;
        let (time, is_from_disk) = (start.elapsed(), executable.is_from_disk());
        self.report.lock().add_compile(Compile { time, is_from_disk, ..compile });
        self.cache.lock().by_module.put(digest, executable.clone());
        Ok(executable)
    }
}
