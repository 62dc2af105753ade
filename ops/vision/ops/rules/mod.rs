//! The parts of lowerings that are too long for a formula.

mod roi_align;
pub use roi_align::*;

mod sampling;
