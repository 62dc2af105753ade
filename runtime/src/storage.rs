//! Storages, and tensors as views of them. A storage holds a graph node, never an address.

use crate::footprint::{Charge, Footprint};
use crate::graph::{BufferRole, Engine, LazyNode, LazyOp, LazyOpKind};
use crate::history::History;
use crate::view;
use opwright_ir::{DType, Error, Meta, Residence, Result, Scalar, Tensor, ensure};
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use std::sync::{Arc, Weak};

pub(crate) struct Storage(Mutex<StorageState>);

struct StorageState {
    contents: Contents,
    history: History,
    charge: Option<Charge>,
}

pub(crate) struct Contents {
    /// The elements, in the shape of the tensor that created or last overwrote the storage.
    pub node: Arc<LazyNode>,
    /// The strides that PyTorch would give them: dense, from offset 0. The device buffer is
    /// row-major regardless.
    layout: Meta,
}

impl Drop for StorageState {
    fn drop(&mut self) {
        self.charge.iter().for_each(|charge| charge.abandon(&self.contents.node));
    }
}

impl Storage {
    pub fn of(tensor: &Tensor) -> Result<&Self> {
        tensor.storage().downcast_ref().ok_or_else(foreign)
    }

    /// The storage of `tensor`, to be listed as pending, and the longest chain of ops or of writes that ends in it.
    pub fn as_pending(tensor: &Tensor) -> Result<(Weak<Self>, usize)> {
        let storage = Arc::clone(tensor.storage()).downcast::<Self>().map_err(|_| foreign())?;
        let StorageState { contents, history, .. } = &*storage.0.lock();
        let depth = contents.node.depth().max(history.len());
        Ok((Arc::downgrade(&storage), depth))
    }

    pub fn node(&self) -> Arc<LazyNode> {
        Arc::clone(&self.contents().node)
    }

    pub fn node_and_layout(&self) -> (Arc<LazyNode>, Meta) {
        let contents = self.contents();
        (Arc::clone(&contents.node), contents.layout.clone())
    }

    fn contents(&self) -> MappedMutexGuard<'_, Contents> {
        MutexGuard::map(self.0.lock(), |state| &mut state.contents)
    }

    /// Its value, if that is pending, or if its writes have yet to [end](Self::end_writes).
    pub fn unsettled_node(&self) -> Option<Arc<LazyNode>> {
        let StorageState { contents: Contents { node, .. }, history, .. } = &*self.0.lock();
        (history.len() > 0 || node.is_pending()).then(|| Arc::clone(node))
    }

    /// Calls `visit` with its value, and each earlier one that it keeps.
    pub fn visit_history(&self, mut visit: impl FnMut(&Arc<LazyNode>, &Arc<LazyNode>)) {
        let StorageState { contents, history, .. } = &*self.0.lock();
        history.nodes().for_each(|old| visit(&contents.node, old));
    }

    /// After a run, lets go of its earlier values, or goes back to one and gives the reason.
    pub fn end_writes(&self, is_sound: impl FnMut(&LazyNode) -> bool) -> crate::Result<()> {
        let StorageState { contents, history, charge } = &mut *self.0.lock();
        let outcome = history.resolve(contents, is_sound);
        // What could not be computed takes no memory, and may be far too large for a yardstick.
        charge.take_if(|_| contents.node.poison().is_some() || contents.node.is_constant());
        outcome
    }

    /// How often it has been written.
    pub fn writes(&self) -> u64 {
        self.0.lock().history.writes
    }
}

fn foreign() -> Error {
    Error::Invalid("The tensor does not come from this runtime.".into())
}

/// A tensor on a new storage, with the values of `node`, which has its dtype and sizes.
pub(crate) fn new_tensor(
    node: Arc<LazyNode>,
    meta: Meta,
    footprint: &Arc<Footprint>,
) -> Result<Tensor> {
    let contents = if view::is_whole(&meta) {
        Contents::new(node, meta.clone())
    } else {
        Contents::zeros(meta.dtype(), meta.extent())?.written(&meta, node)?
    };
    let charge = footprint.charge(view::bytes(&meta));
    Ok(contents.into_tensor(meta, charge))
}

/// A new storage of zeros, as a vector of its bytes.
pub(crate) fn allocate(bytes: i64, footprint: &Arc<Footprint>) -> Result<Tensor> {
    let contents = Contents::zeros(DType::U8, bytes)?;
    let meta = contents.layout.clone();
    Ok(contents.into_tensor(meta, footprint.charge(bytes)))
}

/// Cuts the storage of `tensor` to this length, or extends it with zeros.
pub(crate) fn resize(tensor: &Tensor, bytes: i64, footprint: &Arc<Footprint>) -> Result<()> {
    let StorageState { contents, history, charge } = &mut *Storage::of(tensor)?.0.lock();
    let (stored, dtype) = (view::bytes(&contents.layout), contents.layout.dtype());
    if stored != bytes {
        let dtype = if bytes % dtype.bytes() as i64 == 0 { dtype } else { DType::U8 };
        let mut resized = Contents::zeros(dtype, bytes / dtype.bytes() as i64)?;
        // An empty storage must not keep its old value alive: FSDP frees its weights in this way.
        if stored > 0 && bytes > 0 {
            resized.node = contents.read(&resized.layout)?;
        }
        charge.take().iter().for_each(|old| old.abandon(&contents.node));
        (*contents, *charge) = (resized, footprint.charge(bytes));
        history.clear();
    }
    Ok(())
}

/// Extends the storage of `tensor` with zeros, if it is too short for `view`.
pub(crate) fn grow(tensor: &Tensor, view: &Meta, footprint: &Arc<Footprint>) -> Result<()> {
    let stored = view::bytes(&Storage::of(tensor)?.contents().layout);
    resize(tensor, stored.max(view::bytes(view)), footprint)
}

