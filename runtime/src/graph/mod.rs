//! The lazy graph: its nodes, and the way from them to an executable and its results.

mod cache;
mod cause;
mod compile;
mod cuts;
mod donation;
mod node;
mod pending;
mod run;
mod schedule;
mod subgraph;
mod weights;

pub(crate) use node::{BufferRole, DeviceBuffer, LazyNode, LazyOp, LazyOpKind, RecordedCall};
pub(crate) use run::{Engine, RunScope};
pub(crate) use subgraph::Subgraph;
