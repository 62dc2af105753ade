//! Finds where a call will run, by making it on a strict runtime that has no XLA.
//!
//! Rules and decompositions see only metadata, so they take the branches that a real run will.

use crate::call::Call;
use crate::schema::{ExportedGraph, SymInt};
use crate::symbols::Symbols;
use crate::{interpreter, resolve};
use itertools::Itertools;
use opwright_ir::{Arg, Fallback, HostTensor, Meta, OpDef, Strategy, dense_strides, memory_order};
use opwright_runtime::backend::NoXla;
use opwright_runtime::{Error, OpTable, Options, Runtime};
use std::sync::Arc;

/// What a size that depends on the data is taken to be, in turn.
const TRIAL_SIZES: [i64; 3] = [1, 2, 1000];

/// Where a call will run, with the arguments that the export recorded for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Route {
    /// It stays on XLA.
    Device,
    /// It falls back to a host kernel in Rust.
    Host,
    /// It falls back to PyTorch's own kernel.
    Python,
}

impl Call<'_> {
    /// Finds where it will run under `ops`, with no XLA and no weights. Of several fallbacks within
    /// one call, this tells of the first.
    ///
    /// It is `None` if the answer depends on the data, or if the call fails.
    pub fn route(&self, ops: &OpTable) -> Option<Route> {
        let op = ops.get(self.op())?;
        match (&op.fallback, &op.strategy) {
            (Some(fallback), _) if fallback.when.is_none() => Some(to_host(fallback)),
            (None, Strategy::Lower(_) | Strategy::View { .. }) => Some(Route::Device),
            _ => {
                let trials =
                    if self.has_unknown_sizes() { &TRIAL_SIZES } else { &TRIAL_SIZES[..1] };
                let routes = trials.iter().filter_map(|&size| dry_run(op, self, ops, size));
                routes.dedup().exactly_one().ok()
            }
        }
    }

    fn has_unknown_sizes(&self) -> bool {
        let ExportedGraph { tensor_values, sym_int_values, .. } = self.graph;
        let names = self.node.inputs.iter().flat_map(|input| input.arg.names());
        let mut ints = names.flat_map(|name| {
            let sizes = tensor_values.get(name).into_iter().flat_map(|tensor| &tensor.sizes);
            sizes.chain(sym_int_values.get(name))
        });
        ints.any(|int| int.example().is_none())
    }
}

fn dry_run(op: &'static OpDef, call: &Call, ops: &OpTable, unknown: i64) -> Option<Route> {
    let mut options = Options::default();
    options.compile = Some(opwright_runtime::CompilePolicy::Always);
    (options.strict, options.defers_checks, options.keeps_graphs_whole) = (true, true, true);
    let runtime = Runtime::new(Arc::new(NoXla), ops.clone(), options);
    let (names, operands) = resolve::by_itself(op, call.node, call.graph, ops).ok()?;
    let values = names.iter().map(|name| stand_in(name, call.graph, &runtime, unknown));
    let values: Vec<Arg> = values.collect::<Option<_>>()?;
    match runtime.call_at(op, interpreter::read_all(&operands, &values).ok()?, None) {
        Ok(_) => Some(Route::Device),
        Err(Error::Fallback { op, .. }) => ops.get(&op)?.fallback.as_ref().map(to_host),
        Err(_) => None,
    }
}

fn to_host(fallback: &Fallback) -> Route {
    if fallback.shim.is_none() { Route::Python } else { Route::Host }
}

/// A size, or a pending tensor with the dtype, sizes and order that the export recorded.
fn stand_in(name: &str, graph: &ExportedGraph, runtime: &Runtime, unknown: i64) -> Option<Arg> {
    let Some(recorded) = graph.tensor_values.get(name) else {
        return Some(trial_value(graph.sym_int_values.get(name)?, unknown)?.into());
    };
    let values = |ints: &[SymInt]| -> Option<Vec<i64>> {
        ints.iter().map(|int| trial_value(int, unknown)).collect()
    };
    let (dtype, sizes) = (recorded.supported_dtype(name).ok()?, values(&recorded.sizes)?);
    let example = Meta::strided(dtype, &sizes, &values(&recorded.strides)?, 0).ok()?;
    let strides = dense_strides(&sizes, &memory_order(example.strides()));
    let dense = example.with_geometry(&sizes, &strides, 0).ok()?;
    let zero = runtime.upload(HostTensor::zeros(dtype, &[]).ok()?).ok()?;
    Some(runtime.copy(&zero, &dense).ok()?.into())
}

/// Its value at export. If that depended on the data, its value with `unknown` for each symbol.
fn trial_value(int: &SymInt, unknown: i64) -> Option<i64> {
    int.example().or_else(|| {
        let mut symbols = Symbols::default();
        let expression = symbols.expression(int)?;
        Some(expression.evaluate(&vec![Some(unknown); symbols.count()])?.to_i64())
    })
}
