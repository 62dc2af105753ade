//! The graph's nodes. A node's value never changes: it only goes from pending to computed or failed.

use super::Body;
use crate::Error;
use crate::backend::Buffer;
use crate::error::Origin;
use opwright_ir::{Arg, DType, Literal, Lower, Meta, OpDef, Relayout, Scalar};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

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
    pub role: Role,
    has_run: AtomicBool,
    /// The offsets of the views that were read from it before its first run.
    first_offsets: Mutex<FxHashSet<i64>>,
    /// The transposes of a weight that graphs have asked for.
    pub relaid: Mutex<Vec<(Relayout, Buffer)>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Plain,
    /// It was uploaded to be an input of many runs.
    Weight,
    /// A host kernel chose its size.
    SizedByData,
}

/// One piece of pending work, which the nodes of all its outputs share.
pub(crate) struct Step {
    pub action: Action,
    pub inputs: Vec<Arc<Node>>,
    /// The symbolic scalars.
    pub numbers: Vec<Scalar>,
    /// The seed and the counter of each random op.
    pub random: Vec<i64>,
    /// The longest chain of pending steps that ends here.
    pub depth: usize,
}

pub(crate) enum Action {
    Op(OpCall),
    /// Many steps that were recorded once.
    Replay(Arc<Body>),
    /// Within those steps, the input of the replay at this position.
    Argument(usize),
    /// The step's one number, as a 0-d tensor.
    Number,
    /// A cast and a broadcast.
    Convert(Meta),
    /// A view of a storage.
    Read {
        layout: Meta,
        view: Meta,
    },
    /// A run of a storage's elements, which starts at the step's one number.
    Window {
        layout: Meta,
        length: i64,
    },
    /// A storage, with such a run of it replaced by the second input.
    Paste {
        layout: Meta,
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
    pub default_float: DType,
    pub origin: Origin,
}

/// All that the action's StableHLO depends on.
impl Hash for Action {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self).hash(state);
        match self {
            Self::Op(call) => {
                (std::ptr::from_ref(call.op), &call.args, call.default_float).hash(state)
            }
            Self::Replay(body) => body.id.hash(state),
            Self::Argument(position) => position.hash(state),
            Self::Number => {}
            Self::Paste { layout } => layout.hash(state),
            Self::Window { layout, length } => (layout, length).hash(state),
            Self::Convert(target) => (target.dtype(), target.sizes()).hash(state),
            Self::Read { layout, view } | Self::Write { layout, view } => {
                (layout, view).hash(state)
            }
        }
    }
}

impl Held {
    pub fn new(buffer: Buffer, role: Role) -> Arc<Self> {
        let (has_run, first_offsets, relaid) = Default::default();
        Arc::new(Self { buffer, role, has_run, first_offsets, relaid })
    }

    /// Whether it is expected to be an input of many runs, as it is once it comes to a second.
    pub fn is_weight(&self) -> bool {
        self.role == Role::Weight || self.has_run()
    }

    pub fn has_run(&self) -> bool {
        self.has_run.load(Relaxed)
    }

    pub fn note_run(&self) {
        self.has_run.store(true, Relaxed);
    }

    /// Whether a view at `offset` is one of a series that moves from run to run, as the batches of
    /// a data set do. The parts of a weight are the same in each run.
    pub fn is_moving(&self, offset: i64) -> bool {
        let mut first_offsets = self.first_offsets.lock();
        if !self.has_run.load(Relaxed) {
            first_offsets.insert(offset);
        }
        !first_offsets.contains(&offset)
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

    /// Its buffer, or why it has none.
    pub fn held(&self) -> Result<Arc<Held>, Error> {
        match self.state() {
            State::Computed(held) => Ok(held),
            State::Failed(poison) => Err(poison),
            State::Pending { .. } => {
                Err(opwright_ir::Error::Invalid("A tensor was not computed.".into()).into())
            }
        }
    }

    /// Its buffer, if it is computed.
    pub fn if_computed(&self) -> Option<Arc<Held>> {
        if let State::Computed(held) = &*self.state.lock() { Some(Arc::clone(held)) } else { None }
    }

    /// The step that will compute it, if it is pending.
    pub(super) fn step(&self) -> Option<Arc<Step>> {
        if let State::Pending { step, .. } = &*self.state.lock() {
            Some(Arc::clone(step))
        } else {
            None
        }
    }

    pub fn is_pending(&self) -> bool {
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
        Self { action, inputs, numbers: Vec::new(), random: Vec::new(), depth }
    }

    /// Whether this one of its numbers is at a default of 1, as `alpha` is in a plain sum. That is
    /// no number of the program's, and compiling it in spares a product.
    pub(super) fn is_unit_factor(&self, index: usize) -> bool {
        let (Action::Op(call), Scalar::Int(1)) = (&self.action, self.numbers[index]) else {
            return false;
        };
        let operands = call.lower.operands.iter().copied();
        let position = operands.filter(|&at| matches!(call.args[at], Arg::Scalar(_))).nth(index);
        let default = position.and_then(|position| call.op.params[position].default);
        matches!(default, Some(Literal::Scalar(Scalar::Int(1))))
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
