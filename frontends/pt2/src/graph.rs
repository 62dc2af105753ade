//! A graph as it is run: names have become slots, and arguments are in their schema's order.

use crate::arithmetic::Function;
use crate::autocast::Autocast;
use opwright_ir::{Arg, DType, OpDef};
use std::sync::Arc;

/// The position of a value among those of one graph.
pub(crate) type Slot = usize;

pub(crate) struct Graph {
    pub slots: usize,
    /// `None` for an input that nothing reads.
    pub inputs: Vec<Option<Slot>>,
    pub steps: Vec<Step>,
    pub outputs: Vec<Operand>,
}

pub(crate) struct Step {
    pub action: Action,
    pub operands: Vec<Operand>,
    /// The slots that no later step reads. A tensor that is still held when its graph is computed
    /// becomes an output of the executable, which costs memory and prevents fusion.
    pub last_uses: Vec<Slot>,
    /// For each result, with lists flattened: its slot, or `None` if nothing reads it.
    pub results: Vec<Option<Slot>>,
    /// The dtype that the export recorded for the first result.
    pub dtype: Option<DType>,
    pub origin: Arc<str>,
}

pub(crate) enum Action {
    Op(&'static OpDef),
    Arithmetic(Function),
    Block(Graph),
    Autocast(Graph, Option<Autocast>),
    /// The first operand chooses the graph that takes the others.
    Cond {
        then: Graph,
        otherwise: Graph,
    },
    /// Both graphs take all the operands. The body's outputs replace the first of them.
    WhileLoop {
        condition: Graph,
        body: Graph,
    },
}

pub(crate) enum Operand {
    Constant(Arg),
    Value(Slot),
    List(Vec<Operand>),
}

impl Operand {
    fn visit_slots(&self, visit: &mut impl FnMut(Slot)) {
        match self {
            Self::Constant(_) => {}
            Self::Value(slot) => visit(*slot),
            Self::List(items) => items.iter().for_each(|item| item.visit_slots(visit)),
        }
    }
}

impl Graph {
    /// Works out when each value can be dropped, and which need not be kept at all.
    pub fn mark_last_uses(&mut self) {
        let mut is_read = vec![false; self.slots];
        for output in &self.outputs {
            output.visit_slots(&mut |slot| is_read[slot] = true);
        }
        for step in self.steps.iter_mut().rev() {
            forget_unread(&mut step.results, &is_read);
            for operand in &step.operands {
                operand.visit_slots(&mut |slot| {
                    if !std::mem::replace(&mut is_read[slot], true) {
                        step.last_uses.push(slot);
                    }
                });
            }
        }
        forget_unread(&mut self.inputs, &is_read);
    }
}

fn forget_unread(slots: &mut [Option<Slot>], is_read: &[bool]) {
    for slot in slots {
        slot.take_if(|slot| !is_read[*slot]);
    }
}
