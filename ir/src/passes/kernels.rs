//! Chooses opwright's own CPU kernels in place of the instructions at which XLA's code is slow. Those
//! instructions are each kernel's twin: every other target keeps them.

use super::rewrite::{rewrite, value_of};
use super::xla_cpu::as_slices;
use super::{factorizations, norms, order, recurrent};
use crate::builder::state::or_poison;
use crate::builder::{emit, emit_all, find_witness, largest};
use crate::program::{Axes, AxisOrder, Block, Contraction, Instruction, Op};
use crate::{
    Composite, Convolving, DType, Result, Target, Value, barrier, cast, concatenate, eq, if_else,
    lay_out, ne, select, target,
};

/// A convolution's plan has a part for each offset within the input's dilation.
const MOST_PHASES: i64 = 4096;

/// The blocks of a wider head of attention would not stay in the cache.
const MOST_HEAD_FEATURES: i64 = 1024;

/// From this many elements on, a check looks for a witness only once it has failed.
const MANY_CHECKED_ELEMENTS: i64 = 8192;

/// Whether products, convolutions and long sums of this dtype can run in a kernel.
pub(super) fn has_kernels(dtype: DType) -> bool {
    target() == Target::CpuWithKernels && dtype.widened() == DType::F32
}

pub(super) fn choose_kernels(main: &mut Block) -> Result<()> {
    let rule = match target() {
        Target::CpuWithKernels => with_kernels,
        Target::Interpreter => for_interpreter,
        _ => return rewrite(main, without_kernels),
    };
    rewrite(main, |instruction| {
        rule(instruction)
            .or_else(|| norms::by_kernel(instruction))
            .or_else(|| recurrent::by_kernel(instruction))
            .or_else(|| order::by_kernel(instruction))
            .or_else(|| factorizations::by_kernel(instruction))
    })
}

/// The interpreter has no other way to multiply, so it takes the kernels for every dtype and size.
fn for_interpreter(instruction: &Instruction) -> Option<Vec<Value>> {
    match &instruction.op {
        Op::Dot => with_op(instruction, Op::Contraction(Contraction::Dot)),
        Op::Convolution { how, .. } => {
            with_op(instruction, Op::Contraction(Contraction::Convolution(how.clone())))
        }
        Op::ReduceWindow(window) => as_slices(instruction, window),
        Op::Reduce { axes, combiner: None } => as_separate_reductions(instruction, axes),
        Op::LayOut(AxisOrder::RightFactor) if instruction.dtype().widened() == DType::F32 => {
            Some(vec![lay_out(instruction.operands::<1>()[0], &[1, 0])])
        }
        Op::Composite { kind, .. } if **kind == Composite::Unstack => {
            with_op(instruction, Op::Unpack)
        }
        _ => attention_by_kernel(instruction),
    }
}

/// If each result is one function of its own two arguments, each is a reduction that a fused loop can have.
fn as_separate_reductions(instruction: &Instruction, axes: &Axes) -> Option<Vec<Value>> {
    let (region, count) = (&instruction.regions[0], instruction.results.len());
    let function = |place: usize| {
        let definition =
            region.instructions.iter().find(|each| each.results[0] == region.results[place])?;
        let Op::Binary(function) = definition.op else { return None };
        (*definition.operands == [region.arguments[place], region.arguments[count + place]])
            .then_some(function)
    };
    let (functions, operands) =
        ((0..count).map(function).collect::<Option<Vec<_>>>()?, instruction.all_operands());
    let reduction = |(place, function)| {
        let ty = value_of(instruction.results[place]).ty();
        emit(
            Op::Reduce { axes: axes.clone(), combiner: Some(function) },
            &[operands[place], operands[count + place]],
            ty.dtype,
            &ty.sizes,
        )
    };
    or_poison(None, || {
        functions.into_iter().enumerate().map(reduction).collect::<Result<_>>().map(Some)
    })
}

fn with_kernels(instruction: &Instruction) -> Option<Vec<Value>> {
    let is_f32 = || instruction.dtype() == DType::F32;
    match &instruction.op {
        Op::Dot if is_f32() && !are_many_and_tiny(instruction.operands()) => {
            with_op(instruction, Op::Contraction(Contraction::Dot))
        }
        Op::Convolution { how, .. } if is_f32() && phases(how) <= MOST_PHASES => {
            with_op(instruction, Op::Contraction(Contraction::Convolution(how.clone())))
        }
        // A loop multiplies few rows by it, for which the kernel takes inner products.
        Op::LayOut(AxisOrder::RightFactor) if has_kernels(instruction.dtype()) => {
            Some(vec![lay_out(instruction.operands::<1>()[0], &[1, 0])])
        }
        Op::Composite { kind, .. } => match **kind {
            // XLA compiles equal loops once. A slice would be a part of the loop that reads it, and
            // then no two loops would be equal.
            Composite::Unstack if instruction.results.len() > 1 => with_op(instruction, Op::Unpack),
            Composite::Verdict => Some(vec![verdict_by_kernel(instruction.operands())?]),
            _ => attention_by_kernel(instruction),
        },
        _ => None,
    }
}

fn attention_by_kernel(instruction: &Instruction) -> Option<Vec<Value>> {
    let Op::Composite { kind, .. } = &instruction.op else { return None };
    let call = match &**kind {
        Composite::Attention(form) => Contraction::Attention(form.clone().into()),
        Composite::AttentionGradient(form) => Contraction::AttentionGradient(form.clone().into()),
        _ => return None,
    };
    let suits = |x: Value| x.numel() > 0 && x.sizes().last() <= Some(&MOST_HEAD_FEATURES);
    (instruction.dtype() == DType::F32 && instruction.operands::<3>().into_iter().all(suits))
        .then(|| with_op(instruction, Op::Contraction(call)))?
}

fn without_kernels(instruction: &Instruction) -> Option<Vec<Value>> {
    (instruction.op == Op::Store).then(|| vec![barrier(instruction.operands::<1>()[0])])
}

/// The same operands and types, under another operation.
fn with_op(instruction: &Instruction, op: Op) -> Option<Vec<Value>> {
    let types: Vec<_> = instruction.results.iter().map(|&result| value_of(result).ty()).collect();
    or_poison(None, || emit_all(op, &instruction.all_operands(), Vec::new(), types).map(Some))
}

/// A kernel spends longer on starting each of many tiny products than XLA's loop does on it.
fn are_many_and_tiny([left, right]: [Value; 2]) -> bool {
    let right = right.ty().sizes;
    let count: i64 = right[..right.len() - 2].iter().product();
    count > 64 && (left.numel() / count).saturating_mul(right[right.len() - 1]) < 512
}

fn phases(how: &Convolving) -> i64 {
    how.input_dilation.iter().fold(1, |all, &each| all.saturating_mul(each))
}

/// XLA's own reductions are slow, so a kernel finds whether any element fails.
fn verdict_by_kernel([holds, witnesses]: [Value; 2]) -> Option<Value> {
    if holds.numel() < MANY_CHECKED_ELEMENTS {
        return None;
    }
    let faults = select(holds, cast(0, DType::F32), 1);
    let failed = largest(faults);
    let [witness] =
        if_else(ne(failed, 0), || [find_witness(eq(faults, 0), witnesses)], || [failed]);
    Some(concatenate(&[failed, witness], 0))
}
