//! The lazy graph: its nodes, and how they are scheduled, and then interpreted or compiled.

mod background;
mod buffer;
mod cache;
mod cause;
mod claim;
mod compiled;
mod cuts;
mod description;
mod donation;
mod early_checks;
mod effects;
mod interpreted;
mod lower;
mod node;
mod pending;
mod profile;
mod recovery;
mod request;
mod run;
mod schedule;
mod segments;
mod series;
mod split;
mod subgraph;
mod tiers;
mod weights;

pub(crate) use buffer::{BufferRole, DeviceBuffer};
pub(crate) use claim::RunScope;
pub(crate) use description::CallDescription;
pub(crate) use effects::Effects;
pub(crate) use node::{Inputs, LazyNode, LazyOp, LazyOpKind, NodeState, Poison, RecordedCall, now};
pub use request::CompileRequest;
pub(crate) use run::Engine;
pub(crate) use schedule::CacheKey;
pub(crate) use subgraph::Subgraph;
