//! opwright's generator: compiles a YAML registry of ATen ops into Rust. A build script runs it
//! through [`Config`].
//!
//! It has three phases. `load` reads the files and keeps the place of every part. `check` turns
//! them into a model, or reports every fault. `emit` makes a shape rule, a lowering or a shim, and
//! a table row from each entry.

mod base;
mod build_script;
mod check;
mod coverage;
mod emit;
mod fault;
mod formula;
mod limits;
mod load;
mod outline;
mod pattern;
mod rust_types;
mod source_map;
mod vocabulary;

pub use build_script::Config;
pub use fault::{Error, Fault};

// The rest is for opwright's other crates, and may change in any release.

#[doc(hidden)]
pub mod file;
#[doc(hidden)]
pub mod model;
#[doc(hidden)]
pub mod samples;
#[doc(hidden)]
pub mod schema;

#[doc(hidden)]
pub use {
    check::derived_forms,
    coverage::{Baseline, BaselineOp, Callee, Coverage, EntrySummary, OpCoverage, Status, Storage},
    emit::generate,
    fault::{render, suggest},
    model::Registry,
    outline::{Outline, OutlinedEntry},
    source_map::SourceMap,
    vocabulary::{Definition, Vocabulary},
};
