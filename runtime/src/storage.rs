//! Storages, and tensors as views of them. A storage holds a graph node, never an address.

use crate::graph::{Action, Node, Step};
use crate::view;
use opwright_ir::{Error, Meta, Residence, Result, Scalar, Tensor, ensure};
use parking_lot::Mutex;
use std::sync::Arc;

pub(crate) struct Storage(Mutex<Contents>);

#[derive(Clone)]
struct Contents {
    /// The elements, in the logical shape that made them.
    node: Arc<Node>,
    /// Where they would lie in memory: dense, from offset 0. It is bookkeeping only.
    layout: Meta,
}

impl Storage {
    pub fn of(tensor: &Tensor) -> Result<Arc<Self>> {
        let storage = Arc::clone(tensor.storage()).downcast();
        storage.map_err(|_| Error::Invalid("The tensor does not come from this runtime.".into()))
    }

    pub fn node(&self) -> Arc<Node> {
        Arc::clone(&self.0.lock().node)
    }
}

/// A tensor on a new storage, with the values of `node`, which has its dtype and sizes.
pub(crate) fn new_tensor(node: Arc<Node>, meta: Meta) -> Result<Tensor> {
    let mut contents = Contents { node, layout: meta.clone() };
    if !view::is_whole(&meta) {
        let layout = Meta::contiguous(meta.dtype(), &[meta.extent()])?;
        let zeros = converted(value_of(&number(0.into()))?, &layout);
        contents = Contents { node: zeros, layout }.written(&meta, contents.node)?;
    }
    Ok(Tensor::new(meta, Arc::new(Storage(Mutex::new(contents)))))
}

/// A Python number in a tensor's place.
pub(crate) fn number(scalar: Scalar) -> Tensor {
    let layout = Meta::scalar(scalar.dtype()).with_residence(Residence::Number);
    let mut step = Step::new(Action::Number, []);
    step.numbers.push(scalar);
    let node = step.single_output(&layout);
    Tensor::new(layout.clone(), Arc::new(Storage(Mutex::new(Contents { node, layout }))))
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
    let Contents { node, layout } = Storage::of(tensor)?.0.lock().clone();
    if view::is_identity(&layout, tensor) {
        return Ok(node);
    }
    Ok(Step::new(Action::Read { layout, view: tensor.meta().clone() }, [node])
        .single_output(tensor))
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
    *contents = contents.written(target, update)?;
    Ok(())
}

impl Contents {
    fn written(&self, view: &Meta, update: Arc<Node>) -> Result<Self> {
        // What is overwritten whole depends on nothing old, and so recovers from a failed check.
        if view::is_whole(view) && view::bytes(view) >= view::bytes(&self.layout) {
            return Ok(Self { node: update, layout: view.clone() });
        }
        if view.numel() == 0 {
            return Ok(self.clone());
        }
        let layout = view::layout_to_hold(&self.layout, view)?;
        let action = Action::Write { layout: self.layout.clone(), view: view.clone() };
        let node = Step::new(action, [Arc::clone(&self.node), update]).single_output(&layout);
        Ok(Self { node, layout })
    }
}
