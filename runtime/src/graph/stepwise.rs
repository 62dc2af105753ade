//! Lowers pending ops into an open graph a few at a time, as an export does around its regions.

use super::lower::{OpOutputs, lower_alone};
use super::{Engine, LazyNode, LazyOp, LazyOpKind, NodeState};
use crate::{Error, Result};
use opwright_ir::{Graph, Meta, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

/// The ops that have been lowered, with their outputs.
#[derive(Default)]
pub(crate) struct LoweredOps {
    /// In the order of lowering. Each `Arc` keeps its address from being reused.
    ops: Vec<Arc<LazyOp>>,
    outputs: FxHashMap<*const LazyOp, OpOutputs>,
}

impl LoweredOps {
    /// A node that stands for `value`.
    pub fn node(&mut self, value: Value, meta: &Meta) -> Arc<LazyNode> {
        let op = Arc::new(LazyOp::new(LazyOpKind::Argument(0), []));
        self.add(&op, vec![Some(value)]);
        op.output(0, meta)
    }

    pub fn value(&self, node: &LazyNode) -> Result<Value> {
        let NodeState::Pending { op, output } = node.state() else {
            return Err(Error::Uncapturable);
        };
        let outputs = self.outputs.get(&Arc::as_ptr(&op));
        outputs.and_then(|outputs| *outputs.get(output)?).ok_or(Error::Uncapturable)
    }

    /// The ops that `wanted` and the checks of `engine` still need, in the order of recording.
    pub fn needed(&self, engine: &Engine, wanted: &[Arc<LazyNode>]) -> Vec<Arc<LazyOp>> {
        let checks = engine.pending.lock().take_checks(|_, _| true).into_iter().map(|(op, _)| op);
        let mut open: Vec<_> = wanted.iter().filter_map(|node| node.op()).chain(checks).collect();
        let (mut needed, mut seen) = (Vec::new(), FxHashSet::default());
        while let Some(op) = open.pop() {
            let address = Arc::as_ptr(&op);
            if !self.outputs.contains_key(&address) && seen.insert(address) {
                open.extend(op.inputs.iter().filter_map(|input| input.op()));
                needed.push(op);
            }
        }
        needed.sort_by_key(|op| op.time);
        needed
    }

    /// Lowers `op`, whose inputs have been. `random` is its seed and its counter, if it draws.
    pub fn lower(&mut self, graph: &Graph, op: &Arc<LazyOp>, random: &[Value]) -> Result<()> {
        let inputs = op.inputs.iter().map(|input| self.value(input));
        let outputs = lower_alone(graph, op, &inputs.collect::<Result<Vec<_>>>()?, random)?;
        self.add(op, outputs);
        Ok(())
    }

    pub fn count(&self) -> usize {
        self.ops.len()
    }

    /// Forgets all but the first `count` ops, as when the region that holds their values ends.
    pub fn truncate(&mut self, count: usize) {
        for op in self.ops.drain(count..) {
            self.outputs.remove(&Arc::as_ptr(&op));
        }
    }

    fn add(&mut self, op: &Arc<LazyOp>, outputs: OpOutputs) {
        self.outputs.insert(Arc::as_ptr(op), outputs);
        self.ops.push(Arc::clone(op));
    }
}
