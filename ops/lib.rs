//! The Rust that the entries of opwright's registry name.
//!
//! A formula can use every public item of [`rules`], and an entry's `kernel` is a function in [`host`].

pub mod host;
pub mod rules;

pub use opwright_ir as ir;
