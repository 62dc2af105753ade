//! Storages, and tensors as views of them. A storage holds a graph node, never an address.

use crate::graph::{Action, Node, Step};
use crate::view;
use opwright_ir::{DType, Error, Meta, Residence, Result, Scalar, Tensor, ensure};
use parking_lot::Mutex;
use std::sync::{Arc, Weak};

pub(crate) struct Storage(Mutex<Contents>);

#[derive(Clone)]
struct Contents {
    /// The elements, in the logical shape that made them.
    node: Arc<Node>,
    /// Where they would lie in memory: dense, from offset 0. It is bookkeeping only.
    layout: Meta,
    /// The last computed value before `node`, whose memory can be reused for it.
    replaced: Weak<Node>,
}

impl Storage {
    pub fn of(tensor: &Tensor) -> Result<Arc<Self>> {
        let storage = Arc::clone(tensor.storage()).downcast();
        storage.map_err(|_| Error::Invalid("The tensor does not come from this runtime.".into()))
    }

    pub fn node(&self) -> Arc<Node> {
        Arc::clone(&self.0.lock().node)
    }

    pub fn node_and_layout(&self) -> (Arc<Node>, Meta) {
        let contents = self.0.lock();
        (Arc::clone(&contents.node), contents.layout.clone())
    }

    pub fn node_and_replaced(&self) -> (Arc<Node>, Weak<Node>) {
        let contents = self.0.lock();
        (Arc::clone(&contents.node), contents.replaced.clone())
    }
}

/// A tensor on a new storage, with the values of `node`, which has its dtype and sizes.
pub(crate) fn new_tensor(node: Arc<Node>, meta: Meta) -> Result<Tensor> {
    let contents = if view::is_whole(&meta) {
        Contents::new(node, meta.clone())
    } else {
        Contents::zeros(meta.dtype(), meta.extent())?.written(&meta, node)?
    };
    Ok(contents.into_tensor(meta))
}

/// A new storage of zeros, as a vector of its bytes.
pub(crate) fn allocate(bytes: i64) -> Result<Tensor> {
    let contents = Contents::zeros(DType::U8, bytes)?;
    let meta = contents.layout.clone();
    Ok(contents.into_tensor(meta))
}

/// Cuts the storage of `tensor` to this length, or extends it with zeros.
pub(crate) fn resize(tensor: &Tensor, bytes: i64) -> Result<()> {
    let storage = Storage::of(tensor)?;
    let mut contents = storage.0.lock();
    let (held, dtype) = (view::bytes(&contents.layout), contents.layout.dtype());
    if held != bytes {
        let dtype = if bytes % dtype.bytes() as i64 == 0 { dtype } else { DType::U8 };
        let mut resized = Contents::zeros(dtype, bytes / dtype.bytes() as i64)?;
        if held > 0 {
            resized.node = contents.clone().read(&resized.layout)?;
        }
        *contents = resized;
    }
    Ok(())
}

/// A Python number in a tensor's place.
pub(crate) fn number(scalar: Scalar) -> Tensor {
    let layout = Meta::scalar(scalar.dtype()).with_residence(Residence::Number);
    Contents::new(number_node(scalar, &layout), layout.clone()).into_tensor(layout)
}

/// `scalar`, cast and broadcast to `meta`.
pub(crate) fn filled(scalar: Scalar, meta: &Meta) -> Arc<Node> {
    converted(number_node(scalar, &Meta::scalar(scalar.dtype())), meta)
}

fn number_node(scalar: Scalar, meta: &Meta) -> Arc<Node> {
    let mut step = Step::new(Action::Number, []);
    step.numbers.push(scalar);
    step.single_output(meta)
}

/// Another view of the storage of `tensor`, which must hold all of it.
pub(crate) fn view_of(tensor: &Tensor, meta: Meta) -> Result<Tensor> {
    let held = view::bytes(&Storage::of(tensor)?.0.lock().layout);
    let needed = view::bytes(&meta);
    ensure!(needed <= held, "The view reaches {needed} bytes into a storage of {held}.");
    Ok(Tensor::new(meta, Arc::clone(tensor.storage())))
}

