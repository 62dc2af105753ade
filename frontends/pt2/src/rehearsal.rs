//! Finds where a call will run, by making it on a strict runtime that has no XLA.
//!
//! Rules and decompositions see only metadata, so they take the branches that a real run will.

use crate::call::Call;
use crate::schema::Graph;
use crate::{interpreter, resolve};
use opwright_ir::{Arg, Fallback, HostTensor, OpDef, Strategy, dense_strides, memory_order};
use opwright_runtime::backend::NoXla;
use opwright_runtime::{Error, OpTable, Options, Runtime};
use std::sync::Arc;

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
    /// It is `None` if that takes a value or a size that depends on the data, or if the call fails.
    pub fn route(&self, ops: &OpTable) -> Option<Route> {
        let op = ops.get(self.op())?;
        match (&op.fallback, &op.strategy) {
            (Some(fallback), _) if fallback.when.is_none() => Some(to_host(fallback)),
            (None, Strategy::Lower(_) | Strategy::View { .. }) => Some(Route::Device),
            _ => rehearse(op, self, ops),
        }
    }
}

fn rehearse(op: &'static OpDef, call: &Call, ops: &OpTable) -> Option<Route> {
    let mut options = Options::default();
    options.strict = true;
    let runtime = Runtime::new(Arc::new(NoXla), ops.clone(), options);
    let (names, operands) = resolve::by_itself(op, call.node, call.graph, ops).ok()?;
    let values = names.iter().map(|name| stand_in(name, call.graph, &runtime));
    let values: Vec<Arg> = values.collect::<Option<_>>()?;
    let args = operands.iter().map(|operand| interpreter::read(operand, &values).ok());
    match runtime.call_at(op, args.collect::<Option<_>>()?, None) {
        Ok(_) => Some(Route::Device),
        Err(Error::Fallback { op, .. }) => ops.get(&op)?.fallback.as_ref().map(to_host),
        Err(_) => None,
    }
}

fn to_host(fallback: &Fallback) -> Route {
    if fallback.shim.is_none() { Route::Python } else { Route::Host }
}

/// A size as it was at export, or a pending tensor with the dtype, sizes and order that it had.
fn stand_in(name: &str, graph: &Graph, runtime: &Runtime) -> Option<Arg> {
    let Some(recorded) = graph.tensor_values.get(name) else {
        return Some(graph.sym_int_values.get(name)?.example()?.into());
    };
    let (dtype, example) = (recorded.supported_dtype(name).ok()?, recorded.example()?);
    let strides = dense_strides(example.sizes(), &memory_order(example.strides()));
    let dense = example.with_geometry(example.sizes(), &strides, 0).ok()?;
    let zero = runtime.upload(HostTensor::zeros(dtype, &[]).ok()?).ok()?;
    Some(runtime.copy(&zero, &dense).ok()?.into())
}
