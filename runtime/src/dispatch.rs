//! One call of an op: binds its arguments, runs its rule, and follows its strategy.

use crate::bind::bind;
use crate::error::CallOrigin;
use crate::footprint::Footprint;
use crate::graph::{Effects, Inputs, LazyNode, LazyOp, LazyOpKind, RecordedCall};
use crate::signature::{Signature, metas_of};
use crate::storage::{self, Storage};
use crate::{Error, RandomState, Runtime, itemwise};
use opwright_ir::{
    self as ir, Arg, Decomposing, Derivation, Dispatch, Lower, Meta, OpDef, Output, Reading,
    Result, Return, Scalar, Strategy, Tensor, broadcast_sizes, ensure,
};
use smallvec::SmallVec;
use std::sync::Arc;

/// The runtime, as seen from within one of the user's calls.
pub(crate) struct Dispatcher<'a> {
    pub runtime: &'a Runtime,
    pub origin: CallOrigin,
    /// The caller's own stream of random numbers, in place of the runtime's.
    pub draw: Option<&'a dyn Fn() -> RandomState>,
}

/// A call whose arguments fit the schema and passed the rule.
pub(crate) struct CheckedCall<'a> {
    pub args: &'a [Arg],
    pub signature: &'a Signature,
}

impl std::ops::Deref for CheckedCall<'_> {
    type Target = Signature;

    fn deref(&self) -> &Signature {
        self.signature
    }
}

/// Each output's value and layout, and then each mutated tensor's.
type CallResults = SmallVec<[Option<(Arc<LazyNode>, Meta)>; 2]>;

