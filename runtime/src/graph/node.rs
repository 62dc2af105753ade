//! The graph's nodes. A node's value never changes: it only goes from pending to computed or failed.

use super::{CallDescription, DeviceBuffer, Effects, Subgraph};
use crate::error::CallOrigin;
use crate::{Error, ModuleStack};
use opwright_ir::{Arg, DType, Literal, Meta, Scalar};
use parking_lot::{Mutex, MutexGuard};
use smallvec::SmallVec;
use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

/// How many ops have been recorded in this process.
static CLOCK: AtomicU64 = AtomicU64::new(0);

/// The `time` of the next op.
pub(crate) fn now() -> u64 {
    CLOCK.load(Relaxed)
}

/// The value of one tensor, in row-major order: pending, computed or failed.
pub(crate) struct LazyNode {
    /// Only its dtype and its sizes count.
    meta: Meta,
    state: Mutex<NodeState>,
}

#[derive(Clone)]
pub(crate) enum NodeState {
    Pending { op: Arc<LazyOp>, output: usize },
    Computed(Arc<DeviceBuffer>),
    Failed(Arc<Poison>),
}

/// The failure of an op, which all that depends on it shares.
pub(crate) struct Poison {
    pub error: Error,
    /// That op's place in the order of recording.
    pub time: u64,
}

/// Recording is mostly allocation, so the usual op keeps its short lists in itself.
pub(crate) type Inputs = SmallVec<[Arc<LazyNode>; 3]>;

/// An op that has been recorded and not yet run. The nodes of all its outputs share it.
pub(crate) struct LazyOp {
    pub kind: LazyOpKind,
    pub inputs: Inputs,
    /// The scalar arguments that no shape rule depends on, and that can be run-time parameters.
    pub numbers: SmallVec<[Scalar; 1]>,
    /// The seed and the counter of each random op.
    pub random: Vec<i64>,
    /// Where it was called, if a profiler was on.
    pub modules: Option<ModuleStack>,
    /// The longest chain of pending ops that ends here.
    pub depth: usize,
    /// Whether a run that has begun is computing it.
    pub(super) is_claimed: AtomicBool,
    /// Whether its checks have passed already, so that its graph need not make them.
    pub(super) is_verified: bool,
    /// It has one if it has failed itself, or was recorded on an input that had.
    pub(super) poison: OnceLock<Arc<Poison>>,
    /// Its place in the order of recording.
    pub(super) time: u64,
}

#[derive(Clone)]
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
    /// A storage, with a view of it replaced by the second input.
    WriteView {
        layout: Meta,
        view: Meta,
    },
}

#[derive(Clone)]
pub(crate) struct RecordedCall {
    pub description: Arc<CallDescription>,
    pub origin: CallOrigin,
    pub effects: Effects,
}

impl std::ops::Deref for RecordedCall {
    type Target = CallDescription;

    fn deref(&self) -> &CallDescription {
        &self.description
    }
}

/// Hashes everything that the op's lowering depends on, but for the offset of a view.
impl Hash for LazyOpKind {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self).hash(state);
        match self {
            Self::Call(call) => state.write(&call.key),
            Self::Replay(subgraph) => subgraph.id.hash(state),
            Self::Argument(position) => position.hash(state),
            Self::Scalar => {}
            Self::Convert(target) => (target.dtype(), target.sizes()).hash(state),
            Self::ReadView { layout, view } | Self::WriteView { layout, view } => {
                let bits = (view.is_conjugated(), view.is_negated());
                (layout, view.dtype(), view.sizes(), view.strides(), bits).hash(state)
            }
        }
    }
}

impl LazyOpKind {
    /// The layout of the storage that it reads or writes a view of, and that view.
    pub(super) fn view(&self) -> Option<(&Meta, &Meta)> {
        match self {
            Self::ReadView { layout, view } | Self::WriteView { layout, view } => {
                Some((layout, view))
            }
            _ => None,
        }
    }
}

