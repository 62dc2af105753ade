//! Reads and writes at the positions that a tensor gives, and searches for positions.

mod gather;
mod index;
mod masks;
pub mod nonzero;
mod scatter;
mod searchsorted;

pub use gather::*;
pub use index::*;
pub use masks::*;
pub use nonzero::*;
pub use scatter::*;
pub use searchsorted::*;
