//! An outside crate's ops. Rust has no stable ABI, so that crate's extension is a whole core with
//! its registries in it, which `opwright.load_ops` puts in the place of the package's own.

use opwright::coverage::{self, CoverageReport, OpCoverage};
use opwright::{OpTable, Registry};
use opwright_codegen::schema::aten;
use opwright_ir::{OpDef, Strategy};
use pyo3::exceptions::PyImportError;
use pyo3::prelude::*;
use std::sync::OnceLock;
use twox_hash::XxHash3_128;

/// Defines the Python extension module `_core`, with the ops of these [`opwright::Registry`]s
/// beside the default ones. Each is put on top of those before it.
#[macro_export]
macro_rules! extension {
    ($($registry:expr),+ $(,)?) => {
        const _: () = {
            use $crate::pyo3::prelude::*;

            #[pymodule(crate = "opwright_python::pyo3")]
            fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
                static REGISTRIES: &[$crate::Registry] = &[$($registry),+];
                $crate::fill_extension(module, REGISTRIES)
            }
        };
    };
}

static REGISTRIES: OnceLock<&[Registry]> = OnceLock::new();

#[doc(hidden)]
pub fn fill_extension(module: &Bound<PyModule>, registries: &'static [Registry]) -> PyResult<()> {
    combined(registries).map_err(|error| PyImportError::new_err(error.to_string()))?;
    REGISTRIES.get_or_init(|| registries);
    module.add("native", pyo3::wrap_pymodule!(crate::_native)(module.py()))?;
    module.add_function(wrap_pyfunction!(main, module)?)
}

/// The `opwright` command, with this extension's ops.
#[pyfunction(pass_module)]
fn main<'py>(module: &Bound<'py, PyModule>) -> PyResult<Bound<'py, PyAny>> {
    module.py().import("opwright_core")?.call_method1("main", (module.getattr("native")?,))
}

pub fn registries() -> &'static [Registry] {
    REGISTRIES.get().copied().unwrap_or_default()
}

fn combined(registries: &[Registry]) -> Result<OpTable, opwright::DuplicateOps> {
    registries.iter().try_fold(opwright::default_ops(), |ops, registry| ops.with(registry.ops))
}

/// The default ops, with the outside ones on top.
pub fn ops() -> OpTable {
    combined(registries()).expect("the import has combined them")
}

/// The report of those ops.
pub fn report() -> CoverageReport {
    registries().iter().fold(coverage::built_in(), |report, registry| {
        let own = serde_json::from_str(registry.coverage);
        report.with(own.expect("the generator wrote this with serde"), registry.rust)
    })
}

/// The version, with a hash of what the package and the bridge assume of a core. Commits between
/// two releases have one version.
pub fn build() -> String {
    let describe = |op: &&OpDef| op.params.iter().fold(op.name.to_owned(), |all, p| all + p.name);
    let mut parts: Vec<_> = opwright::DEFAULT_TABLES.concat().iter().map(describe).collect();
    parts.sort_unstable();
    parts.push(include_str!("../opwright_core/_native.pyi").into());
    parts.push(include_str!("../opwright/bridge/core.h").into());
    let hash = XxHash3_128::oneshot(parts.join(" ").as_bytes()) as u32;
    format!("{}+{hash:08x}", env!("CARGO_PKG_VERSION"))
}

/// An op that neither ATen nor the default registries declare, so that PyTorch must be told of it.
#[derive(Clone, IntoPyObject)]
pub struct NewOp {
    pub name: String,
    schema: String,
    backward: Option<String>,
    forward: Option<String>,
    expansion: Option<String>,
    draws: bool,
    /// The arguments that it writes, whatever its schema says.
    writes: Vec<usize>,
}

impl NewOp {
    pub fn all(report: &CoverageReport, ops: &OpTable) -> Vec<Self> {
        let is_new = |op: &&OpCoverage| {
            let has = |table: &[&OpDef]| table.iter().any(|each| each.name == op.name);
            registries().iter().any(|registry| has(registry.ops))
                && !opwright::DEFAULT_TABLES.iter().any(|table| has(table))
                && aten().get(&op.name).is_none()
        };
        report.ops().filter(is_new).filter_map(|op| Self::new(op, report, ops)).collect()
    }

    fn new(op: &OpCoverage, report: &CoverageReport, ops: &OpTable) -> Option<Self> {
        Some(Self {
            name: op.name.clone(),
            schema: op.schema.clone()?,
            backward: op.backward.as_ref().map(|backward| backward.op.clone()),
            forward: op.backward.as_ref().and_then(|backward| backward.forward.clone()),
            expansion: op.expansion.clone(),
            draws: draws(&op.name, report, ops),
            writes: ops.get(&op.name)?.mutates.to_vec(),
        })
    }
}

/// Whether the op, or one that it calls, may draw random numbers.
fn draws(name: &str, report: &CoverageReport, ops: &OpTable) -> bool {
    if let Some(Strategy::Lower(lower)) = ops.get(name).map(|op| &op.strategy) {
        return lower.may_draw;
    }
    let Some(op) = report.ops().find(|op| op.name == name) else { return false };
    let calls = op.entry.iter().flat_map(|entry| &entry.calls).map(|callee| &callee.op);
    calls.chain(&op.derived_from).any(|callee| draws(callee, report, ops))
}
