//! The values that a storage had before its pending one. If that fails, the storage goes back to the
//! latest that is sound, as though the failed call had raised at once.

use crate::Result;
use crate::graph::{LazyNode, NodeState, Poison, now};
use crate::storage::Contents;
use std::sync::Arc;

pub(crate) struct History {
    /// Oldest first, from the last one that is computed.
    earlier: Vec<Contents>,
    /// When the storage was made.
    time: u64,
    pub writes: u64,
}

impl History {
    pub fn new() -> Self {
        Self { earlier: Vec::new(), time: now(), writes: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.earlier.is_empty()
    }

    pub fn clear(&mut self) {
        self.earlier = Vec::new();
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Arc<LazyNode>> {
        self.earlier.iter().map(|old| &old.node)
    }

    /// Gives the storage a `new` value. One that is known to be poisoned takes no sound value's place.
    pub fn replace(&mut self, current: &mut Contents, new: Contents) -> Result<()> {
        let keeps_old = match (new.node.state(), current.node.state()) {
            (NodeState::Failed(_), NodeState::Failed(_)) => false,
            (NodeState::Failed(poison), _) => return Err(poison.error.clone()),
            (NodeState::Computed(_), _) => false,
            (NodeState::Pending { .. }, old) => {
                if matches!(old, NodeState::Computed(_)) {
                    self.earlier.clear();
                }
                // A constant cannot be poisoned, so `zero_` frees the old value at once.
                !new.node.is_constant()
            }
        };
        let old = std::mem::replace(current, new);
        if keeps_old {
            self.earlier.push(old)
        } else {
            self.clear()
        }
        self.writes += 1;
        Ok(())
    }

    /// Lets go of what is no longer needed. If the `current` value has failed, this goes back to an
    /// earlier one, and gives the error.
    pub fn settle(
        &mut self,
        current: &mut Contents,
        mut is_sound: impl FnMut(&LazyNode) -> bool,
    ) -> Result<()> {
        match current.node.state() {
            NodeState::Pending { .. } => {
                let computed =
                    self.earlier.iter().rposition(|old| old.node.if_computed().is_some());
                self.earlier.drain(..computed.unwrap_or(0));
            }
            NodeState::Failed(poison) if self.had_value_before(&poison) => {
                while let Some(old) = self.earlier.pop() {
                    if is_sound(&old.node) {
                        *current = old;
                        return self.settle(current, is_sound).and(Err(poison.error.clone()));
                    }
                }
            }
            _ => self.clear(),
        }
        Ok(())
    }

    /// A storage that was made after the failed call, and never computed, holds a result: a gradient
    /// that starts from zeros, say.
    fn had_value_before(&self, poison: &Poison) -> bool {
        !poison.window.contains(&self.time) || self.nodes().any(|old| old.if_computed().is_some())
    }
}
