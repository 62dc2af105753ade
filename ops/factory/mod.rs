//! New tensors, copies and fills.

mod arange;
mod copy;
mod factory;

pub use arange::*;
pub use copy::*;
pub use factory::*;
