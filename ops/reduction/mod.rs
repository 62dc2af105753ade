//! Reductions, scans, sorts and counts along axes.

mod calculus;
mod cumulative;
pub mod histogram;
mod quantile;
mod reduce;
mod segment_reduce;
mod sort;
pub mod unique;
mod variance;

pub use calculus::*;
pub use cumulative::*;
pub use histogram::*;
pub use quantile::*;
pub use reduce::*;
pub use segment_reduce::*;
pub use sort::*;
pub use unique::*;
pub use variance::*;
