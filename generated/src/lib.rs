//! The Rust that opwright's generator makes from the built-in registry.

include!(concat!(env!("OUT_DIR"), "/ops.rs"));

/// The status of every op, as the JSON of an `opwright_codegen::Coverage`.
pub const COVERAGE: &str = include_str!(concat!(env!("OUT_DIR"), "/coverage.json"));

/// What formulas can name, as the JSON of an `opwright_codegen::Vocabulary`.
pub const VOCABULARY: &str = include_str!(concat!(env!("OUT_DIR"), "/vocabulary.json"));

/// The generated Rust as text, which coverage reports show beside each entry.
pub const RUST: &str = include_str!(concat!(env!("OUT_DIR"), "/ops.rs"));
