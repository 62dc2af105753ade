//! The builder: all that a lowering can do. Each function adds instructions to a typed program, in
//! the order of axes that the lowering sees, and for any target.
//!
//! A [`Value`] is a `Copy` index into the graph that this thread is building. An error poisons that
//! graph and ends the lowering, so formulas need no `?`.

mod checks;
mod composite;
mod control;
mod convert;
mod convolution;
mod division;
mod dot;
mod elementwise;
mod factorization;
mod fourier;
mod graph;
mod hints;
mod indexing;
mod movement;
mod operators;
mod order;
mod random;
mod reduce;
mod shape;
pub(crate) mod state;
mod value;
mod window;

pub use checks::*;
pub use composite::*;
pub use control::*;
pub use convert::*;
pub use convolution::*;
pub use division::*;
pub use dot::*;
pub use elementwise::*;
#[doc(hidden)]
pub use factorization::*;
pub use fourier::*;
pub use graph::*;
pub use hints::*;
pub use indexing::*;
pub use movement::*;
pub use order::*;
pub use random::*;
pub use reduce::*;
pub use shape::*;
pub use value::*;
pub use window::*;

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
pub(crate) use verify;
