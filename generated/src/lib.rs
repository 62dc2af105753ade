//! The Rust that opwright's generator makes from the built-in registry.
