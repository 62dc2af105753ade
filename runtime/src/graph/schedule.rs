//! Collects the pending ops of a run. One traversal gives both the cache key and the arguments,
//! so the two cannot disagree, whatever other threads do meanwhile.

use super::{DeviceBuffer, LazyNode, LazyOp, LazyOpKind, NodeState, Poison};
use crate::Scalars;
use crate::view::moving::Motion;
use opwright_ir::{DType, HostTensor, Scalar};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// Where a value in a schedule comes from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum ValueRef {
    Input(usize),
    Output { op: usize, output: usize },
}

impl ValueRef {
    /// The place of the op that gives it.
    pub fn op(self) -> Option<usize> {
        if let Self::Output { op, .. } = self { Some(op) } else { None }
    }
}

#[derive(Clone, Copy, Hash)]
pub(super) enum ScalarArg {
    Constant(Scalar),
    /// A run-time parameter: an element of one of the schedule's packs.
    Packed {
        pack: usize,
        index: usize,
    },
}

type Sources = SmallVec<[ValueRef; 2]>;

pub(super) struct ScheduledOp {
    pub op: Arc<LazyOp>,
    pub inputs: Sources,
    /// The op's scalars, followed by its random seed and counter. A view that moves has its place here.
    pub numbers: SmallVec<[ScalarArg; 1]>,
    pub motion: Option<Motion>,
}

impl ScheduledOp {
    /// The ops of its subgraph if it is a replay, and else itself.
    pub fn expanded(&self) -> &[Self] {
        match &self.op.kind {
            LazyOpKind::Replay(subgraph) => &subgraph.schedule.ops,
            _ => std::slice::from_ref(self),
        }
    }
}

/// Hashes what the op computes from its inputs.
impl Hash for ScheduledOp {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let offset = self.op.kind.view().map(|(_, view)| self.motion.ok_or(view.offset()));
        (&self.op.kind, self.op.is_verified, offset, &self.inputs, &self.numbers).hash(state);
    }
}

pub(super) struct ScheduleInput {
    pub node: Arc<LazyNode>,
    pub data: Arc<DeviceBuffer>,
    pub is_weight: bool,
    /// The output that takes over its memory.
    pub donated_to: Option<usize>,
}

/// A snapshot of the ops of one run, in the order of recording. In that order no value is needed for
/// longer than the program kept it.
#[derive(Default)]
pub(super) struct Schedule {
    pub inputs: Vec<ScheduleInput>,
    /// The run-time scalars, in one list for each dtype.
    pub packs: Vec<(DType, Vec<Scalar>)>,
    pub ops: Vec<ScheduledOp>,
    pub outputs: Vec<(Arc<LazyNode>, ValueRef)>,
    /// The line of the user's program that caused the run.
    pub site: Option<Arc<str>>,
}

/// A `Hasher` that keeps every byte instead of mixing them, so that keys cannot collide.
#[derive(Default)]
pub(crate) struct CacheKey(pub Vec<u8>);

impl Hasher for CacheKey {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    /// Most are lengths, places and discriminants, which take one or two bytes in LEB128.
    #[inline]
    fn write_usize(&mut self, mut number: usize) {
        while number >= 0x80 {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.0.push(number as u8);
    }

    #[inline]
    fn write_i64(&mut self, number: i64) {
        self.write_usize(number as usize);
    }

    fn finish(&self) -> u64 {
        std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, &self.0)
    }
}

impl Schedule {
    pub fn key(&self) -> Vec<u8> {
        let mut key = CacheKey(Vec::with_capacity(128 * self.ops.len()));
        (self.inputs.len(), self.packs.len(), self.ops.len()).hash(&mut key);
        for ScheduleInput { node, is_weight, donated_to, .. } in &self.inputs {
            (node.dtype(), node.sizes(), is_weight, donated_to).hash(&mut key);
        }
        self.packs.iter().for_each(|(dtype, numbers)| (dtype, numbers.len()).hash(&mut key));
        self.ops.iter().for_each(|scheduled| scheduled.hash(&mut key));
        self.outputs.iter().for_each(|(_, source)| source.hash(&mut key));
        key.0
    }

