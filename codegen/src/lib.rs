//! opwright's generator: compiles a YAML registry of ATen ops into Rust.

pub mod samples;
pub mod schema;
