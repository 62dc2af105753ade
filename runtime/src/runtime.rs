//! The runtime's public API: uploads, op calls and downloads.

use crate::backend::Backend;
use crate::dispatch::Dispatcher;
use crate::error::CallOrigin;
use crate::graph::{BufferRole, Engine, LazyNode, RunScope};
use crate::{Error, OpTable, Options, RandomState, Report, Result, headroom, storage, view};
use opwright_ir::{self as ir, Arg, HostTensor, Meta, OpDef, Scalar, Tensor};
use parking_lot::Mutex;
use rustc_hash::FxHasher;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Runs ops lazily on one device. Threads can share it.
///
/// A call checks its arguments and adds to a graph. The graph runs when a value is read, at
/// [`sync`](Self::sync), or when it has too many ops or holds too much memory. It runs on the interpreter or on
/// XLA, as [`Options::compile`] says.
///
/// `opwright::start` gives one that has PyTorch's ops. With no ops, it still has tensors and views:
///
/// ```
/// use opwright_ir::{DType, HostTensor, Meta};
/// use opwright_runtime::backend::{BackendConfig, Download};
/// use opwright_runtime::{OpTable, Options, Runtime};
///
/// let backend = BackendConfig::from_env()?.start(Download::IfMissing)?;
/// let runtime = Runtime::new(backend, OpTable::default(), Options::default());
/// let matrix = runtime.upload(HostTensor::from_slice(&[2, 2], &[1_i64, 2, 3, 4])?)?;
/// let diagonal = runtime.view(&matrix, Meta::strided(DType::I64, &[2], &[3], 0)?)?;
/// assert_eq!(runtime.download(&diagonal)?.as_slice::<i64>()?, [1, 4]);
/// # Ok::<(), opwright_runtime::Error>(())
/// ```
pub struct Runtime {
    ops: Arc<OpTable>,
    pub(crate) engine: Engine,
    pub(crate) random: Mutex<RandomState>,
    strict: AtomicBool,
}

impl Runtime {
    /// A runtime that calls `ops` on `backend`.
    pub fn new(backend: Arc<dyn Backend>, ops: OpTable, options: Options) -> Self {
        let strict = options.strict.into();
        let engine = Engine::new(backend, options);
        Self { ops: ops.into(), engine, random: Mutex::default(), strict }
    }

