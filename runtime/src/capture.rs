//! Traces a function once, so that each later call of it adds a single op to the lazy graph.

use crate::dispatch::Dispatcher;
use crate::error::CallOrigin;
use crate::graph::{CompileRequest, LazyNode, LazyOp, LazyOpKind, Subgraph};
use crate::storage::{self, Storage};
use crate::{RandomState, Result, Runtime, view};
use opwright_ir::{self as ir, Meta, Tensor, ensure};
use std::sync::Arc;

/// A loop's graph settles by its third step, once its weights are known and its optimizer has a state.
const REQUESTED_GRAPHS: usize = 3;

/// A function that is being recorded. It must not write to its arguments.
#[doc(hidden)]
pub struct Capture {
    /// The runtime that the function must call. There, reading a value or falling back gives
    /// `Error::Uncapturable`.
    pub runtime: Runtime,
    /// The placeholder tensors to pass to the function.
    pub stand_ins: Vec<Tensor>,
    nodes: Vec<Arc<LazyNode>>,
}

/// A traced function. It serves arguments with the traced dtypes, sizes and strides, at any offset.
#[doc(hidden)]
pub struct Captured {
    subgraph: Arc<Subgraph>,
    arguments: Vec<Meta>,
    /// The layout of each storage that the function creates.
    layouts: Vec<Meta>,
    /// Each result, as the index of its base and a view of that base. The indices count the
    /// arguments first, then the new storages.
    results: Vec<(usize, Meta)>,
    /// The most bytes that its tensors held at once, which is what eager PyTorch would need.
    peak: usize,
}

/// The layout of a storage that starts at the first element of `tensor`, and holds all of it.
fn reach_of(tensor: &Meta) -> ir::Result<Meta> {
    let moved = at_offset(tensor, 0)?;
    if view::is_whole(&moved) {
        return Meta::strided(tensor.dtype(), tensor.sizes(), tensor.strides(), 0);
    }
    Meta::contiguous(tensor.dtype(), &[moved.extent()])
}

fn at_offset(meta: &Meta, offset: i64) -> ir::Result<Meta> {
    meta.with_geometry(meta.sizes(), meta.strides(), offset)
}

impl Capture {
    /// Starts a recording for arguments like these.
    pub fn new(runtime: &Runtime, arguments: &[Tensor]) -> Result<Self> {
        let (mut stand_ins, mut nodes) = (Vec::new(), Vec::new());
        for (position, argument) in arguments.iter().enumerate() {
            let reach = reach_of(argument)?;
            let node = LazyOp::new(LazyOpKind::Argument(position), []).single_output(&reach);
            let whole = storage::new_tensor(Arc::clone(&node), reach, &Arc::default())?;
            stand_ins.push(Tensor::new(at_offset(argument, 0)?, whole.storage().clone()));
            nodes.push(node);
        }
        Ok(Self { runtime: runtime.for_capture(), stand_ins, nodes })
    }

    /// Whether its tensors together are so large that a graph would have ended on them.
    pub fn is_heavy(&self) -> bool {
        self.runtime.engine.footprint.could_end_a_graph()
    }

    /// Ends the recording of a function that gave `results`. If it `is_requested`, the first graphs
    /// that replay it are compiled before they run.
    pub fn finish(&self, results: &[Tensor], is_requested: bool) -> Result<Captured> {
        for (stand_in, node) in self.stand_ins.iter().zip(&self.nodes) {
            require_unwritten(stand_in, node)?;
        }
        let mut bases: Vec<&Tensor> = self.stand_ins.iter().collect();
        let (mut outputs, mut layouts, mut views) = (Vec::new(), Vec::new(), Vec::new());
        for result in results {
            let known = bases.iter().position(|base| base.shares_storage_with(result));
            views.push((known.unwrap_or(bases.len()), result.meta().clone()));
            if known.is_none() {
                let (node, layout) = Storage::of(result)?.node_and_layout();
                bases.push(result);
                outputs.push(node);
                layouts.push(layout);
            }
        }
        Ok(Captured {
            subgraph: Arc::new(Subgraph::new(
                &self.runtime.engine,
                &outputs,
                is_requested.then(|| CompileRequest::new(REQUESTED_GRAPHS)),
            )?),
            arguments: self.stand_ins.iter().map(|each| each.meta().clone()).collect(),
            layouts,
            results: views,
            peak: self.runtime.engine.footprint.peak(),
        })
    }
}

fn require_unwritten(stand_in: &Tensor, node: &Arc<LazyNode>) -> ir::Result<()> {
    ensure!(Arc::ptr_eq(&Storage::of(stand_in)?.node(), node), "A capture wrote to its argument.");
    Ok(())
}

impl Captured {
    /// How many ops it has.
    pub fn ops(&self) -> usize {
        self.subgraph.len()
    }

    /// Whether it draws random numbers.
    pub fn draws(&self) -> bool {
        self.subgraph.draws() > 0
    }

    /// Whether it was recorded for arguments like these.
    pub fn fits(&self, arguments: &[Tensor]) -> bool {
        let fits = |(known, given): (&Meta, &Tensor)| {
            known == given.meta() || at_offset(given, 0).is_ok_and(|given| *known == given)
        };
        self.arguments.len() == arguments.len() && self.arguments.iter().zip(arguments).all(fits)
    }

    /// Adds one call to the graph of `runtime`. The arguments must [fit](Self::fits).
    pub fn replay(
        &self,
        runtime: &Runtime,
        arguments: &[Tensor],
        draw: &dyn Fn() -> RandomState,
    ) -> Result<Vec<Tensor>> {
        runtime.engine.cut_before(|| self.subgraph.id)?;
        runtime.engine.footprint.pass_through(self.peak);
        let origin = CallOrigin { called: "", site: None };
        let dispatcher = Dispatcher { runtime, origin, draw: Some(draw) };
        let op = self.op(arguments, &dispatcher)?;
        let needs = op.replay_needs();
        let op = runtime.engine.admit(op, &needs)?;
        runtime
            .engine
            .pending
            .lock()
            .add_ops(self.subgraph.len().saturating_sub(self.layouts.len()));
        let mut bases = arguments.to_vec();
        for (output, layout) in self.layouts.iter().enumerate() {
            bases.push(dispatcher.new_tensor(op.output(output, layout), layout.clone())?);
        }
        runtime.engine.await_checks(op, &needs)?;
        let result = |(base, view): &(usize, Meta)| {
            let base = &bases[*base];
            let start = base.offset() * base.dtype().bytes() as i64 / view.dtype().bytes() as i64;
            Ok(Tensor::new(at_offset(view, start + view.offset())?, base.storage().clone()))
        };
        self.results.iter().map(result).collect()
    }

    fn op(&self, arguments: &[Tensor], dispatcher: &Dispatcher) -> ir::Result<LazyOp> {
        let mut inputs: Vec<_> = self.subgraph.constants().collect();
        for argument in arguments {
            if view::is_whole(argument) {
                inputs.push(storage::value_of(argument)?);
                continue;
            }
            let reach = at_offset(&reach_of(argument)?, argument.offset())?;
            inputs.push(storage::value_of(&Tensor::new(reach, argument.storage().clone()))?);
        }
        let mut op = LazyOp::new(LazyOpKind::Replay(Arc::clone(&self.subgraph)), inputs);
        op.random = (0..self.subgraph.draws()).flat_map(|_| dispatcher.draw()).collect();
        op.modules = dispatcher.runtime.engine.options.modules();
        Ok(op)
    }
}
