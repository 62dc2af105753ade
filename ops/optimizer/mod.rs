//! What optimizers call: fused steps, ops on lists, and the gradient scaler.

mod amp;
mod fused;

pub use amp::*;
pub use fused::*;
