//! An outside crate's registry, with all that the command needs of it.

use crate::OpTable;
use crate::coverage::{self, CoverageReport};
use crate::ir::OpDef;

/// One crate's ops, with their coverage and their generated Rust. [`registry!`](crate::registry!) makes one.
#[derive(Clone, Copy)]
pub struct Registry {
    #[doc(hidden)]
    pub ops: &'static [&'static OpDef],
    #[doc(hidden)]
    pub coverage: &'static str,
    #[doc(hidden)]
    pub rust: &'static str,
}

/// The [`Registry`] that this package's `build.rs` compiled, given its `OPS`. It is a constant, so a
/// library can offer it to others.
#[macro_export]
macro_rules! registry {
    ($ops:expr) => {
        $crate::Registry {
            ops: $ops,
            coverage: include_str!(concat!(env!("OUT_DIR"), "/coverage.json")),
            rust: include_str!(concat!(env!("OUT_DIR"), "/ops.rs")),
        }
    };
}

/// The default ops, with those of `registries` on top.
pub(crate) fn ops(registries: &[Registry]) -> crate::Result<OpTable> {
    Ok(registries.iter().try_fold(crate::default_ops(), |ops, registry| ops.with(registry.ops))?)
}

/// The report of those ops.
pub(crate) fn report(registries: &[Registry]) -> serde_json::Result<CoverageReport> {
    registries.iter().try_fold(coverage::built_in(), |report, registry| {
        Ok(report.with(serde_json::from_str(registry.coverage)?, registry.rust))
    })
}