    /// A runtime with the same ops and backend, which can neither compute nor fall back.
    pub(crate) fn for_capture(&self) -> Self {
        let mut engine = Engine::new(Arc::clone(&self.engine.backend), self.engine.options.clone());
        engine.is_capturing = true;
        Self { ops: Arc::clone(&self.ops), engine, random: Mutex::default(), strict: false.into() }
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
    #[doc(hidden)]
    pub fn call_at(
        &self,
        op: &'static OpDef,
        args: Vec<Arg>,
        site: Option<Arc<str>>,
    ) -> Result<Vec<Arg>> {
        self.call_drawing_at(op, args, site, None)
    }

    /// Like [`call`](Self::call), but each random op takes its state from `draw`, which must give
    /// another one each time.
    #[doc(hidden)]
    pub fn call_drawing(
        &self,
        op: &'static OpDef,
        args: Vec<Arg>,
        draw: &dyn Fn() -> RandomState,
    ) -> Result<Vec<Arg>> {
        self.call_drawing_at(op, args, None, Some(draw))
    }

    /// Both [`call_at`](Self::call_at) and [`call_drawing`](Self::call_drawing).
    #[doc(hidden)]
    pub fn call_drawing_at(
        &self,
        op: &'static OpDef,
        args: Vec<Arg>,
        site: Option<Arc<str>>,
        draw: Option<&dyn Fn() -> RandomState>,
    ) -> Result<Vec<Arg>> {
        self.cut_if_full(op, &args)?;
        Dispatcher { runtime: self, origin: CallOrigin { called: op.name, site }, draw }
            .run(op, args)
    }

    fn cut_if_full(&self, op: &'static OpDef, args: &[Arg]) -> Result<()> {
        let fingerprint = || {
            let mut hasher = FxHasher::default();
            op.name.hash(&mut hasher);
            args.iter().flat_map(Arg::tensors).for_each(|tensor| tensor.sizes().hash(&mut hasher));
            hasher.finish()
        };
        self.engine.cut_before(fingerprint)
    }

    /// Moves a tensor to the device.
    pub fn upload(&self, tensor: HostTensor) -> Result<Tensor> {
        self.upload_as(tensor, BufferRole::Plain)
    }

    /// Moves a tensor that many runs will read. A transpose of it is done once, and kept with it.
    pub fn upload_weight(&self, tensor: HostTensor) -> Result<Tensor> {
        self.upload_as(tensor, BufferRole::Weight)
    }

    fn upload_as(&self, tensor: HostTensor, role: BufferRole) -> Result<Tensor> {
        let meta = Meta::contiguous(tensor.dtype(), tensor.sizes())?;
        let data = self.engine.upload(tensor, role)?;
        Ok(storage::new_tensor(LazyNode::computed(data, &meta), meta, &self.engine.footprint)?)
    }

    /// A tensor laid out as `meta`, with this value in each element. Nothing is uploaded.
    #[doc(hidden)]
    pub fn full(&self, meta: Meta, value: Scalar) -> Result<Tensor> {
        Ok(storage::new_tensor(storage::filled(value, &meta), meta, &self.engine.footprint)?)
    }

    /// A storage of zeros, as a vector of its bytes, for a frontend that makes its own views.
    #[doc(hidden)]
    pub fn allocate(&self, bytes: i64) -> Result<Tensor> {
        Ok(storage::allocate(bytes, &self.engine.footprint)?)
    }

    /// Cuts the storage of `tensor` to this many bytes, or extends it with zeros.
    #[doc(hidden)]
    pub fn resize_storage(&self, tensor: &Tensor, bytes: i64) -> Result<()> {
        Ok(storage::resize(tensor, bytes, &self.engine.footprint)?)
    }

    /// A view of the storage of `tensor`. Its offset counts from the storage's start.
    pub fn view(&self, tensor: &Tensor, view: Meta) -> Result<Tensor> {
        Ok(storage::view_of(tensor, view)?)
    }

    /// The values of `tensor` on a new storage, laid out as `layout`, which has its dtype and sizes.
    #[doc(hidden)]
    pub fn copy(&self, tensor: &Tensor, layout: &Meta) -> Result<Tensor> {
        Ok(ir::Dispatch::copy(&self.outside_any_op(), tensor, layout)?)
    }

    /// The values of `tensor` as `dtype`, on a new storage that has its order of axes.
    #[doc(hidden)]
    pub fn cast(&self, tensor: &Tensor, dtype: ir::DType) -> Result<Tensor> {
        let strides = ir::dense_strides(tensor.sizes(), &ir::memory_order(tensor.strides()));
        self.copy(tensor, &Meta::strided(dtype, tensor.sizes(), &strides, 0)?)
    }

    /// Writes `source`, cast and broadcast, to the elements of `target`.
    #[doc(hidden)]
    pub fn assign(&self, target: &Tensor, source: &Tensor) -> Result<()> {
        Ok(ir::Dispatch::assign(&self.outside_any_op(), target, source)?)
    }

    fn outside_any_op(&self) -> Dispatcher<'_> {
        Dispatcher { runtime: self, origin: CallOrigin { called: "", site: None }, draw: None }
    }

    /// Computes a tensor, and copies it to the host.
    pub fn download(&self, tensor: &Tensor) -> Result<HostTensor> {
        Ok(self.download_all(std::slice::from_ref(tensor))?.swap_remove(0))
    }

    /// Computes several tensors in one graph, and copies them to the host.
    pub fn download_all(&self, tensors: &[Tensor]) -> Result<Vec<HostTensor>> {
        let (nodes, are_storages) = values_to_download(tensors)?;
        self.engine.read(&nodes, |place, data| {
            let node = &nodes[place];
            let whole = data.download(&*self.engine.backend, node.dtype(), node.sizes())?;
            if are_storages[place] {
                return Ok(view::host::cut(whole.bytes(), &tensors[place])?);
            }
            Ok(whole)
        })
    }

    /// The same, but `take` is shown the bytes of each tensor, with its place, where they lie.
    #[doc(hidden)]
    pub fn show_all(&self, tensors: &[Tensor], mut take: impl FnMut(usize, &[u8])) -> Result<()> {
        let (nodes, are_storages) = values_to_download(tensors)?;
        let shown = self.engine.read(&nodes, |place, data| {
            let whole = data.share(&*self.engine.backend)?;
            match are_storages[place] {
                true => take(place, view::host::cut(whole.bytes(), &tensors[place])?.bytes()),
                false => take(place, whole.bytes()),
            }
            Ok(())
        });
        shown.map(drop)
    }