impl Dispatcher<'_> {
    pub fn run(&self, op: &'static OpDef, args: Vec<Arg>) -> crate::Result<Vec<Arg>> {
        let args = bind(op, args).map_err(|cause| self.origin.blame_call(op, &[], cause))?;
        let results = ir::without_graph(|| match &op.strategy {
            // Such a form needs no signature: the op that it calls has the rule.
            Strategy::Derived(derivation) if op.itemwise_writes.is_empty() => {
                self.derive(op, derivation, &args)
            }
            _ => Signature::with(op, &args, |signature| {
                self.follow_strategy(&CheckedCall { args: &args, signature })
            }),
        });
        results.map_err(|cause| self.origin.blame_call(op, &metas_of(&args), cause))
    }

    fn derive(&self, op: &OpDef, derivation: &Derivation, args: &[Arg]) -> Result<Vec<Arg>> {
        let mut results = derivation.call(self, args)?;
        results.truncate(op.returns.len());
        Ok(results)
    }

    fn follow_strategy(&self, call: &CheckedCall) -> Result<Vec<Arg>> {
        let (op, args, metas) = (call.op, call.args, &call.metas);
        if let Some(calls) = itemwise::in_turn(op, args) {
            calls.into_iter().try_for_each(|args| self.run(op, args).map(drop))?;
            return Ok(Vec::new());
        }
        if let Some(fallback) = &op.fallback
            && fallback.when.map_or(Ok(true), |when| when(metas))?
        {
            return self.fall_back(call, fallback);
        }
        match &op.strategy {
            Strategy::Lower(lower) => self.record(call, lower),
            Strategy::Decompose(decompose) => {
                self.conform(call, decompose(&Decomposing::new(self, metas, args))?)
            }
            Strategy::View { base, geometry } => {
                // A view is no work, but its gradient may be, which a profiler traces back to here.
                self.runtime.engine.options.modules();
                call.views(*base, call.geometry(geometry)?, &self.runtime.engine.footprint)
            }
            Strategy::Read(read) => read(&Reading::new(self, metas, args)),
            Strategy::Derived(derivation) => self.derive(op, derivation, args),
            Strategy::Host => Err(ir::Error::FaultyEntry("it has no strategy".into())),
        }
    }

    /// Where the call comes from, as its caller said or as the runtime can find out.
    pub fn site(&self) -> Option<Arc<str>> {
        self.origin.site.clone().or_else(|| self.runtime.engine.options.site())
    }

    /// The seed and the counter of the next random op.
    pub fn draw(&self) -> [i64; 2] {
        self.draw.map_or_else(|| self.runtime.random.lock().advance(), |draw| draw().advance())
    }

    /// Adds an op to the graph.
    fn record(&self, call: &CheckedCall, lower: &'static Lower) -> Result<Vec<Arg>> {
        let description = Arc::clone(call.description(lower)?);
        let (engine, mut inputs, mut numbers) =
            (&self.runtime.engine, Inputs::new(), SmallVec::new());
        for &position in lower.operands {
            match &call.args[position] {
                Arg::Scalar(number) => numbers.push(*number),
                Arg::Tensor(tensor) => inputs.push(storage::operand(tensor, engine)?),
                list => list.tensors().try_for_each(|tensor| {
                    storage::operand(tensor, engine).map(|node| inputs.push(node))
                })?,
            }
        }
        let mut recorded =
            RecordedCall { description, origin: self.origin.clone(), effects: Effects::default() };
        let (effects, needs) = engine.effects(&recorded, &inputs, &numbers);
        recorded.effects = effects;
        if effects.checks || engine.options.locates_every_op {
            recorded.origin.site = self.site();
        }
        let mut lazy_op = LazyOp::new(LazyOpKind::Call(recorded), inputs);
        lazy_op.numbers = numbers;
        lazy_op.modules = engine.options.modules();
        if effects.draws {
            lazy_op.random.extend(self.draw());
        }
        let lazy_op = engine.admit(lazy_op, &needs)?;
        let node = |(index, output): (usize, &Option<Output>)| {
            output
                .as_ref()
                .map(|output| (lazy_op.output(index, output.meta()), output.meta().clone()))
        };
        let results = self.deliver(call, call.predicted.iter().enumerate().map(node).collect())?;
        engine.await_checks(lazy_op, &needs)?;
        Ok(results)
    }

    /// Makes tensors of the outputs among `results`, and writes the rest to the mutated arguments.
    pub fn deliver(&self, call: &CheckedCall, mut results: CallResults) -> Result<Vec<Arg>> {
        let mutated = call.mutated();
        let new_values = results.drain(results.len().saturating_sub(mutated.len())..);
        for (target, (node, _)) in
            mutated.into_iter().zip(new_values).filter_map(|(target, new)| target.zip(new))
        {
            self.write(target, node)?;
        }
        let tensor =
            |result: Option<_>| result.map(|(node, meta)| self.new_tensor(node, meta)).transpose();
        Ok(call.returns(results.into_iter().map(tensor).collect::<Result<_>>()?))
    }

    /// Holds a decomposition's results to its rule, if it has one: their sizes must agree, and they
    /// are rounded and laid out as it says.
    fn conform(&self, call: &CheckedCall, results: Vec<Arg>) -> Result<Vec<Arg>> {
        if call.predicted.is_empty() {
            return Ok(results);
        }
        let conform = |result: &Tensor, output: &Output| {
            let meta = output.meta();
            let is_wide = result.dtype() == meta.dtype().widened();
            let meta = output
                .confirm(if is_wide { meta.dtype() } else { result.dtype() }, result.sizes())?;
            let agrees = result.dtype() == meta.dtype() && result.strides() == meta.strides();
            if agrees { Ok(result.clone()) } else { self.copy(result, &meta) }
        };
        let mut predicted = call.predicted.iter();
        let each = results.iter().map(|result| match result {
            Arg::None | Arg::Tensor(_) => match (predicted.next(), result) {
                (Some(Some(output)), Arg::Tensor(tensor)) => {
                    conform(tensor, output).map(Arg::Tensor)
                }
                (Some(None), _) => Ok(Arg::None),
                _ => Err(ir::Error::FaultyEntry("its results are not those of its rule".into())),
            },
            list => list.try_map(|tensor| match predicted.next() {
                Some(Some(output)) => conform(tensor, output),
                _ => Err(ir::Error::FaultyEntry("it gives more results than its rule".into())),
            }),
        });
        each.collect()
    }

    pub fn new_tensor(&self, node: Arc<LazyNode>, meta: Meta) -> Result<Tensor> {
        let tensor = storage::new_tensor(node, meta, &self.runtime.engine.footprint)?;
        self.note_pending(&tensor)?;
        Ok(tensor)
    }

    fn write(&self, target: &Tensor, node: Arc<LazyNode>) -> Result<()> {
        storage::write(target, node)?;
        self.note_pending(target)
    }

    fn note_pending(&self, tensor: &Tensor) -> Result<()> {
        let (storage, depth) = Storage::as_pending(tensor)?;
        self.runtime.engine.pending.lock().add_storage(storage, depth);
        Ok(())
    }
}

