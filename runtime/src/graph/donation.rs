//! Buffer donation: finds the inputs whose memory a run can reuse for the new value of the same
//! storage, as when an optimizer updates a parameter.
//!
//! That is safe only if nothing can read the old value afterwards, so every reference to it must
//! come from an op that this run completes, or from the history of a storage that it settles.
//! Reference counts show that. They cannot rise meanwhile: no other run is being scheduled, and a
//! thread that records ops reaches nodes only through storages.

use super::schedule::{Schedule, ValueRef};
use super::{LazyNode, LazyOp, NodeState};
use crate::storage::Storage;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

type Counts = FxHashMap<*const LazyNode, usize>;

impl Schedule {
    pub(super) fn donate(&mut self, written: &[Arc<Storage>]) {
        let outputs: FxHashSet<_> =
            self.outputs.iter().map(|(node, _)| Arc::as_ptr(node)).collect();
        let (mut replaced, mut in_histories) = (FxHashMap::default(), Counts::default());
        for storage in written {
            storage.visit_history(|new, old| {
                if outputs.contains(&Arc::as_ptr(new)) {
                    *in_histories.entry(Arc::as_ptr(old)).or_default() += 1;
                    if !old.is_pending() {
                        replaced.insert(Arc::as_ptr(new), Arc::as_ptr(old));
                    }
                }
            });
        }
        if replaced.is_empty() {
            return;
        }
        let ending = self.references_that_end(in_histories, &outputs);
        let places = self.inputs.iter().enumerate();
        let mut unreachable: FxHashMap<_, _> = places
            .filter(|(_, input)| {
                let ending = ending.get(&Arc::as_ptr(&input.node));
                ending.is_some_and(|&count| Arc::strong_count(&input.node) == count + 1)
            })
            .map(|(place, input)| (Arc::as_ptr(&input.node), place))
            .collect();
        for (output, (new, _)) in self.outputs.iter().enumerate() {
            let old = replaced.get(&Arc::as_ptr(new));
            if let Some(place) = old.and_then(|old| unreachable.remove(old))
                && let input = &mut self.inputs[place]
                && (input.node.dtype(), input.node.sizes()) == (new.dtype(), new.sizes())
            {
                (input.donated_to, input.is_weight) = (Some(output), false);
            }
        }
    }

    /// Adds to `to_nodes` the references from ops that are dropped once the outputs are computed.
    fn references_that_end(
        &self,
        mut to_nodes: Counts,
        outputs: &FxHashSet<*const LazyNode>,
    ) -> Counts {
        let mut to_ops = FxHashMap::<*const LazyOp, usize>::default();
        for (_, source) in &self.outputs {
            if let ValueRef::Output { op, .. } = *source {
                *to_ops.entry(Arc::as_ptr(&self.ops[op].op)).or_default() += 1;
            }
        }
        // In reverse, so that an op's users are seen before it. The schedule itself holds one
        // reference.
        for op in self.ops.iter().rev().map(|scheduled| &scheduled.op) {
            let ending = to_ops.get(&Arc::as_ptr(op)).copied().unwrap_or(0);
            if Arc::strong_count(op) != ending + 1 {
                continue;
            }
            for input in &op.inputs {
                let ending = to_nodes.entry(Arc::as_ptr(input)).or_default();
                *ending += 1;
                if *ending == Arc::strong_count(input)
                    && !outputs.contains(&Arc::as_ptr(input))
                    && let NodeState::Pending { op: source, .. } = input.state()
                {
                    *to_ops.entry(Arc::as_ptr(&source)).or_default() += 1;
                }
            }
        }
        to_nodes
    }
}
