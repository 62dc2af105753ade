//! Cuts tensors along an axis and stacks them, with the runtime's views and writes alone.

use crate::Cause;
use opwright_ir::{Meta, Tensor, dense_strides};
use opwright_runtime::Runtime;

/// An order of axes in memory, outermost first, if the export recorded one.
pub(crate) type AxisOrder = Option<Vec<usize>>;

pub(crate) fn length(tensor: &Meta, axis: usize) -> Result<i64, Cause> {
    let absent = || Cause::Damaged(format!("{tensor} is cut along an axis that it lacks"));
    tensor.sizes().get(axis).copied().ok_or_else(absent)
}

/// A view of `tensor` at `index` on `axis`. If that axis is empty, ones of the sizes that a slice would have.
pub(crate) fn select(
    runtime: &Runtime,
    tensor: &Tensor,
    axis: usize,
    index: i64,
) -> Result<Tensor, Cause> {
    let is_empty = length(tensor, axis)? == 0;
    let (mut sizes, mut strides) = (tensor.sizes().to_vec(), tensor.strides().to_vec());
    sizes.remove(axis);
    if is_empty {
        return Ok(runtime.full(Meta::contiguous(tensor.dtype(), &sizes)?, 1.into())?);
    }
    let offset = tensor.offset() + index * strides.remove(axis);
    Ok(runtime.view(tensor, tensor.with_geometry(&sizes, &strides, offset)?)?)
}

/// A view of `count` slices on the first axis, `step` apart.
pub(crate) fn rows(
    runtime: &Runtime,
    tensor: &Tensor,
    [start, count, step]: [i64; 3],
) -> Result<Tensor, Cause> {
    let (mut sizes, mut strides) = (tensor.sizes().to_vec(), tensor.strides().to_vec());
    let offset = tensor.offset() + start * strides[0];
    (sizes[0], strides[0]) = (count, strides[0].saturating_mul(step));
    Ok(runtime.view(tensor, tensor.with_geometry(&sizes, &strides, offset)?)?)
}

/// Zeros for `length` slices like `slice`, stacked on `axis`.
pub(crate) fn stack_for(
    runtime: &Runtime,
    slice: &Meta,
    (axis, length): (usize, i64),
    order: &AxisOrder,
) -> Result<Tensor, Cause> {
    let mut sizes = slice.sizes().to_vec();
    sizes.insert(axis, length);
    let stack = Meta::contiguous(slice.dtype(), &sizes)?;
    Ok(runtime.full(laid_out(&stack, order)?.unwrap_or(stack), 0.into())?)
}

/// `tensor`, copied if it does not lie densely in `order`. A graph's views may hold for no other strides.
pub(crate) fn in_order(
    runtime: &Runtime,
    tensor: &Tensor,
    order: &AxisOrder,
) -> Result<Tensor, Cause> {
    match laid_out(tensor, order)? {
        Some(layout) => Ok(runtime.copy(tensor, &layout)?),
        None => Ok(tensor.clone()),
    }
}

/// The layout in `order`, unless `meta` has it already.
fn laid_out(meta: &Meta, order: &AxisOrder) -> Result<Option<Meta>, Cause> {
    let order = order.as_ref().filter(|order| order.len() == meta.rank());
    let order = order.filter(|order| !meta.is_dense_in(order.iter().copied()));
    let layout = order.map(|order| {
        Meta::strided(meta.dtype(), meta.sizes(), &dense_strides(meta.sizes(), order), 0)
    });
    Ok(layout.transpose()?)
}
