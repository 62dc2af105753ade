//! torchvision's ops for opwright. This crate is built as any outside crate is.

mod host;
mod rules;

include!(concat!(env!("OUT_DIR"), "/ops.rs"));

/// The status of these ops, as the JSON of an `opwright_codegen::Coverage`.
#[doc(hidden)]
pub const COVERAGE: &str = include_str!(concat!(env!("OUT_DIR"), "/coverage.json"));

/// What a registry that builds on this one can name, as the JSON of an `opwright_codegen::Vocabulary`.
#[doc(hidden)]
pub const VOCABULARY: &str = include_str!(concat!(env!("OUT_DIR"), "/vocabulary.json"));

/// The generated Rust as text, which coverage reports show beside each entry.
#[doc(hidden)]
pub const RUST: &str = include_str!(concat!(env!("OUT_DIR"), "/ops.rs"));
