//! The process's one runtime, which starts when the first tensor needs it.

use crate::{dump, graphs, outside, profiler, site};
use opwright::{BackendConfig, Download, Options, Runtime};
use opwright_runtime::{Capture, Error, Result, Scalars};
use parking_lot::Mutex;
use pyo3::exceptions::PyRuntimeWarning;
use pyo3::prelude::*;
use std::ffi::CString;
use std::ops::Deref;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicI8, Ordering::Relaxed};

/// The plugin that was installed with the package.
pub static INSTALLED_PLUGIN: OnceLock<PathBuf> = OnceLock::new();

static RUNTIME: OnceLock<Runtime> = OnceLock::new();
static STARTING: Mutex<()> = Mutex::new(());
static NAMED_INDEX: AtomicI8 = AtomicI8::new(-1);
static NAME: OnceLock<String> = OnceLock::new();
static IS_FORKED: AtomicBool = AtomicBool::new(false);

/// A failure to start is not cached, so that the program can fix its cause and try again.
pub fn runtime() -> Result<&'static Runtime> {
    if is_forked() {
        return Err(Error::Tensor(opwright_ir::Error::Invalid(
            "The opwright device cannot be used in a process that was forked after its first use. \
             Keep tensors on the CPU there, or start the process with the `spawn` method."
                .into(),
        )));
    }
    RUNTIME.get().map_or_else(start, Ok)
}

/// The runtime that takes this thread's calls.
pub enum CurrentRuntime {
    Device(&'static Runtime),
    Capture(Rc<Capture>),
}

impl Deref for CurrentRuntime {
    type Target = Runtime;

    fn deref(&self) -> &Runtime {
        match self {
            Self::Device(runtime) => runtime,
            Self::Capture(capture) => &capture.runtime,
        }
    }
}

pub fn current() -> Result<CurrentRuntime> {
    let device = runtime()?;
    Ok(graphs::current().map_or(CurrentRuntime::Device(device), CurrentRuntime::Capture))
}

/// The runtime, if this process has started it.
pub fn started() -> Option<&'static Runtime> {
    RUNTIME.get().filter(|_| !is_forked())
}

fn start() -> Result<&'static Runtime> {
    // It may wait for the GIL, which a thread that waits for this lock can hold.
    let index = index();
    let _alone = STARTING.lock();
    if let Some(runtime) = RUNTIME.get() {
        return Ok(runtime);
    }
    let mut config = BackendConfig::from_env()?;
    config.plugin = config.plugin.or_else(|| INSTALLED_PLUGIN.get().cloned());
    config.device = index.unsigned_abs().into();
    let backend = config.start(Download::Never)?;
    NAME.get_or_init(|| backend.device_name());
    let mut options = Options::default();
    options.scalars = Scalars::Parameters;
    options.locator = Some(site::current);
    options.warn = Some(warn);
    options.profiler = profiler::installed();
    options.observer = dump::from_env()?;
    options.locates_every_op = options.observer.is_some();
    Ok(RUNTIME.get_or_init(|| Runtime::new(backend, outside::ops(), options)))
}

/// The Python function that gives this process's rank on this machine, and the count of them.
pub static LOCAL_RANKS: OnceLock<Py<PyAny>> = OnceLock::new();

fn local_ranks() -> (i64, i64) {
    let ask = |py: Python| {
        let answer = LOCAL_RANKS.get()?.call0(py).and_then(|answer| answer.extract(py));
        answer.map_err(|error| error.write_unraisable(py, None)).ok()
    };
    Python::try_attach(ask).flatten().unwrap_or((0, 1))
}

pub extern "C" fn count() -> i64 {
    local_ranks().1
}

/// The index that the program has named for its device, or else its rank on this machine.
pub extern "C" fn index() -> i8 {
    match NAMED_INDEX.load(Relaxed) {
        ..0 => (local_ranks().0.max(0) % i64::from(i8::MAX)) as i8,
        named => named,
    }
}

pub extern "C" fn name_index(index: i8) {
    NAMED_INDEX.store(index, Relaxed);
}

/// Which of the plugin's devices the runtime has, once it has started.
pub fn name() -> Option<&'static String> {
    NAME.get()
}

/// A run cannot raise, so a filter that makes an error of the warning only has it printed.
fn warn(message: &str) {
    Python::try_attach(|py| {
        let text = CString::new(message).unwrap_or_default();
        if let Err(error) = PyErr::warn(py, &py.get_type::<PyRuntimeWarning>(), &text, 1) {
            error.write_unraisable(py, None);
        }
    });
}

/// Called in a forked child. It has none of XLA's threads, and may have inherited a held lock.
pub fn note_fork() {
    IS_FORKED.store(RUNTIME.get().is_some() || STARTING.is_locked(), Relaxed);
}

pub fn is_forked() -> bool {
    IS_FORKED.load(Relaxed)
}