    /// The value of a tensor of one element.
    pub fn item(&self, tensor: &Tensor) -> Result<Scalar> {
        let only = if tensor.numel() == 1 { self.download(tensor)?.scalars().next() } else { None };
        let refusal = match only {
            Some(Scalar::Int(bits @ ..0)) if tensor.dtype() == ir::DType::U64 => {
                format!("{} is beyond int64. Read it on the CPU.", bits.cast_unsigned())
            }
            Some(number) => return Ok(number),
            None => format!("{} is not one number.", tensor.meta()),
        };
        Err(ir::Error::Invalid(refusal).into())
    }

    /// Ends this thread's graph: starts to compute its live tensors, and runs its checks. The new
    /// values of storages take over the memory of the old ones.
    pub fn flush(&self) -> Result<()> {
        self.engine.end_graph(&[], RunScope::Thread)
    }

    /// A [`flush`](Self::flush) ahead of an optimizer's step. An optimizer's first step differs
    /// from its later ones. With the gradients in a graph of their own, only the small graph of the
    /// update is compiled twice.
    #[doc(hidden)]
    pub fn flush_gradients(&self) -> Result<()> {
        self.engine.end_graph(&[], RunScope::Gradients)
    }

    /// Does a [`flush`](Self::flush) of every thread's graph, and waits for it.
    pub fn sync(&self) -> Result<()> {
        self.engine.end_graph(&[], RunScope::Everything)?;
        self.engine.wait()
    }

    /// Runs the checks that no read has needed, and warns if one fails. Dropping the runtime does so too.
    #[doc(hidden)]
    pub fn report_unread_errors(&self) {
        if self.engine.pending.lock().has_checks()
            && let Err(error @ Error::Op(_)) = self.engine.compute(&[], RunScope::Checks)
        {
            self.engine
                .options
                .show_warning(&format!("An op failed, and nothing read its result. {error}"));
        }
    }

    /// How often the storage of `tensor` has been written.
    #[doc(hidden)]
    pub fn writes(&self, tensor: &Tensor) -> Result<u64> {
        Ok(storage::Storage::of(tensor)?.writes())
    }

    /// Gives back to the system the freed memory that was kept for later runs.
    pub fn release_memory(&self) {
        opwright_interpreter::blocks::release();
    }

    /// The free bytes and all the bytes of the memory that holds the tensors, if that is the host's.
    #[doc(hidden)]
    pub fn memory_info(&self) -> Option<[u64; 2]> {
        let is_host = self.engine.backend.target() != ir::Target::Accelerator;
        headroom::host_memory().filter(|_| is_host).map(|host| [host.free, host.total])
    }

    pub(crate) fn is_strict(&self) -> bool {
        self.strict.load(Relaxed)
    }

    /// Makes a fallback an error, or allows it, in every thread.
    pub fn set_strict(&self, strict: bool) {
        self.strict.store(strict, Relaxed);
    }

    /// For tests that share a process: reads `OPWRIGHT_COMPILE` again, and forgets which side each
    /// graph had reached.
    #[doc(hidden)]
    pub fn restart_policy(&self) {
        self.engine.restart_policy();
    }

    /// The state from which the next random op draws.
    pub fn random_state(&self) -> RandomState {
        *self.random.lock()
    }

    /// Takes the state of one random op from the stream.
    #[doc(hidden)]
    pub fn take_random_state(&self) -> RandomState {
        let [seed, counter] = self.random.lock().advance().map(i64::cast_unsigned);
        RandomState::new(seed, counter)
    }

    /// Seeds the random ops, or restores a saved state.
    pub fn set_random_state(&self, state: RandomState) {
        *self.random.lock() = state;
    }

    /// The runs, fallbacks and compiles so far.
    pub fn report(&self) -> Report {
        self.engine.report.lock().clone()
    }

    /// How many fallbacks the report has, without the cost of copying it.
    #[doc(hidden)]
    pub fn fallback_count(&self) -> usize {
        self.engine.report.lock().fallbacks.values().map(|each| each.count).sum()
    }

    /// Starts the report anew.
    pub fn reset_report(&self) {
        *self.engine.report.lock() = Report::default();
    }
}

fn values_to_download(tensors: &[Tensor]) -> ir::Result<(Vec<Arc<LazyNode>>, Vec<bool>)> {
    tensors.iter().map(storage::value_to_download).collect()
}

impl Drop for Runtime {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.report_unread_errors();
        }
    }
}
