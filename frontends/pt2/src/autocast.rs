//! An exported `torch.autocast` block. The export records its ops without their casts, so those
//! are made here.

use crate::Cause;
use crate::graph::{NodeInput, NodeKind, ResolvedGraph};
use crate::schema::ExportedGraph;
use opwright_ir::{Arg, CastPolicy, DType, Error, OpDef, ParamKind};
use opwright_runtime::Runtime;

/// The mode within a block that is enabled.
#[derive(Clone, Copy)]
pub(crate) struct AutocastMode {
    is_on_cpu: bool,
    dtype: DType,
}

/// Runs `body` under the arguments of `torch.autocast`: a device, a dtype, and whether it is enabled.
pub(crate) fn block(
    arguments: &[NodeInput],
    source: &ExportedGraph,
    body: ResolvedGraph,
) -> Result<NodeKind, Cause> {
    use NodeInput::Constant;
    let [Constant(Arg::Str(device)), Constant(dtype), Constant(Arg::Scalar(enabled)), ..] =
        arguments
    else {
        return Err(Cause::Damaged("an autocast block lacks its arguments".into()));
    };
    // Each kind of device has its own mode, and a block for another changes nothing.
    if source.tensor_values.values().all(|tensor| tensor.device.r#type != **device) {
        return Ok(NodeKind::Block(body));
    }
    let is_on_cpu = &**device == "cpu";
    let usual = if is_on_cpu { DType::BF16 } else { DType::F16 };
    let dtype = if let Arg::DType(dtype) = dtype { *dtype } else { usual };
    Ok(NodeKind::Autocast(body, enabled.to_bool().then_some(AutocastMode { is_on_cpu, dtype })))
}

impl AutocastMode {
    /// Makes a call of `op` as its policy says.
    pub fn call(
        self,
        op: &OpDef,
        mut args: Vec<Arg>,
        runtime: &Runtime,
        call: impl FnOnce(Vec<Arg>) -> Result<Vec<Arg>, Cause>,
    ) -> Result<Vec<Arg>, Cause> {
        let Some(policy) = op.autocast[usize::from(!self.is_on_cpu)] else { return call(args) };
        let dtypes = args.iter().flat_map(Arg::tensors).map(|tensor| Some(tensor.dtype()));
        let casting = policy.casting(self.dtype, &dtypes.collect::<Vec<_>>());
        let casting = casting.map_err(|error| Error::Invalid(format!("{}: {error}", op.name)))?;
        for (arg, param) in args.iter_mut().zip(op.params) {
            *arg = match (&*arg, param.kind, casting.result) {
                (Arg::None | Arg::Default, ParamKind::DType, Some(dtype)) => dtype.into(),
                _ => cast(arg, casting.tensors, runtime)?,
            };
        }
        call(args)?.iter().map(|result| cast(result, casting.back, runtime)).collect()
    }
}

/// Casts the eligible tensors of `arg`, if there is a dtype.
fn cast(arg: &Arg, dtype: Option<DType>, runtime: &Runtime) -> Result<Arg, Cause> {
    Ok(arg.try_map(|tensor| match dtype {
        Some(dtype) if CastPolicy::is_eligible(tensor.dtype()) && tensor.dtype() != dtype => {
            runtime.cast(tensor, dtype)
        }
        _ => Ok(tensor.clone()),
    })?)
}