impl CheckedCall<'_> {
    /// Each tensor that the op may mutate. An optional one that was not given keeps its place.
    pub fn mutated(&self) -> SmallVec<[Option<&Tensor>; 2]> {
        let slots = |&position: &usize| {
            let arg = &self.args[position];
            arg.tensors().map(Some).chain(matches!(arg, Arg::None).then_some(None))
        };
        self.op.mutates.iter().flat_map(slots).collect()
    }

    /// Views of the argument at `base`. If the op hands that back, its storage grows to hold the view.
    fn views(
        &self,
        base: usize,
        geometry: &[Option<Meta>],
        footprint: &Arc<Footprint>,
    ) -> Result<Vec<Arg>> {
        let base = ir::argument(self.args, base)?;
        if let ([Return::Argument(_)], [Some(meta)]) = (self.op.returns, geometry) {
            storage::grow(base, meta, footprint)?;
            return Ok(vec![storage::view_of(base, meta.clone())?.into()]);
        }
        let view =
            |meta: &Option<Meta>| meta.clone().map(|meta| storage::view_of(base, meta)).transpose();
        Ok(self.returns(geometry.iter().map(view).collect::<Result<_>>()?))
    }

    /// Arranges the outputs as the schema returns them.
    fn returns(&self, outputs: SmallVec<[Option<Tensor>; 2]>) -> Vec<Arg> {
        let mut outputs = outputs.into_iter();
        let arrange = |source: &Return| match *source {
            Return::Output => outputs.next().flatten().into(),
            Return::OutputList => Arg::Tensors(outputs.by_ref().flatten().collect()),
            Return::Argument(position) => self.args[position].clone(),
        };
        self.op.returns.iter().map(arrange).collect()
    }
}

/// The values of `source`, cast and broadcast to `target`.
fn values_for(target: &Meta, source: &Tensor) -> Result<Arc<LazyNode>> {
    let fits = source.sizes() == target.sizes()
        || broadcast_sizes(source.sizes(), target.sizes())? == target.sizes();
    ensure!(fits, "The sizes {:?} do not broadcast to {:?}.", source.sizes(), target.sizes());
    Ok(storage::converted(storage::value_of(source)?, target))
}

impl Dispatch for Dispatcher<'_> {
    fn call(&self, op: &str, args: Vec<Arg>) -> Result<Vec<Arg>> {
        let op =
            self.runtime.ops().get(op).ok_or_else(|| Error::MissingOp { op: op.to_owned() })?;
        Ok(self.run(op, args)?)
    }

    fn copy(&self, source: &Tensor, meta: &Meta) -> Result<Tensor> {
        self.new_tensor(values_for(meta, source)?, meta.clone())
    }

    fn assign(&self, target: &Tensor, source: &Tensor) -> Result<()> {
        self.write(target, values_for(target, source)?)
    }

    fn item(&self, tensor: &Tensor) -> Result<Scalar> {
        Ok(self.runtime.item(tensor)?)
    }
}
