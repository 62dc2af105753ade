//! The graph's nodes. A node's value never changes: it only goes from pending to computed or failed.

use crate::Error;
use crate::backend::Buffer;
use crate::error::Origin;
use opwright_ir::{Arg, DType, Lower, Meta, OpDef, Relayout, Scalar};
use parking_lot::Mutex;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// One tensor's worth of values, in row-major order.
pub(crate) struct Node {
    pub dtype: DType,
    pub sizes: Vec<i64>,
    state: Mutex<State>,
}

#[derive(Clone)]
pub(crate) enum State {
    Pending { step: Arc<Step>, output: usize },
    Computed(Arc<Held>),
    Failed(Error),
}

/// A buffer on the device.
pub(crate) struct Held {
    pub buffer: Buffer,
    /// Whether it is expected to be an input of many runs.
    pub is_weight: bool,
    /// The transposes of a weight that graphs have asked for.
    pub relaid: Mutex<Vec<(Relayout, Buffer)>>,
}

/// One piece of pending work, which the nodes of all its outputs share.
pub(crate) struct Step {
    pub action: Action,
    pub inputs: Vec<Arc<Node>>,
    /// The symbolic scalars.
    pub numbers: Vec<Scalar>,
    /// The seed and the counter of a random op.
    pub random: Option<[i64; 2]>,
    /// The longest chain of pending steps that ends here.
    pub depth: usize,
}

pub(crate) enum Action {
    Op(OpCall),
    /// The step's one number, as a 0-d tensor.
    Number,
    /// A cast and a broadcast.
    Convert(Meta),
    /// A view of a storage.
    Read {
        layout: Meta,
        view: Meta,
    },
    /// A storage, with a view of it replaced by the second input.
    Write {
        layout: Meta,
        view: Meta,
    },
}

pub(crate) struct OpCall {
    pub op: &'static OpDef,
    pub lower: &'static Lower,
    /// With a zero for each symbolic scalar, so that its value stays out of the cache key.
    pub args: Vec<Arg<Meta>>,
    pub outputs: Vec<Option<Meta>>,
    pub origin: Origin,
}

/// All that the action's StableHLO depends on.
impl Hash for Action {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self).hash(state);
        match self {
            Self::Op(call) => (std::ptr::from_ref(call.op), &call.args).hash(state),
            Self::Number => {}
            Self::Convert(target) => (target.dtype(), target.sizes()).hash(state),
            Self::Read { layout, view } | Self::Write { layout, view } => {
                (layout, view).hash(state)
            }
        }
    }
}

impl Held {
    pub fn new(buffer: Buffer, is_weight: bool) -> Arc<Self> {
        Arc::new(Self { buffer, is_weight, relaid: Mutex::default() })
    }
}

impl Node {
    pub fn computed(held: Arc<Held>, meta: &Meta) -> Arc<Self> {
        Self::new(State::Computed(held), meta)
    }

    fn new(state: State, meta: &Meta) -> Arc<Self> {
        Arc::new(Self {
            dtype: meta.dtype(),
            sizes: meta.sizes().to_vec(),
            state: Mutex::new(state),
        })
    }

    pub(super) fn state(&self) -> State {
        self.state.lock().clone()
    }

    pub(super) fn is_pending(&self) -> bool {
        matches!(*self.state.lock(), State::Pending { .. })
    }

    /// Of two threads that computed this node, the first decides.
    pub(super) fn settle(&self, outcome: Result<Arc<Held>, Error>) {
        let mut state = self.state.lock();
        if matches!(*state, State::Pending { .. }) {
            *state = outcome.map_or_else(State::Failed, State::Computed);
        }
    }

    pub(super) fn depth(&self) -> usize {
        if let State::Pending { step, .. } = &*self.state.lock() { step.depth } else { 0 }
    }
}

impl Step {
    pub fn new(action: Action, inputs: impl Into<Vec<Arc<Node>>>) -> Self {
        let inputs = inputs.into();
        let depth = 1 + inputs.iter().map(|input| input.depth()).max().unwrap_or(0);
        Self { action, inputs, numbers: Vec::new(), random: None, depth }
    }

    pub fn output(self: &Arc<Self>, output: usize, meta: &Meta) -> Arc<Node> {
        Node::new(State::Pending { step: Arc::clone(self), output }, meta)
    }

    pub fn single_output(self, meta: &Meta) -> Arc<Node> {
        Arc::new(self).output(0, meta)
    }
}

/// A loop, since dropping a long chain by recursion would overflow the stack.
impl Drop for Step {
    fn drop(&mut self) {
        while let Some(input) = self.inputs.pop() {
            if let Some(State::Pending { step, .. }) =
                Arc::into_inner(input).map(|node| node.state.into_inner())
                && let Some(mut step) = Arc::into_inner(step)
            {
                self.inputs.append(&mut step.inputs);
            }
        }
    }
}
