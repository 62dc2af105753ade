//! Copies in which elements are joined, repeated or moved by their positions alone.

mod cat;
mod diag;
mod flip;
mod repeat;
pub mod run_lengths;
mod tril;

pub use cat::*;
pub use diag::*;
pub use flip::*;
pub use repeat::*;
pub use tril::*;