    /// Its inputs, and then each of its packs as `upload` gives it.
    pub fn buffers(
        &self,
        upload: impl Fn(HostTensor) -> crate::Result<Arc<DeviceBuffer>>,
    ) -> crate::Result<Vec<Arc<DeviceBuffer>>> {
        let mut buffers: Vec<_> = self.inputs.iter().map(|input| Arc::clone(&input.data)).collect();
        for (dtype, numbers) in &self.packs {
            buffers.push(upload(HostTensor::from_scalars(
                *dtype,
                &[numbers.len() as i64],
                numbers,
            )?)?);
        }
        Ok(buffers)
    }

    /// The kind of each op, with each replay expanded into the ops of its subgraph.
    pub fn kinds(&self) -> impl Iterator<Item = &LazyOpKind> {
        self.ops.iter().flat_map(ScheduledOp::expanded).map(|scheduled| &scheduled.op.kind)
    }

    fn sort(&mut self) {
        let mut order: Vec<(u64, usize)> =
            self.ops.iter().map(|each| each.op.time).zip(0..).collect();
        order.sort();
        let mut places = vec![0; order.len()];
        order.iter().enumerate().for_each(|(new, &(_, old))| places[old] = new);
        let inputs = self.ops.iter_mut().flat_map(|each| &mut each.inputs);
        for source in inputs.chain(self.outputs.iter_mut().map(|(_, source)| source)) {
            if let ValueRef::Output { op, .. } = source {
                *op = places[*op];
            }
        }
        for old in 0..places.len() {
            while places[old] != old {
                let new = places[old];
                self.ops.swap(old, new);
                places.swap(old, new);
            }
        }
    }

    pub fn pack(&mut self, number: Scalar) -> ScalarArg {
        let known = self.packs.iter().position(|(dtype, _)| *dtype == number.dtype());
        let pack = known.unwrap_or_else(|| {
            self.packs.push((number.dtype(), Vec::new()));
            self.packs.len() - 1
        });
        self.packs[pack].1.push(number);
        ScalarArg::Packed { pack, index: self.packs[pack].1.len() - 1 }
    }
}

pub(super) struct Scheduler {
    scalars: Scalars,
    schedule: Schedule,
    /// The index of each op in the schedule.
    places: FxHashMap<*const LazyOp, usize>,
    /// The ops that depend on a failure. Each `Arc` keeps its address from being reused.
    failed: FxHashMap<*const LazyOp, (Arc<LazyOp>, Arc<Poison>)>,
    inputs: FxHashMap<*const DeviceBuffer, usize>,
    outputs: FxHashSet<*const LazyNode>,
    /// The ops that were seen to share no work with the schedule.
    unrelated: FxHashSet<*const LazyOp>,
}

impl Scheduler {
    /// It has room for about `ops` ops.
    pub fn new(scalars: Scalars, ops: usize) -> Self {
        let schedule = Schedule { ops: Vec::with_capacity(ops), ..Schedule::default() };
        let places = FxHashMap::with_capacity_and_hasher(ops, Default::default());
        let (failed, inputs, outputs, unrelated) = Default::default();
        Self { scalars, schedule, places, failed, inputs, outputs, unrelated }
    }

    pub fn finish(self) -> Schedule {
        let mut schedule = self.schedule;
        if !schedule.ops.is_sorted_by_key(|each| each.op.time) {
            schedule.sort();
        }
        schedule
    }

    /// Whether the schedule so far has `root`, or an op that it needs.
    pub fn shares_work_with(&mut self, root: &Arc<LazyOp>) -> bool {
        let is_known = |op| self.places.contains_key(&op) || self.failed.contains_key(&op);
        if is_known(Arc::as_ptr(root)) {
            return true;
        }
        let (mut open, mut seen) = (vec![Arc::clone(root)], FxHashSet::default());
        while let Some(op) = open.pop() {
            let address = Arc::as_ptr(&op);
            if is_known(address) {
                return true;
            }
            if !self.unrelated.contains(&address) && seen.insert(address) {
                open.extend(op.inputs.iter().filter_map(|input| input.op()));
            }
        }
        self.unrelated.extend(seen);
        false
    }

    /// Schedules an op even if no output needs it, as for its checks. One that depends on a failure
    /// is skipped: that failure has been raised already.
    pub fn add_root(&mut self, op: &Arc<LazyOp>) {
        _ = self.add_op(op);
    }

    /// Makes `node` an output if it is pending. If it depends on a failure, it fails now.
    pub fn add_output(&mut self, node: &Arc<LazyNode>) {
        let NodeState::Pending { op, output } = node.state() else { return };
        match self.add_op(&op) {
            Ok(op) if self.outputs.insert(Arc::as_ptr(node)) => {
                self.schedule.outputs.push((Arc::clone(node), ValueRef::Output { op, output }));
            }
            Ok(_) => {}
            Err(poison) => node.settle(Err(poison)),
        }
    }

