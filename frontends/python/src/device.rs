//! The process's one runtime, which starts when the first tensor needs it.

use crate::{dump, graphs, site};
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
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The plugin that was installed with the package.
pub static INSTALLED_PLUGIN: OnceLock<PathBuf> = OnceLock::new();

static RUNTIME: OnceLock<Runtime> = OnceLock::new();
static STARTING: Mutex<()> = Mutex::new(());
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
    let _alone = STARTING.lock();
    if let Some(runtime) = RUNTIME.get() {
        return Ok(runtime);
    }
    let mut config = BackendConfig::from_env()?;
    config.plugin = config.plugin.or_else(|| INSTALLED_PLUGIN.get().cloned());
    let backend = config.start(Download::Never)?;
    let mut options = Options::default();
    options.scalars = Scalars::Parameters;
    options.locator = Some(site::current);
    options.warn = Some(warn);
    options.observer = dump::from_env()?;
    options.locates_every_op = options.observer.is_some();
    Ok(RUNTIME.get_or_init(|| Runtime::new(backend, opwright::default_ops(), options)))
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
