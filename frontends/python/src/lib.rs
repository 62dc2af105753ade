//! The core of the PyTorch device. The C++ bridge calls it for each op, through `exports`, and the
//! Python package for all else, through the module here. `opwright_core/_native.pyi` describes it.
//!
//! A crate with ops of its own makes a core that has them with [`extension!`].

#![allow(unsafe_code, reason = "the bridge passes pointers")]

mod abi;
mod allocator;
mod autocast;
mod call;
mod convert;
mod device;
mod dump;
mod exports;
mod failure;
mod fingerprint;
mod graphs;
mod handle;
mod modules;
mod outside;
mod prediction;
mod profiler;
mod registry;
mod report;
mod schemas;
mod site;
mod usage;
mod write_watch;

#[doc(hidden)]
pub use {opwright::Registry, outside::fill_extension, pyo3};

use abi::ReplyStatus;
use opwright::Runtime;
use opwright::coverage::{self, Format};
use opwright_codegen::model::Compare;
use opwright_codegen::samples::Listing;
use opwright_codegen::schema::aten;
use opwright_runtime::FallbackCall;
use pyo3::exceptions::{PyIndexError, PyNotImplementedError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use registry::REGISTRY;
use report::ReportFields;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

type ObservedCall = (String, Option<String>, Option<String>, bool);

/// Runs `action` while other threads have the interpreter, since a run can wait for them.
fn detached<T: Send>(
    py: Python,
    action: impl FnOnce(&'static Runtime) -> opwright_runtime::Result<T> + Send,
) -> PyResult<T> {
    py.detach(|| action(device::runtime()?)).map_err(|error| exception(py, &error))
}

fn exception(py: Python, error: &opwright_runtime::Error) -> PyErr {
    let text = abi::text_of(error);
    let of_pytorch = |module: &str, name: &str| {
        let made = py.import(module).and_then(|module| module.call_method1(name, (&text,)));
        made.map_or_else(|error| error, PyErr::from_value)
    };
    match abi::status_of(error) {
        ReplyStatus::OutOfRange => PyIndexError::new_err(text),
        ReplyStatus::Unsupported => PyNotImplementedError::new_err(text),
        ReplyStatus::OutOfMemory => {
            usage::note_out_of_memory();
            of_pytorch("torch", "OutOfMemoryError")
        }
        ReplyStatus::LinAlg => of_pytorch("torch.linalg", "LinAlgError"),
        _ => PyRuntimeError::new_err(text),
    }
}

/// A fallback whose kernel the package calls.
#[pyclass(name = "FallbackCall", module = "opwright_core._native", frozen)]
struct PyFallbackCall(FallbackCall);

#[pymethods]
impl PyFallbackCall {
    #[new]
    fn begin(py: Python, op: &str, reason: &str) -> PyResult<Self> {
        detached(py, |runtime| FallbackCall::begin(runtime, op, reason)).map(Self)
    }

    fn count(&self, seconds: f64, bytes: u64) {
        if let Some(runtime) = device::started() {
            self.0.count(runtime, Duration::try_from_secs_f64(seconds).unwrap_or_default(), bytes);
        }
    }
}

#[pymodule]
mod _native {
    use super::*;

    #[pymodule_export]
    use crate::{PyFallbackCall, failure::Failure, fingerprint::Fingerprint};

    #[pyfunction]
    fn configure(
        plugin: Option<PathBuf>,
        hidden: Vec<String>,
        libraries: Vec<String>,
        local_ranks: Py<PyAny>,
        module_call: Py<PyAny>,
    ) -> usize {
        opwright::backend::watch_this_thread();
        plugin.map(|path| device::INSTALLED_PLUGIN.get_or_init(|| path));
        site::FOLDERS.get_or_init(|| site::Folders { hidden, libraries });
        device::LOCAL_RANKS.get_or_init(|| local_ranks);
        modules::MODULE_CALL.get_or_init(|| module_call);
        std::ptr::from_ref(&exports::CORE).expose_provenance()
    }

    #[pyfunction]
    fn cache_dir() -> PyResult<PathBuf> {
        opwright::backend::plugin::cache_dir()
            .map_err(|error| PyRuntimeError::new_err(error.to_string()))
    }

    #[pyfunction]
    fn dtypes() -> Vec<&'static str> {
        convert::DTYPES.iter().map(|&(.., name)| name).collect()
    }

    #[pyfunction]
    fn non_composite_ops() -> Vec<String> {
        let known = aten().iter().filter(|op| !op.composite).map(|op| op.schema.name.to_string());
        known.filter(|op| schemas::reaches_device(op)).collect()
    }

    #[pyfunction]
    fn bridge_kernels() -> BTreeMap<String, String> {
        REGISTRY.bridge_kernels.clone()
    }

    #[pyfunction]
    fn autocast_ops() -> Vec<String> {
        REGISTRY.autocast.keys().filter(|op| !schemas::is_absent(op)).cloned().collect()
    }

    #[pyfunction]
    fn own_gradients() -> Vec<(String, String, String)> {
        let each = REGISTRY.own_gradients.iter();
        each.filter(|(op, ..)| schemas::is_as_registered(op)).cloned().collect()
    }

    #[pyfunction]
    fn own_forward(op: &str) -> Option<crate::registry::ForwardOp> {
        REGISTRY.own_forwards.get(op).cloned()
    }

    #[pyfunction]
    fn expansions() -> Vec<(String, String)> {
        REGISTRY
            .expansions
            .iter()
            .filter(|(op, _)| schemas::is_as_registered(op))
            .cloned()
            .collect()
    }

    #[pyfunction]
    fn reads_offset(schema: &str) -> bool {
        registry::reads_offset(schema)
    }

    #[pyfunction]
    fn random_if(op: &str) -> Option<&'static str> {
        registry::random_if(op)
    }

    /// The ops, without their overloads, whose results can rightly differ from the CPU's.
    #[pyfunction]
    fn open_answers() -> PyResult<BTreeSet<String>> {
        let entries: Vec<Listing> = serde_json::from_str(opwright_generated::SAMPLES)
            .map_err(|error| PyRuntimeError::new_err(error.to_string()))?;
        let is_open = |entry: &&Listing| {
            matches!(entry.terms.compare, Compare::Magnitudes | Compare::Metadata)
        };
        let base = |entry: &Listing| entry.op.split('.').next().map(str::to_owned);
        Ok(entries.iter().filter(is_open).filter_map(base).collect())
    }

    /// `calls` have an op, a module, a line, and whether the call fell back.
    #[pyfunction]
    fn render_coverage(model: &str, calls: Vec<ObservedCall>, format: &str) -> PyResult<String> {
        let calls = calls.into_iter().map(|(op, module, line, falls_back)| {
            let mut call = coverage::Call::new(&op);
            (call.module, call.line, call.falls_back) = (module, line, Some(falls_back));
            call
        });
        let format = match format {
            "text" => Format::Text,
            "json" => Format::Json,
            "markdown" => Format::Markdown,
            "html" => Format::Html,
            _ => {
                return Err(PyValueError::new_err(
                    "The formats are text, json, markdown and html.",
                ));
            }
        };
        Ok(outside::report().for_model(model, calls).render(format))
    }

    #[pyfunction]
    fn run_command(py: Python, arguments: Vec<OsString>, direct_url: Option<&str>) -> u8 {
        py.detach(|| opwright::command::run_with(arguments, outside::registries(), direct_url))
    }

    #[pyfunction]
    fn build() -> String {
        outside::build()
    }

    #[pyfunction]
    fn has_started() -> bool {
        device::started().is_some() || device::is_forked()
    }

    #[pyfunction]
    fn new_ops() -> Vec<outside::NewOp> {
        REGISTRY.new_ops.clone()
    }

    #[pyfunction]
    fn predict(
        py: Python,
        op: &str,
        arguments: Vec<Bound<PyAny>>,
    ) -> PyResult<Option<prediction::Returns>> {
        let missing = || PyValueError::new_err(format!("{op} has no entry."));
        let op = REGISTRY.ops.get(op).ok_or_else(missing)?;
        let arguments = prediction::arguments(op, &arguments)?;
        prediction::predict(op, &arguments).map_err(|error| exception(py, &error))
    }

    #[pyfunction]
    fn user_line() -> Option<String> {
        site::current().as_deref().map(String::from)
    }

    #[pyfunction]
    fn abandon_capture() {
        graphs::abandon();
    }

    #[pyfunction]
    fn forget_graph(graph: i64) {
        graphs::forget(graph);
    }

    #[pyfunction]
    fn take_failure() -> Option<Failure> {
        Failure::take()
    }

    #[pyfunction]
    fn fallback_count() -> usize {
        device::started().map_or(0, Runtime::fallback_count)
    }

    #[pyfunction]
    fn flush(py: Python) -> PyResult<()> {
        device::started().map_or(Ok(()), |_| detached(py, Runtime::flush))
    }

    #[pyfunction]
    fn flush_gradients(py: Python) -> PyResult<()> {
        device::started().map_or(Ok(()), |_| detached(py, Runtime::flush_gradients))
    }

    #[pyfunction]
    fn sync(py: Python) -> PyResult<()> {
        detached(py, Runtime::sync)
    }

    #[pyfunction]
    fn report_unread_errors(py: Python) {
        py.detach(|| device::started().inspect(|runtime| runtime.report_unread_errors()));
    }

    #[pyfunction]
    fn set_strict(py: Python, strict: bool) -> PyResult<()> {
        detached(py, Ok).map(|runtime| runtime.set_strict(strict))
    }

    #[pyfunction]
    fn device_name(py: Python) -> PyResult<String> {
        detached(py, |_| Ok(device::name().cloned().unwrap_or_default()))
    }

    #[pyfunction]
    fn set_on_host(ops: Vec<String>) {
        *call::FORCED_TO_HOST.write() = ops;
    }

    #[pyfunction]
    fn set_threads(count: usize) {
        opwright_runtime::set_thread_limit(count);
    }

    #[pyfunction]
    fn restart_policy() {
        device::started().inspect(|runtime| runtime.restart_policy());
    }

    #[pyfunction]
    fn report() -> ReportFields {
        device::started().map(Runtime::report).unwrap_or_default().into()
    }

    #[pyfunction]
    fn reset_report() {
        device::started().inspect(|runtime| runtime.reset_report());
    }

    #[pyfunction]
    fn note_fork() {
        device::note_fork();
    }

    #[pyfunction]
    fn is_forked() -> bool {
        device::is_forked()
    }
}