/// The values of `tensor` as they are now.
pub(crate) fn value_of(tensor: &Tensor) -> Result<Arc<Node>> {
    let contents = Storage::of(tensor)?.0.lock().clone();
    contents.read(tensor)
}

/// What to download for `tensor`, and whether that is its whole storage, to be cut on the host.
pub(crate) fn value_to_download(tensor: &Tensor) -> Result<(Arc<Node>, bool)> {
    let contents = Storage::of(tensor)?.0.lock().clone();
    if !view::is_identity(&contents.layout, tensor) && view::host::suits(&contents.layout, tensor) {
        return Ok((contents.node, true));
    }
    Ok((contents.read(tensor)?, false))
}

/// `node`, cast and broadcast to the dtype and the sizes of `target`.
pub(crate) fn converted(node: Arc<Node>, target: &Meta) -> Arc<Node> {
    if node.dtype == target.dtype() && node.sizes == target.sizes() {
        return node;
    }
    Step::new(Action::Convert(target.clone()), [node]).single_output(target)
}

/// Gives `target` the values of `update`, which has its dtype and sizes.
pub(crate) fn write(target: &Tensor, update: Arc<Node>) -> Result<()> {
    let repeats =
        target.sizes().iter().zip(target.strides()).any(|(&size, &stride)| size > 1 && stride == 0);
    ensure!(
        !repeats || target.numel() == 0,
        "Several elements of the tensor that is written share one place in memory. Clone it first."
    );
    let storage = Storage::of(target)?;
    let mut contents = storage.0.lock();
    let old = &contents.node;
    let replaced = if old.is_pending() { contents.replaced.clone() } else { Arc::downgrade(old) };
    *contents = Contents { replaced, ..contents.written(target, update)? };
    Ok(())
}

impl Contents {
    fn new(node: Arc<Node>, layout: Meta) -> Self {
        Self { node, layout, replaced: Weak::new() }
    }

    fn zeros(dtype: DType, length: i64) -> Result<Self> {
        let layout = Meta::contiguous(dtype, &[length])?;
        Ok(Self::new(filled(0.into(), &layout), layout))
    }

    fn into_tensor(self, meta: Meta) -> Tensor {
        Tensor::new(meta, Arc::new(Storage(Mutex::new(self))))
    }

    fn read(self, view: &Meta) -> Result<Arc<Node>> {
        let Self { node, layout, .. } = self;
        if view::is_identity(&layout, view) {
            return Ok(node);
        }
        let is_within = view.dtype() == layout.dtype() && view.extent() <= layout.numel();
        if view.offset() > 0
            && view.numel() > 0
            && is_within
            && !node.is_pending()
            && node.held().is_ok_and(|held| held.is_moving(view.offset()))
        {
            // The offset becomes a number, so that the next one compiles nothing.
            let length = view.extent() - view.offset();
            let mut step = Step::new(Action::Window { layout, length }, [node]);
            step.numbers.push(view.offset().into());
            let window = Meta::contiguous(view.dtype(), &[length])?;
            let from_start = view.with_geometry(view.sizes(), view.strides(), 0)?;
            return Self::new(step.single_output(&window), window).read(&from_start);
        }
        Ok(Step::new(Action::Read { layout, view: view.clone() }, [node]).single_output(view))
    }

    fn written(&self, view: &Meta, update: Arc<Node>) -> Result<Self> {
        // What is overwritten whole depends on nothing old, and so recovers from a failed check.
        if view::is_whole(view) && view::bytes(view) >= view::bytes(&self.layout) {
            return Ok(Self::new(update, view.clone()));
        }
        if view.numel() == 0 {
            return Ok(self.clone());
        }
        let layout = view::layout_to_hold(&self.layout, view)?;
        let action = Action::Write { layout: self.layout.clone(), view: view.clone() };
        let node = Step::new(action, [Arc::clone(&self.node), update]).single_output(&layout);
        Ok(Self::new(node, layout))
    }
}
