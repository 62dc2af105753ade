//! Views: new geometry on the same storage.

mod slice;
mod slice_backward;
mod view;

pub use slice::*;
pub use slice_backward::*;
pub use view::*;
