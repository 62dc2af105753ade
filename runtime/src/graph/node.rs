//! The graph's nodes. A node's value never changes: it only goes from pending to computed or failed.

use super::{Effects, Subgraph};
use crate::Error;
use crate::backend::Buffer;
use crate::error::CallOrigin;
use opwright_ir::{Arg, DType, Literal, Lower, Meta, OpDef, Relayout, Scalar};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The value of one tensor, in row-major order: pending, computed or failed.
pub(crate) struct LazyNode {
    pub dtype: DType,
    pub sizes: Vec<i64>,
    state: Mutex<NodeState>,
}

#[derive(Clone)]
pub(crate) enum NodeState {
    Pending { op: Arc<LazyOp>, output: usize },
    Computed(Arc<DeviceBuffer>),
    Failed(Error),
}

/// A buffer on the device, with what the runtime has learnt about its use.
pub(crate) struct DeviceBuffer {
    pub buffer: Buffer,
    pub role: BufferRole,
    has_run: AtomicBool,
    /// The offsets of the views that were read from it before its first run.
    first_offsets: Mutex<FxHashSet<i64>>,
    /// If it is a weight, the transposed copies of it that graphs have needed.
    pub relaid: Mutex<Vec<(Relayout, Buffer)>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum BufferRole {
    Plain,
    /// It was uploaded to be an input of many runs.
    Weight,
    /// It is the result of a fallback, and its size depends on the data.
    SizedByData,
}

/// An op that has been recorded and not yet run. The nodes of all its outputs share it.
pub(crate) struct LazyOp {
    pub kind: LazyOpKind,
    pub inputs: Vec<Arc<LazyNode>>,
    /// The scalar arguments that no shape rule depends on, and that can be run-time parameters.
    pub numbers: Vec<Scalar>,
    /// The seed and the counter of each random op.
    pub random: Vec<i64>,
    /// The longest chain of pending ops that ends here.
    pub depth: usize,
}

pub(crate) enum LazyOpKind {
    Call(RecordedCall),
    /// A call of a captured function.
    Replay(Arc<Subgraph>),
    /// Inside a captured function, its argument at this position.
    Argument(usize),
    /// The op's scalar, as a 0-d tensor.
    Scalar,
    /// A cast and a broadcast.
    Convert(Meta),
    /// A view of a storage.
    ReadView {
        layout: Meta,
        view: Meta,
    },
    /// `length` consecutive elements of a storage. The op's scalar is their offset.
    DynamicSlice {
        layout: Meta,
        length: i64,
    },
    /// A storage in which the second input replaces consecutive elements, from the offset in the
    /// op's scalar.
    DynamicUpdateSlice {
        layout: Meta,
    },
    /// A storage, with a view of it replaced by the second input.
    WriteView {
        layout: Meta,
        view: Meta,
    },
}

pub(crate) struct RecordedCall {
    pub op: &'static OpDef,
    pub lower: &'static Lower,
    /// With a zero for each symbolic scalar, so that its value stays out of the cache key.
    pub args: Vec<Arg<Meta>>,
    pub outputs: Vec<Option<Meta>>,
    pub default_float: DType,
    pub origin: CallOrigin,
    pub effects: Effects,
}

/// Hashes the call's signature, which decides its outputs and its effects.
impl Hash for RecordedCall {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (std::ptr::from_ref(self.op), &self.args, self.default_float).hash(state);
    }
}

/// Hashes everything that the op's lowering depends on.
impl Hash for LazyOpKind {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self).hash(state);
        match self {
            Self::Call(call) => call.hash(state),
            Self::Replay(subgraph) => subgraph.id.hash(state),
            Self::Argument(position) => position.hash(state),
            Self::Scalar => {}
            Self::DynamicUpdateSlice { layout } => layout.hash(state),
            Self::DynamicSlice { layout, length } => (layout, length).hash(state),
            Self::Convert(target) => (target.dtype(), target.sizes()).hash(state),
            Self::ReadView { layout, view } | Self::WriteView { layout, view } => {
                (layout, view).hash(state)
            }
        }
    }
}

impl DeviceBuffer {
    pub fn new(buffer: Buffer, role: BufferRole) -> Arc<Self> {
        let (has_run, first_offsets, relaid) = Default::default();
        Arc::new(Self { buffer, role, has_run, first_offsets, relaid })
    }

    /// Whether it was uploaded as a weight, or has already been an input of a run. Either way, more
    /// runs are expected to read it.
    pub fn is_weight(&self) -> bool {
        self.role == BufferRole::Weight || self.has_run()
    }

