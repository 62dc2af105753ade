//! opwright's generator: compiles a YAML registry of ATen ops into Rust.
//!
//! It has three phases. `load` reads the files and keeps the place of every part. `check` turns
//! them into a [`Registry`], or reports every fault. `emit` makes a shape rule, a lowering or a
//! shim, and a table row from each entry. A build script runs all three through [`Config`].

mod base;
mod build_script;
mod callees;
mod check;
mod coverage;
mod decompositions;
mod emit;
mod fault;
mod formula;
mod load;
pub mod model;
mod outline;
pub mod samples;
pub mod schema;
mod source_map;
mod vocabulary;

pub use build_script::Config;
pub use check::derived_forms;
pub use coverage::{Callee, Coverage, EntrySummary, OpCoverage, Status, Storage};
pub use emit::generate;
pub use fault::{Error, Fault, render, suggest};
pub use model::Registry;
pub use outline::{Outline, OutlinedEntry};
pub use source_map::SourceMap;
pub use vocabulary::Vocabulary;
