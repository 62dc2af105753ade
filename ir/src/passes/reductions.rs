//! Gives long sums and maxima to a kernel. XLA's CPU code makes each of those several loops, none of
//! them vectorised. The choice depends on how the operand lies, so it follows the layout pass.

use super::rewrite::{rewrite, value_of};
use crate::builder::state::{Builder, or_poison, with_builder};
use crate::builder::{emit, picked};
use crate::program::{Axes, Binary, Block, Instruction, Kernel, Op, Sizes, ValueId};
use crate::{DType, Result, Target, Value, target};

/// Up to this many elements along each axis, XLA reduces in one loop with what computes them.
pub(super) const LONGEST_FUSED_SUM: i64 = 32;

/// From this many elements on, a vectorised loop beats a fused one.
const FEWEST_ELEMENTS: i64 = 4096;

/// The first number of the kernel's plan.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reduction {
    Sum = 0,
    Max = 1,
}

pub(super) fn choose_reduction_kernels(main: &mut Block) -> Result<()> {
    if target() == Target::CpuWithKernels { rewrite(main, by_kernel) } else { Ok(()) }
}

fn by_kernel(instruction: &Instruction) -> Option<Vec<Value>> {
    let (axes, reduction) = match &instruction.op {
        Op::Reduce { axes, combiner: Some(Binary::Add) } => (axes, Reduction::Sum),
        Op::Reduce { axes, combiner: Some(Binary::Maximum) } => (axes, Reduction::Max),
        _ => return None,
    };
    let (sizes, operands) = with_builder(|builder| {
        let (ty, whole) =
            (builder.ty(instruction.operands[0]), builder.before_reshape(instruction.operands[0]));
        let suits = ty.dtype == DType::F32 && is_long(&ty.sizes, axes) && !repeats(builder, whole);
        let factors = factors(builder, whole).filter(|_| reduction == Reduction::Sum);
        suits.then(|| (ty.sizes.clone(), factors.unwrap_or_else(|| vec![whole])))
    })?;
    let operands = operands.into_iter().map(value_of).collect();
    let result = value_of(instruction.results[0]).ty().sizes;
    or_poison(None, || calls(reduction, operands, &sizes, axes, &result).map(Some))
}

fn is_long(sizes: &[i64], axes: &[usize]) -> bool {
    let (reduced, count): (Sizes, i64) = (picked(sizes, axes), sizes.iter().product());
    reduced.iter().any(|&size| size > LONGEST_FUSED_SUM)
        || (reduced.iter().product::<i64>() >= 8 && count >= FEWEST_ELEMENTS)
}

/// Whether a kernel would make XLA store a broadcast.
fn repeats(builder: &Builder, value: ValueId) -> bool {
    let op = builder.definition(value).map(|definition| &definition.op);
    builder.splat_of(value).is_some() || matches!(op, Some(Op::Broadcast(_)))
}

/// What was multiplied to give `product`, so that its sum need not store it.
fn factors(builder: &Builder, product: ValueId) -> Option<Vec<ValueId>> {
    let definition = builder.definition(product)?;
    let is_stored = |&factor: &ValueId| {
        let op = builder.definition(factor).map(|definition| &definition.op);
        !repeats(builder, factor) && !matches!(op, Some(Op::Constant(_) | Op::Transpose(_)))
    };
    let fits =
        definition.op == Op::Binary(Binary::Multiply) && definition.operands.iter().all(is_stored);
    fits.then(|| definition.operands.to_vec())
}

/// Each call takes the innermost run of neighbouring `axes` that is left.
fn calls(
    reduction: Reduction,
    mut operands: Vec<Value>,
    sizes: &[i64],
    axes: &[usize],
    result: &[i64],
) -> Result<Vec<Value>> {
    let is_reduced = |axis: &usize| axes.contains(axis);
    let mut left: Axes = (0..sizes.len()).filter(|&axis| sizes[axis] != 1).collect();
    while let Some(last) = left.iter().rposition(is_reduced) {
        let first =
            left[..last].iter().rposition(|axis| !is_reduced(axis)).map_or(0, |kept| kept + 1);
        let count = |run: &[usize]| run.iter().map(|&axis| sizes[axis]).product();
        let plan = vec![reduction as i64, count(&left[first..=last]), count(&left[last + 1..])];
        left.drain(first..=last);
        let sizes: Sizes =
            if left.iter().any(is_reduced) { picked(sizes, &left) } else { result.into() };
        let call = Op::KernelCall { kernel: Kernel::Reduce, plan };
        operands = vec![emit(call, &operands, DType::F32, &sizes)?];
    }
    Ok(operands)
}
