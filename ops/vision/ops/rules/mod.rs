//! The parts of lowerings that are too long for a formula.

mod deform_conv;
mod pixels;
mod roi_align;
mod roi_pool;
mod rotated_boxes;
mod sampling;

pub use deform_conv::*;
pub use pixels::*;
pub use roi_align::*;
pub use roi_pool::*;
pub use rotated_boxes::*;