/// A Python number that is passed for a `Tensor` argument: PyTorch's wrapped number.
pub(crate) fn number(scalar: Scalar) -> Tensor {
    let layout = Meta::scalar(scalar.dtype()).with_residence(Residence::Number);
    Contents::new(number_node(scalar, &layout), layout.clone()).into_tensor(layout, None)
}

/// `scalar`, cast and broadcast to `meta`.
pub(crate) fn filled(scalar: Scalar, meta: &Meta) -> Arc<LazyNode> {
    converted(number_node(scalar, &Meta::scalar(scalar.dtype())), meta)
}

fn number_node(scalar: Scalar, meta: &Meta) -> Arc<LazyNode> {
    let mut op = LazyOp::new(LazyOpKind::Scalar, []);
    op.numbers.push(scalar);
    op.single_output(meta)
}

/// Another view of the storage of `tensor`, which must hold all of it.
pub(crate) fn view_of(tensor: &Tensor, meta: Meta) -> Result<Tensor> {
    let stored = view::bytes(&Storage::of(tensor)?.contents().layout);
    let needed = view::bytes(&meta);
    ensure!(needed <= stored, "The view reaches {needed} bytes into a storage of {stored}.");
    Ok(Tensor::new(meta, Arc::clone(tensor.storage())))
}

/// The values of `tensor` as they are now.
pub(crate) fn value_of(tensor: &Tensor) -> Result<Arc<LazyNode>> {
    Storage::of(tensor)?.contents().read(tensor)
}

/// What to download for `tensor`, and whether that is its whole storage, to be cut on the host.
pub(crate) fn value_to_download(tensor: &Tensor) -> Result<(Arc<LazyNode>, bool)> {
    let contents = Storage::of(tensor)?.contents();
    if !view::is_identity(&contents.layout, tensor) && view::host::suits(&contents.layout, tensor) {
        return Ok((Arc::clone(&contents.node), true));
    }
    Ok((contents.read(tensor)?, false))
}

/// The values of `tensor`, as an op's input. A slice of a small fallback result whose size depends
/// on the data, such as `keep[:100]` after `nms`, is taken on the host. The graph then does not
/// depend on that size.
pub(crate) fn operand(tensor: &Tensor, engine: &Engine) -> crate::Result<Arc<LazyNode>> {
    let contents = Storage::of(tensor)?.contents();
    let Contents { node, layout } = &*contents;
    if tensor.numel() < layout.numel()
        && let Some(whole) = node.if_computed().filter(|data| data.role == BufferRole::SizedByData)
        && view::bytes(layout) <= view::host::SMALL_BYTES
        && view::host::suits(layout, tensor)
    {
        let part = view::host::cut(whole.share(&*engine.backend)?.bytes(), tensor)?;
        return Ok(LazyNode::computed(engine.upload(part, BufferRole::Plain)?, tensor));
    }
    Ok(contents.read(tensor)?)
}

/// `node`, cast and broadcast to the dtype and the sizes of `target`.
pub(crate) fn converted(node: Arc<LazyNode>, target: &Meta) -> Arc<LazyNode> {
    if node.dtype() == target.dtype() && node.sizes() == target.sizes() {
        return node;
    }
    LazyOp::new(LazyOpKind::Convert(target.clone()), [node]).single_output(target)
}

/// Gives `target` the values of `update`, which has its dtype and sizes.
pub(crate) fn write(target: &Tensor, update: Arc<LazyNode>) -> Result<()> {
    let repeats =
        target.sizes().iter().zip(target.strides()).any(|(&size, &stride)| size > 1 && stride == 0);
    ensure!(
        !repeats || target.numel() == 0,
        "Several elements of the tensor that is written share one place in memory. Clone it first."
    );
    let StorageState { contents, history, .. } = &mut *Storage::of(target)?.0.lock();
    let new = contents.written(target, update)?;
    Ok(history.replace(contents, new)?)
}

impl Contents {
    fn new(node: Arc<LazyNode>, layout: Meta) -> Self {
        Self { node, layout }
    }

    fn zeros(dtype: DType, length: i64) -> Result<Self> {
        let layout = Meta::contiguous(dtype, &[length])?;
        Ok(Self::new(filled(0.into(), &layout), layout))
    }

    fn into_tensor(self, meta: Meta, charge: Option<Charge>) -> Tensor {
        let state = StorageState { contents: self, history: History::new(), charge };
        Tensor::new(meta, Arc::new(Storage(Mutex::new(state))))
    }

    fn read(&self, view: &Meta) -> Result<Arc<LazyNode>> {
        if view::is_identity(&self.layout, view) {
            return Ok(Arc::clone(&self.node));
        }
        let kind = LazyOpKind::ReadView { layout: self.layout.clone(), view: view.clone() };
        Ok(LazyOp::new(kind, [Arc::clone(&self.node)]).single_output(view))
    }

    fn written(&self, view: &Meta, update: Arc<LazyNode>) -> Result<Self> {
        // A full overwrite does not depend on the old value, so it also clears a failed check.
        if view::is_whole(view) && view::bytes(view) >= view::bytes(&self.layout) {
            return Ok(Self::new(update, view.clone()));
        }
        if view.numel() == 0 {
            return Ok(Self::new(Arc::clone(&self.node), self.layout.clone()));
        }
        let layout = view::layout_to_hold(&self.layout, view)?;
        let kind = LazyOpKind::WriteView { layout: self.layout.clone(), view: view.clone() };
        let node = LazyOp::new(kind, [Arc::clone(&self.node), update]).single_output(&layout);
        Ok(Self::new(node, layout))
    }
}
