//! Reductions, sliding windows and sorting. The closures see 0-d values, and may use constants
//! but no other value from outside.

use super::kernel::{self, Fold};
use super::state::{Block, Instruction, Ssa, TensorType, block, or_keep_error, returned};
use super::{
    Symbol, Value, broadcast_to, cast, has_kernels, leader, maximum, minimum, other_axes,
    positions_in, print, reshape, verify, verify_axes, widen,
};
use crate::{Category, DType, Error, Result, Scalar};
use itertools::Itertools;

/// How a window slides along one axis.
#[derive(Clone, Copy, Debug)]
pub struct Slide {
    /// How many elements the window takes.
    pub size: i64,
    /// How far it moves at each step.
    pub stride: i64,
    /// How far apart its elements are.
    pub dilation: i64,
    /// What is added before and after the axis.
    pub padding: (i64, i64),
}

impl Slide {
    /// Leaves the axis as it is.
    pub const STILL: Self = Self { size: 1, stride: 1, dilation: 1, padding: (0, 0) };

    /// How many places the window takes along an axis of this length.
    pub(super) fn places(self, length: i64) -> Result<i64> {
        verify!(self.size > 0 && self.stride > 0 && self.dilation > 0, "{self:?} is no window");
        let padded = length.saturating_add(self.padding.0).saturating_add(self.padding.1);
        let room = padded.saturating_sub((self.size - 1).saturating_mul(self.dilation));
        Ok(if room > 0 { (room - 1) / self.stride + 1 } else { 0 })
    }
}

/// The operands of a reduction, placed in one order, then its starting values, and its region.
struct Folding {
    sizes: Vec<i64>,
    order: Vec<usize>,
    operands: Vec<Ssa>,
    region: Block,
}

impl Folding {
    /// `f16` and `bf16` accumulate in `f32`: XLA would round at each step.
    fn new<const N: usize>(
        inputs: [Value; N],
        starts: [Scalar; N],
        combine: impl FnOnce([Value; N], [Value; N]) -> [Value; N],
    ) -> Result<Self> {
        let symbols = inputs.map(|input| widen(input).symbol());
        let (sizes, order, mut operands) = place_alike(&symbols)?;
        for (symbol, start) in symbols.iter().zip(starts) {
            operands.push(Symbol::constant(start, symbol.dtype).in_logical_order()?);
        }
        let types = symbols.map(|symbol| TensorType::new(symbol.dtype, []));
        let region = block(&[types.as_slice(); 2].concat(), |arguments| {
            let half = |first: usize| std::array::from_fn(|index| arguments[first + index]);
            returned(&combine(half(0), half(N)), &types)
        })?;
        Ok(Self { sizes, order, operands, region })
    }
}

/// The shared sizes of `symbols`, one order of their axes, and each of them in that order.
fn place_alike(symbols: &[Symbol]) -> Result<(Vec<i64>, Vec<usize>, Vec<Ssa>)> {
    let (sizes, order) = leader(symbols)
        .map(|first| (first.sizes.clone(), first.cheapest_order()))
        .unwrap_or_default();
    verify!(symbols.iter().all(|symbol| symbol.sizes == sizes), "the operands differ in sizes");
    let placed = symbols.iter().map(|symbol| symbol.in_order(&order)).try_collect()?;
    Ok((sizes, order, placed))
}

/// Emits an instruction with a result for each of `inputs`, in that input's dtype.
fn emit_each<const N: usize>(
    instruction: Instruction,
    inputs: [Value; N],
    sizes: &[i64],
    order: &[usize],
) -> Result<[Value; N]> {
    let physical = order.iter().map(|&axis| sizes[axis]).collect_vec();
    let types = inputs.map(|input| TensorType::new(input.dtype().widened(), physical.clone()));
    let results = instruction.emit_all(types.into())?;
    let value = |index: usize| Value::laid_out(results[index], sizes, order.iter().copied());
    Ok(std::array::from_fn(|index| cast(value(index), inputs[index].dtype())))
}

/// Folds several tensors together along `axes`, which the results lose. `combine` must be
/// associative and commutative, and `starts` its identity.
pub fn reduce<const N: usize>(
    inputs: [Value; N],
    starts: [Scalar; N],
    axes: &[usize],
    combine: impl FnOnce([Value; N], [Value; N]) -> [Value; N],
) -> [Value; N] {
    or_keep_error(inputs, || {
        let Folding { sizes, order, operands, region } = Folding::new(inputs, starts, combine)?;
        verify_axes(axes, sizes.len())?;
        let kept = other_axes(sizes.len(), axes);
        let instruction = Instruction::new("stablehlo.reduce", operands)
            .attribute(
                "dimensions",
                print::array(&positions_in(&order, axes).into_iter().sorted().collect_vec()),
            )
            .region(region);
        let kept_sizes = kept.iter().map(|&axis| sizes[axis]).collect_vec();
        emit_each(instruction, inputs, &kept_sizes, &positions_in(&kept, &order))
    })
}

