//! The lazy graph: its nodes, and the way from them to an executable and its results.

mod body;
mod cache;
mod cause;
mod compile;
mod cuts;
mod donation;
mod node;
mod pending;
mod run;
mod walk;
mod weights;

pub(crate) use body::Body;
pub(crate) use node::{Action, Held, Node, OpCall, Role, Step};
pub(crate) use run::{Engine, Scope};
