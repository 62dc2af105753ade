//! Decides whether a graph is interpreted or runs on XLA.
//!
//! A graph is interpreted until compiling it would have paid, as in the ski-rental problem. XLA then
//! compiles it on another thread, and takes over at a run that is fixed in advance. All of that rests on
//! estimates from counts and sizes, never on a clock or on the disk cache, so that a script gives the
//! same bits each time. If the compile takes longer than its estimate allows, that run waits for it.

use super::background::BackgroundCompile;
use super::compiled::CompiledGraph;
use super::interpreted::PlannedGraph;
use super::lower::Interface;
use super::schedule::Schedule;
use super::{DeviceBuffer, Engine};
use crate::{CompilePolicy, Result, headroom};
use opwright_interpreter::Work;
use std::sync::Arc;

/// A compile is given this many times its estimate, since it shares the cores with the runs.
const PATIENCE: f64 = 2.0;

/// About how many seconds XLA takes to compile a graph of this many ops.
fn compile_seconds(ops: usize) -> f64 {
    0.03 + 3e-3 * ops as f64
}

/// About how many seconds a run takes on the interpreter, with the recording of its ops.
pub(super) fn run_seconds(work: Work) -> f64 {
    20e-6 + 2e-6 * work.steps + 20e-12 * work.operations + kernel_seconds(work)
}

/// The part of that which goes to memory and to products.
fn kernel_seconds(work: Work) -> f64 {
    15e-12 * work.bytes + 10e-12 * work.products
}

/// About how many seconds XLA would save in a run. It gains on loops and on pointwise work. Both
/// sides call the same kernels, so there it is credited only a little, for running several at once.
fn saved_seconds(work: Work) -> f64 {
    0.2e-6 * work.steps + 10e-12 * work.operations + 0.05 * kernel_seconds(work) - 10e-6
}

pub(super) enum Side {
    Interpreter(Arc<PlannedGraph>),
    Xla(Arc<CompiledGraph>),
}

impl Side {
    pub fn interface(&self) -> &Interface {
        match self {
            Self::Interpreter(graph) => &graph.interface,
            Self::Xla(graph) => &graph.interface,
        }
    }

    /// Fails unless the host has the memory for a run on `arguments`.
    pub fn require_memory(&self, arguments: &[Arc<DeviceBuffer>]) -> Result<()> {
        let each = self.interface().parameters.iter().zip(arguments);
        let mut donated = each.filter(|(parameter, _)| parameter.donated_to.is_some()).peekable();
        let donates = donated.peek().is_some();
        let bytes = match self {
            Self::Xla(graph) => graph.run_bytes(),
            Self::Interpreter(graph) => {
                // It cannot write to XLA's memory.
                let copies = donated.filter(|(_, data)| data.is_on_xla()).map(|(copy, _)| {
                    copy.sizes.iter().product::<i64>() as usize * copy.dtype.bytes()
                });
                copies.fold(graph.plan.peak_bytes(), usize::saturating_add)
            }
        };
        Ok(headroom::require(bytes, donates)?)
    }
}

/// How far an interpreted graph is on its way to XLA.
pub(super) enum Progress {
    /// XLA would have saved this many seconds so far.
    Renting { saved: f64 },
    /// XLA takes over after runs of this many more seconds.
    Compiling { job: BackgroundCompile, left: f64 },
    /// One thread is waiting for its compile, or that has failed or needs too much memory.
    Staying,
}

impl Default for Progress {
    fn default() -> Self {
        Self::Renting { saved: 0.0 }
    }
}

impl Progress {
    pub fn count(&mut self, work: Work) {
        match self {
            Self::Renting { saved } => *saved += saved_seconds(work),
            Self::Compiling { left, .. } => *left -= run_seconds(work),
            Self::Staying => {}
        }
    }
}

impl Engine {
    pub(super) fn choose_side(&self, schedule: &Schedule, key: Vec<u8>) -> Result<Side> {
        if let Some(graph) = self.executables.lock().get(&key) {
            return Ok(Side::Xla(graph));
        }
        let compile_now = || {
            let _span = self.options.span("compile");
            self.prepare_compile(schedule)?()
        };
        let compiled = match self.policy() {
            CompilePolicy::Always => compile_now()?,
            CompilePolicy::Never => return Ok(Side::Interpreter(self.planned(&key, schedule)??)),
            CompilePolicy::Auto => match self.planned(&key, schedule)? {
                Err(_) => compile_now()?,
                Ok(graph) => match self.promote(&graph, schedule) {
                    Ok(Some(compiled)) => compiled,
                    Ok(None) => return Ok(Side::Interpreter(graph)),
                    Err(error) => {
                        self.warnings
                            .lock()
                            .push(format!("{error}\nThe interpreter goes on with this graph."));
                        return Ok(Side::Interpreter(graph));
                    }
                },
            },
        };
        self.plans.lock().remove(&key);
        self.executables.lock().insert(key, Arc::clone(&compiled), compiled.cost);
        Ok(Side::Xla(compiled))
    }

    /// The outcome of the graph's compile, at the one run at which XLA is due.
    fn promote(
        &self,
        graph: &PlannedGraph,
        schedule: &Schedule,
    ) -> Result<Option<Arc<CompiledGraph>>> {
        let cost = compile_seconds(graph.ops);
        let start = || {
            let _span = self.options.span("compile (start)");
            BackgroundCompile::start(self.prepare_compile(schedule)?)
        };
        let wait = |job: &BackgroundCompile| {
            let _span = self.options.span("compile (wait)");
            job.wait()
        };
        // Meanwhile, other threads go on interpreting it.
        let progress = std::mem::replace(&mut *graph.progress.lock(), Progress::Staying);
        let progress = match progress {
            Progress::Staying => return Ok(None),
            Progress::Renting { .. } if schedule.take_requests() => {
                Progress::Compiling { job: start()?, left: 0.0 }
            }
            Progress::Renting { saved } if saved >= cost => {
                Progress::Compiling { job: start()?, left: PATIENCE * cost }
            }
            unchanged => unchanged,
        };
        if let Progress::Compiling { job, left: ..=0.0 } = &progress
            && let Some(outcome) = wait(job)
        {
            // XLA chooses its own order, which may hold far more at once than the program's.
            let most = self.footprint.most_for_a_run(graph.plan.peak_bytes());
            return outcome.map(|compiled| Some(compiled).filter(|own| own.run_bytes() <= most));
        }
        *graph.progress.lock() = progress;
        Ok(None)
    }
}