    /// Whether `node` has a value, or may yet get one.
    pub fn is_sound(&mut self, node: &LazyNode) -> bool {
        match node.state() {
            NodeState::Computed(_) => true,
            NodeState::Failed(_) => false,
            NodeState::Pending { op, .. } => self.add_op(&op).is_ok(),
        }
    }

    /// Makes `node` the next output, even if it is computed or is one already.
    pub fn add_result(&mut self, node: &Arc<LazyNode>) -> Result<(), Arc<Poison>> {
        let source = match node.state() {
            NodeState::Failed(poison) => return Err(poison),
            NodeState::Computed(data) => self.input(node, &data),
            NodeState::Pending { op, output } => ValueRef::Output { op: self.add_op(&op)?, output },
        };
        self.schedule.outputs.push((Arc::clone(node), source));
        Ok(())
    }

    /// Schedules `root` after all that it depends on, and returns its index.
    pub fn add_op(&mut self, root: &Arc<LazyOp>) -> Result<usize, Arc<Poison>> {
        // An explicit stack, since a chain can be too long to recurse: each op, with the inputs
        // that are resolved so far.
        let mut open = SmallVec::<[(Arc<LazyOp>, Sources); 8]>::new();
        loop {
            while let Some((op, mut inputs)) = open.pop() {
                match self.resolve(&op, &mut inputs) {
                    Ok(Some(needed)) => open.extend([(op, inputs), (needed, Sources::new())]),
                    Ok(None) => self.place(op, inputs),
                    Err(poison) => _ = self.failed.insert(Arc::as_ptr(&op), (op, poison)),
                }
            }
            match self.place_of(root)? {
                Some(place) => return Ok(place),
                None => open.push((Arc::clone(root), Sources::new())),
            }
        }
    }

    /// Its index if it is scheduled, or the failure that it is known to depend on.
    fn place_of(&self, op: &Arc<LazyOp>) -> Result<Option<usize>, Arc<Poison>> {
        match self.failed.get(&Arc::as_ptr(op)) {
            Some((_, poison)) => Err(Arc::clone(poison)),
            None => Ok(self.places.get(&Arc::as_ptr(op)).copied()),
        }
    }

    /// Extends `sources` over the inputs of `op`, until one needs an op that is not yet scheduled.
    fn resolve(
        &mut self,
        op: &LazyOp,
        sources: &mut Sources,
    ) -> Result<Option<Arc<LazyOp>>, Arc<Poison>> {
        if let Some(poison) = op.poison.get() {
            return Err(Arc::clone(poison));
        }
        for input in &op.inputs[sources.len()..] {
            sources.push(match &*input.locked_state() {
                NodeState::Failed(poison) => return Err(Arc::clone(poison)),
                NodeState::Computed(data) => self.input(input, data),
                NodeState::Pending { op, output } => match self.place_of(op)? {
                    Some(op) => ValueRef::Output { op, output: *output },
                    None => return Ok(Some(Arc::clone(op))),
                },
            });
        }
        Ok(None)
    }

    fn input(&mut self, node: &Arc<LazyNode>, data: &Arc<DeviceBuffer>) -> ValueRef {
        let inputs = &mut self.schedule.inputs;
        ValueRef::Input(*self.inputs.entry(Arc::as_ptr(data)).or_insert_with(|| {
            let (node, data) = (Arc::clone(node), Arc::clone(data));
            inputs.push(ScheduleInput {
                is_weight: data.is_weight(),
                node,
                data,
                donated_to: None,
            });
            inputs.len() - 1
        }))
    }

    fn place(&mut self, op: Arc<LazyOp>, inputs: Sources) {
        let number = |(index, &number): (usize, &Scalar)| match self.scalars {
            Scalars::Parameters if !op.is_unit_factor(index) => self.schedule.pack(number),
            _ => ScalarArg::Constant(number),
        };
        let mut numbers: SmallVec<_> = op.numbers.iter().enumerate().map(number).collect();
        numbers.extend(op.random.iter().map(|&word| self.schedule.pack(word.into())));
        self.places.insert(Arc::as_ptr(&op), self.schedule.ops.len());
        self.schedule.ops.push(ScheduledOp { op, inputs, numbers, motion: None });
    }
}