    pub fn has_run(&self) -> bool {
        self.has_run.load(Relaxed)
    }

    pub fn note_run(&self) {
        self.has_run.store(true, Relaxed);
    }

    /// Whether a view at `offset` is new since the buffer's first run. Offsets that change from run
    /// to run, like those of a data set's batches, become run-time parameters. Slices of a weight
    /// do not change.
    pub fn is_moving(&self, offset: i64) -> bool {
        let mut first_offsets = self.first_offsets.lock();
        if !self.has_run.load(Relaxed) {
            first_offsets.insert(offset);
        }
        !first_offsets.contains(&offset)
    }
}

impl LazyNode {
    pub fn computed(data: Arc<DeviceBuffer>, meta: &Meta) -> Arc<Self> {
        Self::new(NodeState::Computed(data), meta)
    }

    fn new(state: NodeState, meta: &Meta) -> Arc<Self> {
        Arc::new(Self {
            dtype: meta.dtype(),
            sizes: meta.sizes().to_vec(),
            state: Mutex::new(state),
        })
    }

    pub(super) fn state(&self) -> NodeState {
        self.state.lock().clone()
    }

    /// Its buffer, or why it has none.
    pub fn data(&self) -> Result<Arc<DeviceBuffer>, Error> {
        match self.state() {
            NodeState::Computed(data) => Ok(data),
            NodeState::Failed(poison) => Err(poison),
            NodeState::Pending { .. } => {
                Err(opwright_ir::Error::Invalid("A tensor was not computed.".into()).into())
            }
        }
    }

    /// Its buffer, if it is computed.
    pub fn if_computed(&self) -> Option<Arc<DeviceBuffer>> {
        if let NodeState::Computed(data) = &*self.state.lock() {
            Some(Arc::clone(data))
        } else {
            None
        }
    }

    /// The op that will compute it, if it is pending.
    pub(super) fn op(&self) -> Option<Arc<LazyOp>> {
        if let NodeState::Pending { op, .. } = &*self.state.lock() {
            Some(Arc::clone(op))
        } else {
            None
        }
    }

    pub fn is_pending(&self) -> bool {
        matches!(*self.state.lock(), NodeState::Pending { .. })
    }

    /// Stores the outcome of a run. If two threads computed this node, the first one's outcome
    /// stays.
    pub(super) fn settle(&self, outcome: Result<Arc<DeviceBuffer>, Error>) {
        let mut state = self.state.lock();
        if matches!(*state, NodeState::Pending { .. }) {
            *state = outcome.map_or_else(NodeState::Failed, NodeState::Computed);
        }
    }

    pub(super) fn depth(&self) -> usize {
        if let NodeState::Pending { op, .. } = &*self.state.lock() { op.depth } else { 0 }
    }
}

impl LazyOp {
    pub fn new(kind: LazyOpKind, inputs: impl Into<Vec<Arc<LazyNode>>>) -> Self {
        let inputs = inputs.into();
        let depth = 1 + inputs.iter().map(|input| input.depth()).max().unwrap_or(0);
        Self { kind, inputs, numbers: Vec::new(), random: Vec::new(), depth }
    }

    /// Whether scalar `index` is 1 and has the default 1, like `alpha` in a plain `add`. Such a
    /// scalar is always compiled in, which saves a multiplication.
    pub(super) fn is_unit_factor(&self, index: usize) -> bool {
        let (LazyOpKind::Call(call), Scalar::Int(1)) = (&self.kind, self.numbers[index]) else {
            return false;
        };
        let operands = call.lower.operands.iter().copied();
        let position = operands.filter(|&at| matches!(call.args[at], Arg::Scalar(_))).nth(index);
        let default = position.and_then(|position| call.op.params[position].default);
        matches!(default, Some(Literal::Scalar(Scalar::Int(1))))
    }

    pub fn output(self: &Arc<Self>, output: usize, meta: &Meta) -> Arc<LazyNode> {
        LazyNode::new(NodeState::Pending { op: Arc::clone(self), output }, meta)
    }

    pub fn single_output(self, meta: &Meta) -> Arc<LazyNode> {
        Arc::new(self).output(0, meta)
    }
}

/// Iterative, since dropping a long chain by recursion would overflow the stack.
impl Drop for LazyOp {
    fn drop(&mut self) {
        while let Some(input) = self.inputs.pop() {
            if let Some(NodeState::Pending { op, .. }) =
                Arc::into_inner(input).map(|node| node.state.into_inner())
                && let Some(mut op) = Arc::into_inner(op)
            {
                self.inputs.append(&mut op.inputs);
            }
        }
    }
}
