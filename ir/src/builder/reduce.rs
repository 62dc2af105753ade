//! Reductions and sliding windows. The closures see 0-d values, and may use constants
//! but no other value from outside. `f16` and `bf16` are widened, since XLA would round at each step.

use super::state::or_poison;
use super::{
    Slide, Value, cast, emit, emit_all, first, for_dtype, region, returned, splat, verify,
    verify_axes, widen,
};
use crate::program::{Axes, Binary, Block, Op, Sizes, TensorType};
use crate::{Category, DType, Result, Scalar};
use itertools::Itertools;

/// The sizes that all of `inputs` must have.
pub(super) fn shared_sizes(inputs: &[Value]) -> Result<Sizes> {
    let sizes = inputs.first().map(|first| first.ty().sizes).unwrap_or_default();
    verify!(inputs.iter().all(|input| input.has_sizes(&sizes)), "the operands differ in sizes");
    Ok(sizes)
}

/// `axes` in rising order, and the sizes that remain without them.
fn without_axes(sizes: &[i64], axes: &[usize]) -> Result<(Axes, Sizes)> {
    verify_axes(axes, sizes.len())?;
    let (gone, kept): (Axes, Axes) = (0..sizes.len()).partition(|axis| axes.contains(axis));
    Ok((gone, kept.iter().map(|&axis| sizes[axis]).collect()))
}

pub(super) fn element_type(input: Value) -> TensorType {
    TensorType::new(input.dtype().widened(), &[])
}

/// Appends an instruction on `inputs` and `starts`, with a result of these sizes for each input.
pub(super) fn emit_each<const N: usize>(
    op: Op,
    inputs: [Value; N],
    starts: &[Scalar],
    region: Block,
    sizes: &[i64],
) -> Result<[Value; N]> {
    let mut operands = inputs.map(widen).to_vec();
    for (input, &start) in inputs.iter().zip(starts) {
        operands.push(splat(start, input.dtype().widened(), &[])?);
    }
    let types = inputs.map(|input| TensorType::new(input.dtype().widened(), sizes));
    let results = emit_all(op, &operands, vec![region], types)?;
    Ok(std::array::from_fn(|index| cast(results[index], inputs[index].dtype())))
}

fn combiner<const N: usize>(
    inputs: [Value; N],
    combine: impl FnOnce([Value; N], [Value; N]) -> [Value; N],
) -> Result<Block> {
    let types = inputs.map(element_type);
    region(&[types.as_slice(); 2].concat(), false, |arguments| {
        returned(&combine(first(arguments), first(&arguments[N..])), &types)
    })
}

/// Folds several tensors together along `axes`, which the results lose. `combine` must be
/// associative and commutative, and `starts` its identity.
pub fn reduce<const N: usize>(
    inputs: [Value; N],
    starts: [Scalar; N],
    axes: &[usize],
    combine: impl FnOnce([Value; N], [Value; N]) -> [Value; N],
) -> [Value; N] {
    or_poison(inputs, || {
        let (axes, sizes) = without_axes(&shared_sizes(&inputs)?, axes)?;
        let op = Op::Reduce { axes, combiner: None };
        emit_each(op, inputs, &starts, combiner(inputs, combine)?, &sizes)
    })
}

/// Like [`reduce`], over each place of a window. Padding holds `starts`.
pub fn reduce_window<const N: usize>(
    inputs: [Value; N],
    starts: [Scalar; N],
    window: &[Slide],
    combine: impl FnOnce([Value; N], [Value; N]) -> [Value; N],
) -> [Value; N] {
    or_poison(inputs, || {
        let sizes = shared_sizes(&inputs)?;
        let fits = window.len() == sizes.len() && !sizes.is_empty();
        verify!(fits, "{window:?} does not slide over {sizes:?}");
        let places: Sizes =
            window.iter().zip(sizes).map(|(slide, size)| slide.places(size)).try_collect()?;
        let op = Op::ReduceWindow(window.to_vec());
        emit_each(op, inputs, &starts, combiner(inputs, combine)?, &places)
    })
}

/// The least value of a dtype: negative infinity for a float.
pub fn lowest(dtype: DType) -> Scalar {
    match dtype.category() {
        Category::Bool => false.into(),
        Category::Int if dtype.is_unsigned() => 0.into(),
        Category::Int => (i64::MIN >> (64 - 8 * dtype.bytes())).into(),
        Category::Float | Category::Complex => f64::NEG_INFINITY.into(),
    }
}

/// The greatest value of a dtype: infinity for a float. That of `u64` is given by its bits, as −1.
pub fn highest(dtype: DType) -> Scalar {
    match dtype.category() {
        Category::Bool => true.into(),
        Category::Int if dtype.is_unsigned() => {
            (u64::MAX >> (64 - 8 * dtype.bytes())).cast_signed().into()
        }
        Category::Int => (i64::MAX >> (64 - 8 * dtype.bytes())).into(),
        Category::Float | Category::Complex => f64::INFINITY.into(),
    }
}

/// A reduction by one function, which the passes can recognise.
fn reduce_by(function: Binary, start: Scalar, x: Value, axes: &[usize]) -> Value {
    or_poison(x, || {
        let (dtype, (axes, sizes)) = (x.dtype().widened(), without_axes(&x.ty().sizes, axes)?);
        let op = Op::Reduce { axes, combiner: Some(for_dtype(function, dtype)?) };
        Ok(cast(emit(op, &[widen(x), splat(start, dtype, &[])?], dtype, &sizes)?, x.dtype()))
    })
}

/// The sum along `axes`, which the result loses.
#[doc(alias = "sum")]
pub fn sum_over(x: Value, axes: &[usize]) -> Value {
    reduce_by(Binary::Add, 0.into(), x, axes)
}

/// The product along `axes`, which the result loses.
#[doc(alias = "prod")]
pub fn product_over(x: Value, axes: &[usize]) -> Value {
    // With a region, the guard on complex products reaches it.
    reduce([x], [1.into()], axes, |[a], [b]| [a * b])[0]
}

/// The largest element along `axes`, or NaN if there is one. For `bool`, whether any is true.
#[doc(alias = "max", alias = "amax", alias = "any")]
pub fn max_over(x: Value, axes: &[usize]) -> Value {
    reduce_by(Binary::Maximum, lowest(x.dtype()), x, axes)
}

/// The smallest element along `axes`, or NaN if there is one. For `bool`, whether all are true.
#[doc(alias = "min", alias = "amin", alias = "all")]
pub fn min_over(x: Value, axes: &[usize]) -> Value {
    reduce_by(Binary::Minimum, highest(x.dtype()), x, axes)
}
