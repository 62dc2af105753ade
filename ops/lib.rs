//! The Rust that the entries of opwright's registry name.
//!
//! Every formula can use the items of [`rules`] and of [`ir`]. The other modules are the domains
//! of the built-in registry, each a folder with its YAML. They may change in any release.

// A domain's main file has the domain's name, as its YAML does.
#![allow(clippy::module_inception)]

#[path = "prelude/mod.rs"]
pub mod rules;
use rules as prelude;

#[doc(hidden)]
pub mod factory;
#[doc(hidden)]
pub mod fft;
#[doc(hidden)]
pub mod indexing;
#[doc(hidden)]
pub mod linalg;
#[doc(hidden)]
pub mod loss;
#[doc(hidden)]
pub mod nn;
#[doc(hidden)]
pub mod optimizer;
#[doc(hidden)]
pub mod pointwise;
#[doc(hidden)]
pub mod quantization;
#[doc(hidden)]
pub mod random;
#[doc(hidden)]
pub mod rearrange;
#[doc(hidden)]
pub mod reduction;
#[doc(hidden)]
pub mod scalar;
#[doc(hidden)]
pub mod view;

pub use opwright_ir as ir;
