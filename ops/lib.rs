//! The Rust that the entries of opwright's registry name.
//!
//! A formula can use the items of [`rules`] and of [`ir`].

#[doc(hidden)]
pub mod host;
pub mod rules;

pub use opwright_ir as ir;
