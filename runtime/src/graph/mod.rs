//! The lazy graph: its nodes, and how they are scheduled, compiled and run.

mod cache;
mod cause;
mod compile;
mod cuts;
mod donation;
mod effects;
mod node;
mod pending;
mod run;
mod schedule;
mod subgraph;
mod weights;

pub(crate) use effects::Effects;
pub(crate) use node::{BufferRole, DeviceBuffer, LazyNode, LazyOp, LazyOpKind, RecordedCall};
pub(crate) use run::{Engine, RunScope};
pub(crate) use subgraph::Subgraph;
