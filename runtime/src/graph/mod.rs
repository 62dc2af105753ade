//! The lazy graph: its nodes, and the way from them to an executable and its results.

mod compile;
mod node;
mod pending;
mod run;
mod walk;
mod weights;

pub(crate) use node::{Action, Held, Node, OpCall, Step};
pub(crate) use run::{Engine, Scope};