/// Like [`reduce`], over each place of a window. Padding holds `starts`.
pub fn reduce_window<const N: usize>(
    inputs: [Value; N],
    starts: [Scalar; N],
    window: &[Slide],
    combine: impl FnOnce([Value; N], [Value; N]) -> [Value; N],
) -> [Value; N] {
    or_keep_error(inputs, || {
        let Folding { sizes, order, operands, region } = Folding::new(inputs, starts, combine)?;
        verify!(
            window.len() == sizes.len() && !sizes.is_empty(),
            "{window:?} does not slide over {sizes:?}"
        );
        let places: Vec<i64> =
            window.iter().zip(sizes).map(|(slide, size)| slide.places(size)).try_collect()?;
        let slides = order.iter().map(|&axis| window[axis]).collect_vec();
        let each = |field: fn(&Slide) -> i64| print::array(&slides.iter().map(field).collect_vec());
        let instruction = Instruction::new("stablehlo.reduce_window", operands)
            .attribute("window_dimensions", each(|slide| slide.size))
            .attribute("window_strides", each(|slide| slide.stride))
            .attribute("window_dilations", each(|slide| slide.dilation))
            .attribute(
                "padding",
                print::padding(&slides.iter().map(|slide| slide.padding).collect_vec()),
            )
            .region(region);
        emit_each(instruction, inputs, &places, &order)
    })
}

/// Sorts several tensors together along `axis`, stably. `precedes` must be a strict weak order.
pub fn sort_by<const N: usize>(
    inputs: [Value; N],
    axis: usize,
    precedes: impl FnOnce([Value; N], [Value; N]) -> Value,
) -> [Value; N] {
    or_keep_error(inputs, || {
        let symbols = inputs.map(|input| widen(input).symbol());
        let (sizes, order, operands) = place_alike(&symbols)?;
        if sizes.is_empty() {
            return Ok(inputs);
        }
        verify_axes(&[axis], sizes.len())?;
        let pairs = symbols
            .iter()
            .flat_map(|symbol| vec![TensorType::new(symbol.dtype, []); 2])
            .collect_vec();
        let region = block(&pairs, |arguments| {
            let side = |side: usize| std::array::from_fn(|index| arguments[2 * index + side]);
            returned(&[precedes(side(0), side(1))], &[TensorType::new(DType::Bool, [])])
        })?;
        let instruction = Instruction::new("stablehlo.sort", operands)
            .attribute("dimension", print::integer(positions_in(&order, &[axis])[0]))
            .attribute("is_stable", "true")
            .region(region);
        emit_each(instruction, inputs, &sizes, &order)
    })
}

/// The `i64` indices of the `k` largest elements along the last axis, largest first, and the
/// earlier among equals. Floats are in their total order, in which the sign of a NaN counts.
pub fn top_indices(x: Value, k: i64) -> Value {
    or_keep_error(x, || {
        let mut sizes = x.sizes();
        let length = sizes.pop().unwrap_or(-1);
        verify!((0..=length).contains(&k), "the sizes {:?} have no top {k}", x.sizes());
        if length > i32::MAX.into() {
            return Err(Error::Unsupported(format!("XLA cannot rank {length} elements.")));
        }
        sizes.push(k);
        // XLA has a fast kernel for a matrix of `f32`, and sorts anything else.
        let rows = x.numel() / length.max(1);
        if rows == 0 || k == 0 {
            return Ok(broadcast_to(cast(0, DType::I64), &sizes));
        }
        let matrix = reshape(widen(x), &[rows, length]).symbol();
        let types = [matrix.dtype, DType::I32].map(|dtype| TensorType::new(dtype, [rows, k]));
        let results = Instruction::new("chlo.top_k", [matrix.in_logical_order()?])
            .attribute("k", print::integer(k as usize))
            .emit_all(types.into())?;
        Ok(reshape(cast(Value::of(results[1]), DType::I64), &sizes))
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

/// The sum along `axes`, which the result loses.
pub fn sum_over(x: Value, axes: &[usize]) -> Value {
    by_kernel(Fold::Sum, x, axes)
        .unwrap_or_else(|| reduce([x], [0.into()], axes, |[a], [b]| [a + b])[0])
}

fn by_kernel(kind: Fold, x: Value, axes: &[usize]) -> Option<Value> {
    if !has_kernels(x.dtype()) || x.numel() == 0 {
        return None;
    }
    or_keep_error(Some(x), || {
        verify_axes(axes, x.rank())?;
        Ok(kernel::fold(kind, &widen(x).symbol(), axes)?.map(|folded| cast(folded, x.dtype())))
    })
}

/// The product along `axes`, which the result loses.
pub fn product_over(x: Value, axes: &[usize]) -> Value {
    reduce([x], [1.into()], axes, |[a], [b]| [a * b])[0]
}

/// The largest element along `axes`, or NaN if there is one. For `bool`, whether any is true.
pub fn max_over(x: Value, axes: &[usize]) -> Value {
    by_kernel(Fold::Max, x, axes)
        .unwrap_or_else(|| reduce([x], [lowest(x.dtype())], axes, |[a], [b]| [maximum(a, b)])[0])
}

/// The smallest element along `axes`, or NaN if there is one. For `bool`, whether all are true.
pub fn min_over(x: Value, axes: &[usize]) -> Value {
    reduce([x], [highest(x.dtype())], axes, |[a], [b]| [minimum(a, b)])[0]
}
