//! Buffer donation: finds the inputs whose memory a run can reuse for the new value of the same
//! storage, as when an optimizer updates a parameter.
//!
//! That is safe only if nothing can read the old value afterwards, so every reference to it must
//! come from an op that this run completes. Reference counts show that. They cannot rise meanwhile:
//! no other run is being scheduled, and a thread that records ops reaches nodes only through
//! storages.

use super::node::NodeState;
use super::schedule::{Schedule, ValueRef};
use super::{LazyNode, LazyOp};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::{Arc, Weak};

impl Schedule {
    /// `replaced` has, for each output, the value that it overwrites. The caller is about to drop `held`.
    pub(super) fn donate<'a>(
        &mut self,
        replaced: &FxHashMap<*const LazyNode, Weak<LazyNode>>,
        held: impl Iterator<Item = &'a Arc<LazyOp>>,
    ) {
        if replaced.is_empty() {
            return;
        }
        let ending = self.references_that_end(held);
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
            if let Some(place) = old.and_then(|old| unreachable.remove(&old.as_ptr()))
                && let input = &mut self.inputs[place]
                && (input.node.dtype(), input.node.sizes()) == (new.dtype(), new.sizes())
            {
                (input.donated_to, input.is_weight) = (Some(output), false);
            }
        }
    }

    /// For each node, how many references to it are dropped once the outputs are computed.
    fn references_that_end<'a>(
        &self,
        held: impl Iterator<Item = &'a Arc<LazyOp>>,
    ) -> FxHashMap<*const LazyNode, usize> {
        let outputs: FxHashSet<_> =
            self.outputs.iter().map(|(node, _)| Arc::as_ptr(node)).collect();
        let mut to_nodes = FxHashMap::<*const LazyNode, usize>::default();
        let mut to_ops = FxHashMap::<*const LazyOp, usize>::default();
        held.for_each(|op| *to_ops.entry(Arc::as_ptr(op)).or_default() += 1);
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
