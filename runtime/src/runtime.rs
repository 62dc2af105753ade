//! The runtime's public face: tensors in, calls, and values out.

use crate::backend::Backend;
use crate::dispatch::Dispatcher;
use crate::error::Origin;
use crate::graph::{Engine, Held, Node, Scope};
use crate::{Error, OpTable, Options, RandomState, Report, Result, storage};
use opwright_ir::{self as ir, Arg, HostTensor, Meta, OpDef, Scalar, Tensor};
use parking_lot::Mutex;
use std::sync::Arc;

/// Runs ops lazily on one XLA device. Threads can share it.
///
/// A call checks its arguments and adds to a graph. The graph is compiled and run when a value is
/// read, at [`sync`](Self::sync), or when it has grown to a few thousand ops.
pub struct Runtime {
    ops: OpTable,
    pub(crate) engine: Engine,
    pub(crate) random: Mutex<RandomState>,
}

impl Runtime {
    /// A runtime that calls `ops` on `backend`.
    pub fn new(backend: Arc<dyn Backend>, ops: OpTable, options: Options) -> Self {
        Self { ops, engine: Engine::new(backend, options), random: Mutex::default() }
    }

    /// The ops that it can call.
    pub fn ops(&self) -> &OpTable {
        &self.ops
    }

    /// Calls the op with this full name, such as `aten::add.Tensor`, and gives the schema's returns.
    /// `args` are in the schema's order. Those left off the end, and any that is [`Arg::Default`],
    /// take their defaults.
    pub fn call(&self, op: &str, args: Vec<Arg>) -> Result<Vec<Arg>> {
        let op = self.ops.get(op).ok_or_else(|| Error::MissingOp { op: op.to_owned() })?;
        self.call_at(op, args, None)
    }

    /// Like [`call`](Self::call). Its errors, those found late too, say "called from `site`".
    pub fn call_at(
        &self,
        op: &'static OpDef,
        args: Vec<Arg>,
        site: Option<Arc<str>>,
    ) -> Result<Vec<Arg>> {
        if self.engine.pending.lock().is_full() {
            self.engine.compute(&[], Scope::Everything)?;
        }
        Dispatcher { runtime: self, origin: Origin { called: op.name, site } }.run(op, args)
    }

    /// Moves a tensor to the device.
    pub fn upload(&self, tensor: HostTensor) -> Result<Tensor> {
        self.upload_as(tensor, false)
    }

    /// Moves a tensor that many runs will read. A transpose of it is done once, and kept with it.
    pub fn upload_weight(&self, tensor: HostTensor) -> Result<Tensor> {
        self.upload_as(tensor, true)
    }

    fn upload_as(&self, tensor: HostTensor, is_weight: bool) -> Result<Tensor> {
        let meta = Meta::contiguous(tensor.dtype(), tensor.sizes())?;
        let held = Held::new(self.engine.backend.upload(tensor)?, is_weight);
        Ok(storage::new_tensor(Node::computed(held, &meta), meta)?)
    }

    /// A view of the storage of `tensor`. Its offset counts from the storage's start.
    pub fn view(&self, tensor: &Tensor, view: Meta) -> Result<Tensor> {
        Ok(storage::view_of(tensor, view)?)
    }

    /// The values of `tensor` on a new storage, laid out as `layout`, which has its dtype and sizes.
    pub fn copy(&self, tensor: &Tensor, layout: &Meta) -> Result<Tensor> {
        Ok(ir::Dispatch::copy(&self.outside_any_op(), tensor, layout)?)
    }

    /// Writes `source`, cast and broadcast, to the elements of `target`.
    pub fn assign(&self, target: &Tensor, source: &Tensor) -> Result<()> {
        Ok(ir::Dispatch::assign(&self.outside_any_op(), target, source)?)
    }

    fn outside_any_op(&self) -> Dispatcher<'_> {
        Dispatcher { runtime: self, origin: Origin { called: "", site: None } }
    }

    /// Computes a tensor, and copies it to the host.
    pub fn download(&self, tensor: &Tensor) -> Result<HostTensor> {
        Ok(self.download_all(std::slice::from_ref(tensor))?.swap_remove(0))
    }

    /// Computes several tensors in one graph, and copies them to the host.
    pub fn download_all(&self, tensors: &[Tensor]) -> Result<Vec<HostTensor>> {
        let nodes: Vec<_> = tensors.iter().map(storage::value_of).collect::<ir::Result<_>>()?;
        self.engine.download(&nodes)
    }

    /// The value of a tensor of one element.
    pub fn item(&self, tensor: &Tensor) -> Result<Scalar> {
        let only = if tensor.numel() == 1 { self.download(tensor)?.scalars().next() } else { None };
        only.ok_or_else(|| {
            ir::Error::Invalid(format!("{} is not one number.", tensor.meta())).into()
        })
    }

    /// Computes every live tensor and runs every pending check, and waits for that.
    pub fn sync(&self) -> Result<()> {
        let buffers = self.engine.compute(&[], Scope::Everything)?;
        Ok(buffers.iter().try_for_each(|buffer| self.engine.backend.wait(buffer))?)
    }

    /// The state from which the next random op draws.
    pub fn random_state(&self) -> RandomState {
        *self.random.lock()
    }

    /// Seeds the random ops, or restores a saved state.
    pub fn set_random_state(&self, state: RandomState) {
        *self.random.lock() = state;
    }

    /// The fallbacks and compiles so far.
    pub fn report(&self) -> Report {
        self.engine.report.lock().clone()
    }

    /// Starts the report anew.
    pub fn reset_report(&self) {
        *self.engine.report.lock() = Report::default();
    }
}
