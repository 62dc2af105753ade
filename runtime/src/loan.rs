//! Lends tensors' elements to code outside the graph, such as a collective, with no copy where
//! the borrower is the only one who can see them change.

use crate::graph::{BufferRole, DeviceBuffer, LazyNode};
use crate::storage::{self, Storage};
use crate::{Result, Runtime, view};
use opwright_interpreter::Memory;
use opwright_ir::{Meta, Tensor};
use std::sync::Arc;

/// What a borrower does with a tensor.
#[doc(hidden)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    /// It writes the elements, where they lie if it can. Until [`Runtime::repay`], reading the tensor
    /// gives unspecified values.
    Update,
    /// It writes a copy, so the tensor keeps its values until [`Runtime::repay`].
    Replace,
}

/// A tensor's elements in host memory, in row-major order. No run overwrites them while this lives.
#[doc(hidden)]
pub struct Loan {
    memory: Arc<Memory>,
    node: Arc<LazyNode>,
    written: Option<Tensor>,
}

impl Loan {
    /// Where the elements are. They may be written only if the tensor was lent for that.
    pub fn start(&self) -> *mut u8 {
        self.memory.start()
    }
}

impl Runtime {
    /// Computes the tensors in one graph, and lends them.
    #[doc(hidden)]
    pub fn lend(&self, tensors: &[(Tensor, Access)]) -> Result<Vec<Loan>> {
        let values = tensors.iter().map(|(tensor, _)| storage::value_to_download(tensor));
        let (nodes, are_storages): (Vec<_>, Vec<_>) = values.collect::<Result<_, _>>()?;
        self.engine.read(&nodes, |_, _| Ok(()))?;
        let loans = nodes.into_iter().zip(are_storages).zip(tensors);
        loans
            .map(|((node, is_storage), (tensor, access))| {
                let node = if is_storage { self.cut(&node, tensor)? } else { node };
                let (memory, node) = match access {
                    Access::Read => (node.data()?.share(&*self.engine.backend)?, node),
                    Access::Update => self.writable(node, tensor)?,
                    Access::Replace => self.copied(&node)?,
                };
                Ok(Loan {
                    memory,
                    node,
                    written: (*access != Access::Read).then(|| tensor.clone()),
                })
            })
            .collect()
    }

    /// Gives a tensor that was lent for writing the values that its loan now has.
    #[doc(hidden)]
    pub fn repay(&self, loan: &Loan) -> Result<()> {
        let Some(target) = &loan.written else { return Ok(()) };
        let meta = Meta::contiguous(target.dtype(), target.sizes())?;
        let values = storage::new_tensor(Arc::clone(&loan.node), meta, &Arc::default())?;
        self.assign(target, &values)
    }

    fn cut(&self, storage: &LazyNode, tensor: &Tensor) -> Result<Arc<LazyNode>> {
        let whole = storage.data()?.share(&*self.engine.backend)?;
        let part = Arc::new(view::host::cut(whole.bytes(), tensor)?.into());
        Ok(LazyNode::computed(DeviceBuffer::on_host(part, BufferRole::Plain), tensor))
    }

    /// The memory of `node`, or of a copy if anything but `tensor` can reach it: an op that was
    /// recorded earlier must still read the old values.
    fn writable(
        &self,
        node: Arc<LazyNode>,
        tensor: &Tensor,
    ) -> Result<(Arc<Memory>, Arc<LazyNode>)> {
        let (backend, data) = (&*self.engine.backend, node.data()?);
        let holders = 1 + usize::from(Arc::ptr_eq(&Storage::of(tensor)?.node(), &node));
        if Arc::strong_count(&node) == holders
            && Arc::strong_count(&data) == 2
            && let Some(memory) = data.unshared_memory(backend)?
        {
            return Ok((memory, node));
        }
        self.copied(&node)
    }

    fn copied(&self, node: &LazyNode) -> Result<(Arc<Memory>, Arc<LazyNode>)> {
        let copy = Arc::new(Memory::copy_of(node.data()?.share(&*self.engine.backend)?.bytes())?);
        let data = DeviceBuffer::on_host(Arc::clone(&copy), BufferRole::Plain);
        Ok((copy, LazyNode::computed(data, node.meta())))
    }
}
