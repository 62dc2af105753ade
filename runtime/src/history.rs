//! The values that a storage had before its pending one. If that fails, the storage goes back to the
//! latest that is sound, as though the failed call had raised at once.

use crate::Result;
use crate::graph::{LazyNode, NodeState, Poison, now};
use crate::storage::Contents;
use std::sync::Arc;

pub(crate) struct History {
    /// Oldest first, from the last one that is computed.
    earlier: Vec<Contents>,
    /// When the storage was made, in the order of recording.
    time: u64,
    pub writes: u64,
}

impl History {
    pub fn new() -> Self {
        Self { earlier: Vec::new(), time: now(), writes: 0 }
    }

    pub fn len(&self) -> usize {
        self.earlier.len()
    }

    pub fn clear(&mut self) {
        self.earlier = Vec::new();
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Arc<LazyNode>> {
        self.earlier.iter().map(|old| &old.node)
    }

    /// Gives the storage a `new` value. One that is known to be poisoned takes no sound value's place.
    pub fn replace(&mut self, current: &mut Contents, new: Contents) -> Result<()> {
        if let (Some(poison), None) = (new.node.poison(), current.node.poison()) {
            return Err(poison.error.clone());
        }
        // A constant cannot fail for good, so `zero_` frees the old value at once.
        let may_fail = new.node.is_pending() && !new.node.is_constant();
        let old = std::mem::replace(current, new);
        if !may_fail || old.node.if_computed().is_some() {
            self.earlier.clear();
        }
        self.earlier.extend(may_fail.then_some(old));
        self.writes += 1;
        Ok(())
    }

    /// Lets go of what is no longer needed. If the `current` value has failed, this goes back to an
    /// earlier one, and gives the error.
    pub fn resolve(
        &mut self,
        current: &mut Contents,
        mut is_sound: impl FnMut(&LazyNode) -> bool,
    ) -> Result<()> {
        match current.node.state() {
            NodeState::Pending { .. } => {
                let is_computed = |old: &Contents| old.node.if_computed().is_some();
                self.earlier.drain(..self.earlier.iter().rposition(is_computed).unwrap_or(0));
            }
            NodeState::Failed(poison) if !self.is_a_result_of(&poison) => {
                while let Some(old) = self.earlier.pop() {
                    if is_sound(&old.node) {
                        *current = old;
                        return self.resolve(current, is_sound).and(Err(poison.error.clone()));
                    }
                }
            }
            _ => self.clear(),
        }
        Ok(())
    }

    /// Whether the storage was made after the failed call, and was never computed. It then has no
    /// value to go back to: the zeros from which a gradient starts are none.
    fn is_a_result_of(&self, poison: &Poison) -> bool {
        self.time > poison.time && self.nodes().all(|old| old.if_computed().is_none())
    }
}
