//! Loss functions.

mod cross_entropy;
mod ctc;
mod elementwise;
mod margin;

pub use cross_entropy::*;
pub use ctc::*;
pub use elementwise::*;
pub use margin::*;
