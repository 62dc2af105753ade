//! Gives softmax and the norms to the kernels, where they work along the last axes or for each channel.

use super::rewrite::value_of;
use crate::builder::state::or_poison;
use crate::builder::{emit_all, splat};
use crate::program::{Instruction, Kernel, Op, TensorType};
use crate::{Composite, DType, Result, Value, cast, move_axis, other_axes};

/// A row is one thread's work, and a norm has parameters and sums for each of its elements.
const LONGEST_ROW: i64 = 1 << 15;
const LONGEST_SOFTMAX: i64 = 1 << 19;

pub(super) fn by_kernel(instruction: &Instruction) -> Option<Vec<Value>> {
    let Op::Composite { kind, optional } = &instruction.op else { return None };
    (instruction.dtype() == DType::F32).then_some(())?;
    let operands = instruction.all_operands();
    let sizes = operands[0].sizes();
    (!sizes.contains(&0)).then_some(())?;
    let row = |axes: &[usize]| {
        let first = sizes.len().checked_sub(axes.len())?;
        (first..sizes.len()).all(|axis| axes.contains(&axis)).then(|| &sizes[first..])
    };
    let is_by_channel = |axes: &[usize]| sizes.len() > 1 && *axes == *other_axes(sizes.len(), &[1]);
    let (kernel, parameter, options): (_, &[i64], &[i64]) = match &**kind {
        Composite::Softmax { axes, is_safe } => {
            (Kernel::Softmax, row(axes)?, if *is_safe { &[1] } else { &[0] })
        }
        Composite::LogSoftmax { axes } => (Kernel::Softmax, row(axes)?, &[2]),
        Composite::RmsNorm { axes } => (Kernel::RmsNorm, row(axes)?, &[]),
        Composite::LayerNorm { axes } => (Kernel::LayerNorm, row(axes)?, &[]),
        Composite::LayerNormGradient { axes } => (Kernel::LayerNormGradient, row(axes)?, &[]),
        Composite::BatchNormTraining { axes, saved: DType::F32 } if is_by_channel(axes) => {
            (Kernel::BatchNorm, &sizes[1..2], &[])
        }
        Composite::BatchNormGradient { is_training: true } => {
            (Kernel::BatchNormGradient, sizes.get(1..2)?, &[])
        }
        _ => return None,
    };
    let (required, given) =
        operands.split_at(operands.len() - optional.iter().filter(|&&is| is).count());
    let by_channel = matches!(kernel, Kernel::BatchNorm | Kernel::BatchNormGradient);
    // A group norm's parameters are not those of a row.
    given.iter().all(|each| by_channel || each.sizes() == parameter).then_some(())?;
    let length: i64 = parameter.iter().product();
    (length <= if kernel == Kernel::Softmax { LONGEST_SOFTMAX } else { LONGEST_ROW })
        .then_some(())?;
    let plan = [&[length], options].concat();
    or_poison(None, || {
        let mut operands = [required, &weight_and_bias(given, optional, parameter)?].concat();
        operands.iter_mut().for_each(|operand| *operand = cast(*operand, DType::F32));
        let types = instruction.results.iter().map(|&result| value_of(result).ty()).collect();
        let call = Op::KernelCall { kernel, plan };
        if by_channel {
            call_channels_last(call, operands, types)
        } else {
            emit_all(call, &operands, Vec::new(), types)
        }
        .map(Some)
    })
}

/// Those that the composite can have. One that it lacks is a number that changes nothing.
fn weight_and_bias(given: &[Value], are_given: &[bool], sizes: &[i64]) -> Result<Vec<Value>> {
    let mut given = given.iter().copied();
    let each = are_given.iter().zip([1.0, -0.0]).map(|(&is_given, neutral)| {
        is_given
            .then(|| given.next())
            .flatten()
            .map_or_else(|| splat(neutral.into(), DType::F32, sizes), Ok)
    });
    each.collect()
}

/// Convolutions leave their results channels-last, so these transposes are mostly none in memory.
fn call_channels_last(
    call: Op,
    mut operands: Vec<Value>,
    mut types: Vec<TensorType>,
) -> Result<Vec<Value>> {
    let is_gradient = matches!(call, Op::KernelCall { kernel: Kernel::BatchNormGradient, .. });
    let (last, images) = (operands[0].rank() - 1, 1 + usize::from(is_gradient));
    operands[..images].iter_mut().for_each(|image| *image = move_axis(*image, 1, last));
    types[0] = operands[0].ty();
    let mut results = emit_all(call, &operands, Vec::new(), types)?;
    results[0] = move_axis(results[0], last, 1);
    Ok(results)
}
