//! Lays out a matrix product: `[.., m, k]` times `[.., k, n]`, where the right factor has all the
//! leading axes or none. The rows are independent, so they stay in the order that they have.

use super::plan::{LoopNest, Strided, call_kernel};
use super::view::{View, emit_reshape, strides};
use crate::Result;
use crate::builder::state::Builder;
use crate::program::{Axes, Kernel, Op, TensorType};

/// The axes of `left` as they lie, but with the summed one last.
fn rows_first(left: &View) -> Axes {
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
    call_kernel(builder, (Kernel::Contract, plan), &[a.buffer, b.buffer], ty, &order)
}
