//! The StableHLO builder: all that a lowering can do.
//!
//! A [`Value`] is a `Copy` index into the graph that this thread is building. The builder keeps
//! the first error and returns it when the lowering ends, so formulas need no `?`.

mod checks;
mod control;
mod convert;
mod denormals;
mod division;
mod elementwise;
mod exactness;
mod factorization;
mod fourier;
mod graph;
mod in_place;
mod indexing;
mod kernel;
mod layout;
mod linear;
mod movement;
mod operators;
mod print;
mod prune;
mod random;
mod reduce;
mod relayout;
mod state;
mod unpadded;
mod value;

pub use checks::*;
pub use control::*;
pub use convert::*;
pub use denormals::*;
pub use division::*;
pub use elementwise::*;
#[doc(hidden)]
pub use factorization::*;
pub use fourier::*;
pub use graph::*;
pub use indexing::*;
pub use kernel::{
    KERNEL_TARGET, LONGEST_FUSED_SUM, STORE_TARGET, UNPACK_TARGET, has_kernels, stored,
};
pub use layout::*;
pub use linear::*;
pub use movement::*;
pub use random::*;
pub use reduce::*;
pub use relayout::*;
#[doc(hidden)]
pub use unpadded::*;
pub use value::*;

/// Returns [`Error::FaultyEntry`](crate::Error::FaultyEntry) unless the condition holds. A rule
/// refuses bad input before a lowering runs, so what the builder refuses is the entry's mistake.
macro_rules! verify {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::FaultyEntry(format!($($message)+)));
        }
    };
}
use verify;
