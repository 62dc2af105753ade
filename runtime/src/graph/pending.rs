//! The work that has been recorded and not yet run.

use super::{Node, Step};
use crate::storage::Storage;
use std::sync::{Arc, Weak};

/// XLA's compile time grows much faster than the graph, so a graph is cut at this many ops.
const MAX_OPS: usize = 3000;

#[derive(Default)]
pub(crate) struct Pending {
    /// Storages that were given a node, oldest first.
    storages: Vec<Weak<Storage>>,
    /// Steps that may check their inputs, and so run even if their outputs were dropped.
    checks: Vec<Arc<Step>>,
    /// The ops since the last run, or the longest pending chain if that is more.
    size: usize,
}

impl Pending {
    pub fn add_storage(&mut self, storage: &Arc<Storage>) {
        self.storages.push(Arc::downgrade(storage));
        self.size = (self.size + 1).max(storage.node().depth());
    }

    pub fn add_check(&mut self, step: Arc<Step>) {
        self.checks.push(step);
    }

    pub fn is_full(&self) -> bool {
        self.size.max(self.checks.len()) >= MAX_OPS
    }

    /// Starts a run: gives the pending nodes that some tensor still holds, and hands over the checks.
    pub(super) fn take(&mut self) -> (Vec<Arc<Node>>, Vec<Arc<Step>>) {
        let mut live = Vec::new();
        self.storages.retain(|storage| {
            let node =
                storage.upgrade().map(|storage| storage.node()).filter(|node| node.is_pending());
            node.map(|node| live.push(node)).is_some()
        });
        self.size = 0;
        (live, std::mem::take(&mut self.checks))
    }
}
