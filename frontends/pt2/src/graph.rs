//! A graph that is ready to run: names have become slots, and arguments are in schema order.

use crate::arithmetic::NumberFunction;
use crate::autocast::AutocastMode;
use crate::scan::Scan;
use crate::slices::AxisOrder;
use crate::vmap::VmapStep;
use opwright_ir::{Arg, DType, OpDef, Return};
use std::sync::Arc;

/// The position of a value among those of one graph.
pub(crate) type ValueSlot = usize;

pub(crate) struct ResolvedGraph {
    pub slots: usize,
    /// `None` for an input that nothing reads.
    pub inputs: Vec<Option<ValueSlot>>,
    pub nodes: Vec<ResolvedNode>,
    pub outputs: Vec<NodeInput>,
    pub has_vmap: bool,
}

pub(crate) struct ResolvedNode {
    pub kind: NodeKind,
    pub operands: Vec<NodeInput>,
    /// The slots that no later node reads. A tensor that is still held when its graph is computed
    /// becomes an output of the executable, which costs memory and prevents fusion.
    pub last_uses: Vec<ValueSlot>,
    /// For each result, with lists flattened: its slot, or `None` if nothing reads it.
    pub results: Vec<Option<ValueSlot>>,
    /// The dtype that the export recorded for the first result.
    pub dtype: Option<DType>,
    pub origin: Arc<str>,
}

pub(crate) enum NodeKind {
    Op(&'static OpDef),
    Arithmetic(NumberFunction),
    Block(ResolvedGraph),
    Autocast(ResolvedGraph, Option<AutocastMode>),
    /// The first operand chooses the graph that takes the others.
    Cond {
        then: ResolvedGraph,
        otherwise: ResolvedGraph,
    },
    /// Both graphs take all the operands. The body's outputs replace the first of them.
    WhileLoop {
        condition: ResolvedGraph,
        body: ResolvedGraph,
    },
    Scan(Scan),
    AssociativeScan(ResolvedGraph),
    /// With the order of its result's axes.
    Vmap(VmapStep, AxisOrder),
}

impl NodeKind {
    fn subgraphs(&self) -> impl Iterator<Item = &ResolvedGraph> {
        let graphs = match self {
            Self::Op(_) | Self::Arithmetic(_) | Self::Vmap(..) => [None, None],
            Self::Block(body)
            | Self::Autocast(body, _)
            | Self::Scan(Scan { body, .. })
            | Self::AssociativeScan(body) => [Some(body), None],
            Self::Cond { then: a, otherwise: b } | Self::WhileLoop { condition: a, body: b } => {
                [Some(a), Some(b)]
            }
        };
        graphs.into_iter().flatten()
    }

    /// Whether a run may skip its graphs.
    fn is_control_flow(&self) -> bool {
        matches!(
            self,
            Self::Cond { .. } | Self::WhileLoop { .. } | Self::Scan(_) | Self::AssociativeScan(_)
        )
    }
}

pub(crate) enum NodeInput {
    Constant(Arg),
    Value(ValueSlot),
    List(Vec<NodeInput>),
}

impl NodeInput {
    pub fn visit_slots(&self, visit: &mut impl FnMut(ValueSlot)) {
        match self {
            Self::Constant(_) => {}
            Self::Value(slot) => visit(*slot),
            Self::List(items) => items.iter().for_each(|item| item.visit_slots(visit)),
        }
    }
}

impl ResolvedGraph {
    /// Whether a node passes `test`, here or in a graph within.
    fn has(&self, test: &impl Fn(&NodeKind) -> bool) -> bool {
        let mut kinds = self.nodes.iter().map(|node| &node.kind);
        kinds.any(|kind| test(kind) || kind.subgraphs().any(|inner| inner.has(test)))
    }

    pub fn has_control_flow(&self) -> bool {
        self.has(&NodeKind::is_control_flow)
    }

    /// Whether it calls ops once for each slice of a tensor, so that a run's graph grows with the sizes.
    pub fn unrolls(&self) -> bool {
        self.has(&|kind| matches!(kind, NodeKind::Scan(_) | NodeKind::Vmap(..)))
    }

    /// Whether an op that writes an argument stands in a branch or a loop, which a run may skip.
    pub fn writes_in_control_flow(&self) -> bool {
        let writes = |kind: &NodeKind| matches!(kind, NodeKind::Op(op) if writes_an_argument(op));
        self.has(&|kind| kind.is_control_flow() && kind.subgraphs().any(|inner| inner.has(&writes)))
    }

    /// Works out when each value can be dropped, and which need not be kept at all.
    pub fn mark_last_uses(&mut self) {
        let mut is_read = vec![false; self.slots];
        for output in &self.outputs {
            output.visit_slots(&mut |slot| is_read[slot] = true);
        }
        for node in self.nodes.iter_mut().rev() {
            forget_unread(&mut node.results, &is_read);
            for operand in &node.operands {
                operand.visit_slots(&mut |slot| {
                    if !std::mem::replace(&mut is_read[slot], true) {
                        node.last_uses.push(slot);
                    }
                });
            }
        }
        forget_unread(&mut self.inputs, &is_read);
    }
}

fn forget_unread(slots: &mut [Option<ValueSlot>], is_read: &[bool]) {
    for slot in slots {
        slot.take_if(|slot| !is_read[*slot]);
    }
}

fn writes_an_argument(op: &OpDef) -> bool {
    let hands_back = op.returns.iter().any(|source| matches!(source, Return::Argument(_)));
    hands_back || !op.mutates.is_empty() || !op.itemwise_writes.is_empty()
}
