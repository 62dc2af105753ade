//! Lays out a matrix product: `[.., m, k]` times `[.., k, n]`, where the right factor has all the
//! leading axes or none. The rows are independent, so they stay in the order that they have.

use super::plan::{LoopNest, Strided, call_kernel};
use super::view::{View, emit_reshape, strides};
use crate::builder::state::Builder;
use crate::program::{Axes, Kernel, Op, TensorType, ValueId};
use crate::{DType, Result};

/// With fewer, reading the weight takes longer than multiplying does.
const FEWEST_PAIRED_ROWS: i64 = 8;

/// The axes of `left` as they lie, but with the summed one last.
pub(super) fn rows_first(left: &View) -> Axes {
    let (mut order, last) = (left.cheapest_order(), left.sizes.len() - 1);
    order.retain(|axis| *axis != last);
    order.push(last);
    order
}

/// XLA gets a batch of plain matrices.
pub(super) fn for_xla(
    builder: &mut Builder,
    left: &View,
    right: &View,
    ty: TensorType,
) -> Result<View> {
    let (batch, matrix) = right.sizes.split_at(right.sizes.len() - 2);
    let order = if batch.is_empty() { rows_first(left) } else { left.logical_order() };
    let m = ty.sizes[batch.len()..ty.sizes.len() - 1].iter().product();
    let rows = left.in_order(builder, &order)?;
    let rows = emit_reshape(builder, rows, &[batch, &[m, matrix[0]]].concat())?;
    let operands = [rows, right.in_order(builder, &right.logical_order())?];
    let product = TensorType::new(ty.dtype, &[batch, &[m, matrix[1]]].concat());
    Ok(View::new(builder.emit(Op::Dot, &operands, product)?, ty, &order))
}

/// The kernel reads both factors as they lie.
pub(super) fn for_kernel(
    builder: &mut Builder,
    left: &View,
    right: &View,
    ty: TensorType,
) -> Result<View> {
    let narrow = (right.sizes.len() == 2 && right.axes.len() == 2)
        .then(|| before_widening(builder, right))
        .flatten();
    let narrow_left = narrow.as_ref().and_then(|right| left_in_pairs(builder, left, right));
    let a = Strided::of(builder, narrow_left.as_ref().unwrap_or(left))?;
    let b = Strided::of(builder, narrow.as_ref().unwrap_or(right))?;
    let (sizes, last, batch) = (&ty.sizes, ty.sizes.len() - 1, right.sizes.len() - 2);
    let is_transposed = batch > 0 && left.axes.last() == Some(&(last - 1));
    let order = if is_transposed { left.logical_order() } else { rows_first(left) };
    let out = strides(sizes, &order);
    let in_b = |axis: usize| if axis < batch { b.strides[axis] } else { 0 };
    let rows = (0..last).map(|axis| (sizes[axis], [a.strides[axis], in_b(axis), out[axis]]));
    let columns = (sizes[last], [0, b.strides[batch + 1], 1]);
    let summed = (left.sizes[last], [a.strides[last], b.strides[batch], 0]);
    let plan = LoopNest { starts: [0; 3], loops: rows.chain([columns, summed]).collect() }.plan();
    let kernel = if narrow.is_some() { Kernel::ContractNarrow } else { Kernel::Contract };
    call_kernel(builder, (kernel, plan), &[a.buffer, b.buffer], ty, &order)
}

/// `left` as `bf16`, if it is that and the processor can multiply it by `right` as it lies, two terms at a time.
/// That takes denormals for zero, as PyTorch's product of `bf16` does, so it is not for what the program widened itself.
fn left_in_pairs(builder: &Builder, left: &View, right: &View) -> Option<View> {
    #[cfg(target_arch = "x86_64")]
    let has_instruction = is_x86_feature_detected!("avx512bf16");
    #[cfg(not(target_arch = "x86_64"))]
    let has_instruction = false;
    let (depth, rows) = (left.sizes.len() - 1, left.sizes.iter().rev().skip(1).product::<i64>());
    let lies_in_pairs =
        left.axes.last() == Some(&depth) && *right.axes == [1, 0] && left.sizes[depth] % 2 == 0;
    let widening = builder.definition(builder.before_reshape(left.source))?;
    (has_instruction
        && lies_in_pairs
        && right.dtype != DType::F16
        && widening.location == builder.location)
        .then_some(())?;
    before_widening(builder, left)
        .filter(|left| left.dtype == DType::BF16 && rows.min(right.sizes[1]) >= FEWEST_PAIRED_ROWS)
}

/// If `view` is of `f32`, and has the very numbers of a tensor of `bf16`, `f16` or `i8`: that tensor.
fn before_widening(builder: &Builder, view: &View) -> Option<View> {
    let dtype = |value: ValueId| builder.ty(value).dtype;
    let converted = |value: ValueId| {
        let definition = builder.definition(builder.before_reshape(value))?;
        (definition.op == Op::Convert).then(|| definition.operands[0])
    };
    (view.dtype == DType::F32).then_some(())?;
    // A weight's conversion is still pending.
    let narrow =
        if dtype(view.source) == DType::F32 { converted(view.source)? } else { view.source };
    let source = match dtype(narrow) {
        DType::I8 => narrow,
        // Either holds each `i8` exactly.
        DType::BF16 | DType::F16 => converted(narrow)
            .filter(|&wide| dtype(wide) == DType::F32)
            .and_then(converted)
            .filter(|&whole| dtype(whole) == DType::I8)
            .unwrap_or(narrow),
        _ => return None,
    };
    Some(View { source, dtype: dtype(source), ..view.clone() })
}
