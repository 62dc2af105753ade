//! The metadata of a call's results, for PyTorch's fake tensors. Nothing here starts XLA.

use crate::convert::{self, DTYPES};
use crate::registry::REGISTRY;
use opwright::backend::NoXla;
use opwright::{Arg, CompilePolicy, DType, HostTensor, Meta, Options, Runtime, Scalar};
use opwright_ir::{self as ir, OpDef, Output, ParamKind, Return, Strategy};
use opwright_runtime::{Error, Result};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyComplex;
use std::sync::Arc;

/// A tensor's dtype by its name in `torch`, its sizes and its strides.
type Described = (String, Vec<i64>, Vec<i64>);

/// The same of a result, with `None` for a size that depends on the data.
pub type Predicted = (&'static str, Vec<Option<i64>>, Vec<i64>);

/// The tensors of each of the schema's returns. One that hands an argument back has none.
pub type Returns = Vec<Vec<Option<Predicted>>>;

/// `None` if only the values can tell.
pub fn predict(op: &'static OpDef, args: &[Arg<Meta>]) -> Result<Option<Returns>> {
    let blame = |cause| match cause {
        ir::Error::Invalid(message) => ir::Error::Invalid(format!("{}: {message}", op.name)),
        cause => cause,
    };
    let mut outputs = op.rule.map_or(Ok(Vec::new()), |rule| rule(args)).map_err(blame)?;
    outputs.truncate(outputs.len().saturating_sub(op.mutates.len()));
    match op.strategy {
        Strategy::View { .. } | Strategy::Read(_) => Ok(None),
        Strategy::Decompose(_) | Strategy::Derived(_) if outputs.is_empty() => dry_run(op, args),
        _ => {
            let mut outputs = outputs.iter().map(|output| output.as_ref().map(of_output));
            let each = op.returns.iter().map(|kind| match kind {
                Return::Output => vec![outputs.next().flatten()],
                Return::OutputList => outputs.by_ref().collect(),
                Return::Argument(_) => Vec::new(),
            });
            Ok(Some(each.collect()))
        }
    }
}

/// An op with no rule of its own for its outputs has those of the ops that it calls.
fn dry_run(op: &'static OpDef, args: &[Arg<Meta>]) -> Result<Option<Returns>> {
    let mut options = Options::default();
    options.compile = Some(CompilePolicy::Always);
    (options.strict, options.defers_checks, options.keeps_graphs_whole) = (true, true, true);
    let runtime = Runtime::new(Arc::new(NoXla), REGISTRY.ops.clone(), options);
    // It is pending, so no op can know its values.
    let stand_in = |meta: &Meta| {
        let storage = Meta::contiguous(meta.dtype(), &[meta.extent()])?;
        let zero = runtime.upload(HostTensor::zeros(meta.dtype(), &[])?)?;
        runtime.view(&runtime.copy(&zero, &storage)?, meta.clone())
    };
    let args = args.iter().map(|arg| arg.try_map(stand_in)).collect::<Result<_>>()?;
    let of_result = |result: &Arg| match result {
        Arg::None => Some(vec![None]),
        Arg::Tensor(_) | Arg::Tensors(_) => {
            Some(result.tensors().map(|tensor| Some(of_meta(tensor))).collect())
        }
        _ => None,
    };
    match runtime.call_at(op, args, None) {
        Ok(results) => Ok(results.iter().map(of_result).collect()),
        Err(Error::Fallback { .. } | Error::Backend(_)) => Ok(None),
        Err(error) => Err(error),
    }
}

fn of_meta(meta: &Meta) -> Predicted {
    let name = DTYPES.iter().find(|known| known.0 == meta.dtype()).map_or("", |known| known.2);
    (name, meta.sizes().iter().copied().map(Some).collect(), meta.strides().to_vec())
}

fn of_output(output: &Output) -> Predicted {
    let (dtype, _, strides) = of_meta(output.meta());
    (dtype, output.known_sizes(), strides)
}

/// `values` has one for each argument in the schema, in the forms that `_native.pyi` gives.
pub fn arguments(op: &OpDef, values: &[Bound<PyAny>]) -> PyResult<Vec<Arg<Meta>>> {
    op.params.iter().zip(values).map(|(param, value)| argument(param.kind, value)).collect()
}

fn argument(kind: ParamKind, value: &Bound<PyAny>) -> PyResult<Arg<Meta>> {
    let items = || value.extract::<Vec<Bound<PyAny>>>();
    Ok(match kind {
        _ if value.is_none() => Arg::None,
        ParamKind::Opaque => Arg::None,
        ParamKind::Bool => Arg::Scalar(value.is_truthy()?.into()),
        ParamKind::Int => Arg::Scalar(value.extract::<i64>()?.into()),
        ParamKind::Float => Arg::Scalar(value.extract::<f64>()?.into()),
        ParamKind::Scalar => Arg::Scalar(scalar(value)?),
        ParamKind::Str => Arg::Str(value.extract()?),
        ParamKind::DType => Arg::DType(dtype(&value.extract::<String>()?)?),
        ParamKind::MemoryFormat => {
            Arg::MemoryFormat(convert::memory_format(value.extract()?).map_err(invalid)?)
        }
        ParamKind::Tensor => Arg::Tensor(meta(value.extract()?)?),
        ParamKind::Bools(_) => Arg::Bools(value.extract()?),
        ParamKind::Ints(_) => Arg::Ints(value.extract()?),
        ParamKind::Floats => Arg::Floats(value.extract()?),
        ParamKind::Scalars => Arg::Scalars(items()?.iter().map(scalar).collect::<PyResult<_>>()?),
        ParamKind::Tensors => {
            let tensors: Vec<Described> = value.extract()?;
            Arg::Tensors(tensors.into_iter().map(meta).collect::<PyResult<_>>()?)
        }
        ParamKind::OptionalTensors => {
            let tensors: Vec<Option<Described>> = value.extract()?;
            let each = tensors.into_iter().map(|tensor| tensor.map(meta).transpose());
            Arg::OptionalTensors(each.collect::<PyResult<_>>()?)
        }
    })
}

fn scalar(value: &Bound<PyAny>) -> PyResult<Scalar> {
    if let Ok(number) = value.cast::<PyComplex>() {
        return Ok(Scalar::Complex(number.real(), number.imag()));
    }
    let exact = value.extract().map(Scalar::Bool).or_else(|_| value.extract().map(Scalar::Int));
    exact.or_else(|_| value.extract().map(Scalar::Float))
}

fn dtype(name: &str) -> PyResult<DType> {
    let number = DTYPES.iter().find(|known| known.2 == name).map_or(-1, |known| known.1);
    convert::dtype(number.into()).map_err(invalid)
}

fn meta((name, sizes, strides): Described) -> PyResult<Meta> {
    Meta::strided(dtype(&name)?, &sizes, &strides, 0).map_err(invalid)
}

fn invalid(error: ir::Error) -> PyErr {
    PyValueError::new_err(error.to_string())
}