impl LazyNode {
    pub fn computed(data: Arc<DeviceBuffer>, meta: &Meta) -> Arc<Self> {
        Self::new(NodeState::Computed(data), meta)
    }

    fn new(state: NodeState, meta: &Meta) -> Arc<Self> {
        Arc::new(Self { meta: meta.clone(), state: Mutex::new(state) })
    }

    pub fn meta(&self) -> &Meta {
        &self.meta
    }

    pub fn dtype(&self) -> DType {
        self.meta.dtype()
    }

    pub fn sizes(&self) -> &[i64] {
        self.meta.sizes()
    }

    pub fn state(&self) -> NodeState {
        self.state.lock().clone()
    }

    /// Its state, which cannot change until this is dropped.
    pub(super) fn locked_state(&self) -> MutexGuard<'_, NodeState> {
        self.state.lock()
    }

    /// Its buffer, or why it has none.
    pub fn data(&self) -> Result<Arc<DeviceBuffer>, Error> {
        match self.state() {
            NodeState::Computed(data) => Ok(data),
            NodeState::Failed(poison) => Err(poison.error.clone()),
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

    pub fn poison(&self) -> Option<Arc<Poison>> {
        if let NodeState::Failed(poison) = &*self.state.lock() {
            Some(Arc::clone(poison))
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

    /// Stores the outcome of a run, unless it has one.
    pub(super) fn settle(&self, outcome: Result<Arc<DeviceBuffer>, Arc<Poison>>) {
        let mut state = self.state.lock();
        if matches!(*state, NodeState::Pending { .. }) {
            *state = outcome.map_or_else(NodeState::Failed, NodeState::Computed);
        }
    }

    /// Whether it is pending, and as cheap to make anew as to read, like a tensor of zeros.
    pub fn is_constant(&self) -> bool {
        matches!(&*self.state.lock(), NodeState::Pending { op, .. } if op.is_constant())
    }

    pub fn depth(&self) -> usize {
        if let NodeState::Pending { op, .. } = &*self.state.lock() { op.depth } else { 0 }
    }
}

impl LazyOp {
    pub fn new(kind: LazyOpKind, inputs: impl IntoIterator<Item = Arc<LazyNode>>) -> Self {
        let inputs: Inputs = inputs.into_iter().collect();
        let (mut depth, poison) = (1, OnceLock::new());
        for input in &inputs {
            match &*input.state.lock() {
                NodeState::Pending { op, .. } => depth = depth.max(op.depth + 1),
                NodeState::Failed(inherited) => _ = poison.set(Arc::clone(inherited)),
                NodeState::Computed(_) => {}
            }
        }
        Self {
            kind,
            inputs,
            numbers: SmallVec::new(),
            random: Vec::new(),
            modules: None,
            depth,
            is_claimed: false.into(),
            is_verified: false,
            poison,
            time: CLOCK.fetch_add(1, Relaxed),
        }
    }

    pub(super) fn is_constant(&self) -> bool {
        self.depth <= 2
            && self.random.is_empty()
            && !self.has_checks()
            && !matches!(self.kind, LazyOpKind::Replay(_) | LazyOpKind::Argument(_))
            && self.inputs.iter().all(|input| input.is_constant())
    }

    /// Whether it has checks that its graph must make.
    pub(super) fn has_checks(&self) -> bool {
        match &self.kind {
            LazyOpKind::Call(call) => call.effects.checks && !self.is_verified,
            LazyOpKind::Replay(subgraph) => subgraph.has_checks && !self.is_verified,
            _ => false,
        }
    }

    /// Marks it as failed, unless it is already.
    pub(super) fn fail(&self, error: Error) {
        self.poison.get_or_init(|| Arc::new(Poison { error, time: self.time }));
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
        let state = match self.poison.get() {
            Some(poison) => NodeState::Failed(Arc::clone(poison)),
            None => NodeState::Pending { op: Arc::clone(self), output },
        };
        LazyNode::new(state, meta)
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
