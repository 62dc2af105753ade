//! Follows one enlarged call, on tensors that have no memory.

use super::cost::Cost;
use super::scale::Scaling;
use crate::call::{argument, with_flags_of};
use crate::case::dtype_of;
use crate::{SampledEntry, TestSubject};
use anyhow::{Result, ensure};
use itertools::Itertools;
use opwright_codegen::samples::SampleTensor;
use opwright_ir::{
    self as ir, Arg, Decomposing, Dispatch, Graph, Lower, Lowering, Meta, OpDef, Rng, Scalar,
    Strategy, Target, Tensor, dense_strides, memory_order,
};
use opwright_runtime::{Capture, Options, Runtime, bind};
use std::cell::Cell;

/// These change no cost by more than a constant factor.
const SKIPPED_PASSES: &[&str] = &[
    "xla-cpu",
    "guard-padding",
    "guard-functions",
    "hoist",
    "guard-updates",
    "cse",
    "guard-rounding",
];

pub struct Tracer<'a> {
    /// It can neither compute nor fall back.
    runtime: Runtime,
    entry: &'a SampledEntry,
    op: &'static OpDef,
}

fn elements<'a>(tensors: impl Iterator<Item = &'a Meta>) -> f64 {
    tensors.map(|tensor| tensor.numel() as f64).sum()
}

impl<'a> Tracer<'a> {
    pub fn new(subject: &TestSubject, entry: &'a SampledEntry, op: &'static OpDef) -> Result<Self> {
        let runtime =
            Runtime::new(subject.backend.clone(), subject.ops.clone(), Options::default());
        Ok(Self { runtime: Capture::new(&runtime, &[])?.runtime, entry, op })
    }

    /// `None` if the call is refused, or needs values or the host.
    pub fn cost(&self, scaling: &Scaling, factor: i64) -> Option<Cost> {
        self.arguments(scaling, factor).and_then(|args| self.follow(&args)).ok()
    }

    fn arguments(&self, scaling: &Scaling, factor: i64) -> Result<Vec<Arg>> {
        let mut stand_in = |tensor: &SampleTensor| {
            let sizes = scaling.sizes_of(tensor, factor);
            ir::element_count(&sizes)?;
            let strides = dense_strides(&sizes, &memory_order(&tensor.strides));
            let meta = Meta::strided(dtype_of(tensor.dtype)?, &sizes, &strides, 0)?;
            let whole = self.runtime.full(meta.clone(), 1.into())?;
            Ok(self.runtime.view(&whole, with_flags_of(tensor, meta))?)
        };
        let given = self.entry.schema.args.iter().zip(&scaling.sample.args).enumerate();
        let args = given.map(|(position, (arg, value))| match value {
            Some(value) => {
                argument(&scaling.argument(position, value, factor), arg.ty.base, &mut stand_in)
            }
            None => Ok(Arg::Default),
        });
        Ok(bind(self.op, args.try_collect()?)?)
    }

    fn follow(&self, args: &[Arg]) -> Result<Cost> {
        let metas = args.iter().map(|arg| arg.map(|tensor| tensor.meta().clone())).collect_vec();
        let predicted = self.op.rule.map_or(Ok(Vec::new()), |rule| rule(&metas))?;
        if let Some(fallback) = &self.op.fallback {
            ensure!(!fallback.when.map_or(Ok(true), |when| when(&metas))?, "it runs on the host");
        }
        let (cost, results) = match &self.op.strategy {
            Strategy::Lower(lower) => {
                let outputs = predicted.iter().map(|output| Some(output.as_ref()?.meta().clone()));
                let outputs = outputs.collect_vec();
                (lowered(lower, &metas, &outputs)?, elements(outputs.iter().flatten()))
            }
            Strategy::Decompose(decompose) => {
                let calls = CountedCalls { runtime: &self.runtime, cost: Cell::default() };
                let results = decompose(&Decomposing::new(&calls, &metas, args))?;
                (
                    calls.cost.get(),
                    elements(results.iter().flat_map(Arg::tensors).map(Tensor::meta)),
                )
            }
            _ => anyhow::bail!("it is neither lowered nor decomposed"),
        };
        Ok(Cost { tensors: elements(metas.iter().flat_map(Arg::tensors)) + results, ..cost })
    }
}

/// The program has each kernel's plain twin, whose instructions show what it does.
fn lowered(lower: &Lower, args: &[Arg<Meta>], outputs: &[Option<Meta>]) -> ir::Result<Cost> {
    let graph = Graph::open(Target::Cpu);
    let mut values = vec![Arg::None; args.len()];
    for &position in lower.operands {
        values[position] = match &args[position] {
            Arg::Scalar(number) => Arg::Tensor((*number).into()),
            tensors => tensors.try_map(|x| graph.parameter(0, x.dtype(), x.sizes(), false))?,
        };
    }
    let rng = lower.may_draw.then(|| Rng::new(0.into(), 0.into()));
    let lowering = || (lower.function)(&Lowering::new(args, &values, outputs, rng));
    let results = graph.lower("", None, lowering)?.into_iter().zip(outputs);
    let results = results.filter_map(|(result, output)| output.as_ref().and(result)).collect_vec();
    Ok(Cost::of(&graph.finish_without(SKIPPED_PASSES, &results)?))
}

/// Counts the tensors between a decomposition's calls. What happens within each is checked with
/// the entry that it calls.
struct CountedCalls<'a> {
    runtime: &'a Runtime,
    cost: Cell<Cost>,
}

impl CountedCalls<'_> {
    fn count(&self, tensor: &Meta) {
        let mut cost = self.cost.get();
        cost.add_stored(tensor.numel() as f64);
        self.cost.set(cost);
    }
}

impl Dispatch for CountedCalls<'_> {
    fn call(&self, op: &str, args: Vec<Arg>) -> ir::Result<Vec<Arg>> {
        let results = self.runtime.call(op, args.clone())?;
        let is_new = |result: &&Tensor| {
            !args.iter().flat_map(Arg::tensors).any(|given| given.shares_storage_with(result))
        };
        results.iter().flat_map(Arg::tensors).filter(is_new).for_each(|result| self.count(result));
        Ok(results)
    }

    fn copy(&self, source: &Tensor, meta: &Meta) -> ir::Result<Tensor> {
        self.count(meta);
        Ok(self.runtime.copy(source, meta)?)
    }

    fn assign(&self, target: &Tensor, source: &Tensor) -> ir::Result<()> {
        self.count(target);
        Ok(self.runtime.assign(target, source)?)
    }

    fn item(&self, tensor: &Tensor) -> ir::Result<Scalar> {
        Ok(self.runtime.item(tensor)?)
    }
}
