//! Reads and runs the `.pt2` archives that `torch.export.save` writes. It needs no Python, and
//! never evaluates a pickle.
//!
//! Each stage finds its own faults before the next, costlier one begins:
//!
//! | Stage | Holds | Needs |
//! | --- | --- | --- |
//! | [`Archive`] | the parsed graph | the file |
//! | [`Program`] | the graph, resolved to ops and slots, and where its weights lie | a table of ops |
//! | [`Model`] | the weights, on the device | a runtime |

mod archive;
mod arithmetic;
mod autocast;
mod call;
mod container;
mod effects;
mod error;
mod expression;
mod graph;
mod input;
mod interpreter;
mod model;
mod origin;
mod program;
mod rehearsal;
mod resolve;
mod schema;
mod signature;
mod symbols;
mod target;
mod weights;

pub use archive::Archive;
pub use call::Call;
pub use error::{Cause, Error, MissingOp};
pub use input::{Input, Inputs};
pub use model::Model;
pub use program::Program;
pub use rehearsal::Route;
