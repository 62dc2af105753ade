//! The Rust that opwright's generator makes from the built-in registry.

include!(concat!(env!("OUT_DIR"), "/ops.rs"));

/// The status of every op, as the JSON of an `opwright_codegen::Coverage`.
#[doc(hidden)]
pub const COVERAGE: &str = include_str!(concat!(env!("OUT_DIR"), "/coverage.json"));

/// The generated Rust as text, which coverage reports show beside each entry.
#[doc(hidden)]
pub const RUST: &str = include_str!(concat!(env!("OUT_DIR"), "/ops.rs"));
