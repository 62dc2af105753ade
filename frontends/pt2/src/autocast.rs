//! An exported `torch.autocast` block. Its ops stand there bare, so the casts are made here.

use crate::graph::{Action, Graph, Operand};
use crate::{Cause, schema};
use opwright_ir::{Arg, CastPolicy, DType, OpDef, Tensor};
use opwright_runtime::Runtime;

/// The mode within a block that is enabled.
#[derive(Clone, Copy)]
pub(crate) struct Autocast {
    is_on_cpu: bool,
    dtype: DType,
}

/// Runs `body` under the arguments of `torch.autocast`: a device, a dtype, and whether it is enabled.
pub(crate) fn block(
    arguments: &[Operand],
    source: &schema::Graph,
    body: Graph,
) -> Result<Action, Cause> {
    use Operand::Constant;
    let [Constant(Arg::Str(device)), Constant(dtype), Constant(Arg::Scalar(enabled)), ..] =
        arguments
    else {
        return Err(Cause::Damaged("an autocast block lacks its arguments".into()));
    };
    // Each kind of device has its own mode, and a block for another changes nothing.
    if source.tensor_values.values().all(|tensor| tensor.device.r#type != **device) {
        return Ok(Action::Block(body));
    }
    let is_on_cpu = &**device == "cpu";
    let usual = if is_on_cpu { DType::BF16 } else { DType::F16 };
    let dtype = if let Arg::DType(dtype) = dtype { *dtype } else { usual };
    Ok(Action::Autocast(body, enabled.to_bool().then_some(Autocast { is_on_cpu, dtype })))
}

impl Autocast {
    /// Changes `args` as the policy of `op` says.
    pub fn apply(self, op: &OpDef, args: &mut [Arg], runtime: &Runtime) -> Result<(), Cause> {
        let has = |dtype| args.iter().flat_map(Arg::tensors).any(|each| each.dtype() == dtype);
        let dtype = match op.autocast[usize::from(!self.is_on_cpu)] {
            Some(CastPolicy::Fp32 | CastPolicy::Fp32AppendDtype) => DType::F32,
            Some(CastPolicy::Promote) if has(DType::F32) => DType::F32,
            Some(CastPolicy::LowerPrecision | CastPolicy::Promote) => self.dtype,
            Some(CastPolicy::Fp32SetOptDtype) => {
                ask_for_f32(op, args);
                return Ok(());
            }
            Some(CastPolicy::Banned | CastPolicy::Custom) | None => return Ok(()),
        };
        let cast = |tensor: &Tensor| {
            if !is_eligible(tensor) || tensor.dtype() == dtype {
                return Ok(tensor.clone());
            }
            runtime.cast(tensor, dtype)
        };
        for arg in args {
            *arg = arg.try_map(cast)?;
        }
        Ok(())
    }
}

fn is_eligible(tensor: &Tensor) -> bool {
    tensor.dtype().is_float() && tensor.dtype() != DType::F64
}

fn ask_for_f32(op: &OpDef, args: &mut [Arg]) {
    if args.iter().flat_map(Arg::tensors).next().is_some_and(is_eligible)
        && let Some(position) = op.params.iter().position(|param| param.name == "dtype")
        && let unset @ (Arg::None | Arg::Default) = &mut args[position]
    {
        *unset = DType::F32.into();
    }
}
