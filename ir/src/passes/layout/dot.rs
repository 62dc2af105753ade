//! Lays out a matrix product: `[.., m, k]` times `[.., k, n]`, where the right factor has all the
//! leading axes or none. The rows are independent, so they stay in the order that they have.

use super::plan::{LoopNest, Strided, call_kernel};
use super::view::{View, emit_reshape, strides};
use crate::builder::state::Builder;
use crate::program::{Axes, Kernel, Op, TensorType};
use crate::{DType, Result};

/// With more rows, widening a weight once is repaid by the faster product that can follow.
const MOST_NARROW_ROWS: i64 = 48;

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
    let is_narrow = suits_narrow_kernel(builder, left, right);
    let right = &View { dtype: if is_narrow { DType::BF16 } else { right.dtype }, ..right.clone() };
    let (a, b) = (Strided::of(builder, left)?, Strided::of(builder, right)?);
    let (sizes, last, batch) = (&ty.sizes, ty.sizes.len() - 1, right.sizes.len() - 2);
    let is_transposed = batch > 0 && left.axes.last() == Some(&(last - 1));
    let order = if is_transposed { left.logical_order() } else { rows_first(left) };
    let out = strides(sizes, &order);
    let in_b = |axis: usize| if axis < batch { b.strides[axis] } else { 0 };
    let rows = (0..last).map(|axis| (sizes[axis], [a.strides[axis], in_b(axis), out[axis]]));
    let columns = (sizes[last], [0, b.strides[batch + 1], 1]);
    let summed = (left.sizes[last], [a.strides[last], b.strides[batch], 0]);
    let plan = LoopNest { starts: [0; 3], loops: rows.chain([columns, summed]).collect() }.plan();
    let kernel = if is_narrow { Kernel::ContractNarrow } else { Kernel::Contract };
    call_kernel(builder, (kernel, plan), &[a.buffer, b.buffer], ty, &order)
}

/// Whether `right` is a `bf16` weight that is best read as it lies, and widened in registers. That
/// takes inner products, so the summed axis must be innermost in both.
fn suits_narrow_kernel(builder: &Builder, left: &View, right: &View) -> bool {
    let (depth, rows) = (left.sizes.len() - 1, left.sizes.iter().rev().skip(1).product::<i64>());
    builder.ty(right.source).dtype == DType::BF16
        && right.sizes.len() == 2
        && *right.axes == [1, 0]
        && left.axes.last() == Some(&depth)
        && rows <= MOST_NARROW_ROWS
}
