//! Reads and writes at computed positions.
//!
//! Both take one index tensor for each of `axes`, and these broadcast together. XLA clamps a read
//! and drops a write that is out of range, so a lowering checks its indices first.

use super::state::or_poison;
use super::{
    Value, broadcast_to, cast, common_sizes, concatenate, emit, emit_all, other_axes, region,
    reshape, returned, splat, verify, verify_axes,
};
use crate::program::{Axes, Op, Sizes, TensorType};
use crate::{DType, Result};
use itertools::Itertools;

/// `indices`, stacked along a new last axis, and the sizes of what they pick from `x`.
fn stack_indices(x: Value, axes: &[usize], indices: &[Value]) -> Result<(Value, Sizes)> {
    let own = x.ty().sizes;
    verify_axes(axes, own.len())?;
    let fits = !axes.is_empty() && indices.len() == axes.len();
    verify!(fits, "each of the axes {axes:?} needs one index");
    let mut sizes = common_sizes(indices)?;
    let column = |&index: &Value| {
        reshape(broadcast_to(cast(index, DType::I64), &sizes), &[&sizes[..], &[1]].concat())
    };
    let stacked = concatenate(&indices.iter().map(column).collect_vec(), sizes.len());
    sizes.extend(other_axes(own.len(), axes).into_iter().map(|axis| own[axis]));
    Ok((stacked, sizes))
}

/// The elements of `x` at `indices`. The result has the indices' sizes, then the other axes of `x`.
pub fn gather(x: Value, axes: &[usize], indices: &[Value]) -> Value {
    or_poison(x, || {
        let (stacked, sizes) = stack_indices(x, axes, indices)?;
        if x.numel() == 0 {
            // XLA refuses to gather from an empty axis.
            return splat(0.into(), x.dtype(), &sizes);
        }
        emit(Op::Gather(Axes::from_slice(axes)), &[x, stacked], x.dtype(), &sizes)
    })
}

/// `x` with each element at `indices` replaced by `combine(old, update)`. `updates` broadcasts to
/// the sizes that [`gather`] would give. `combine` sees 0-d values, and no value from outside.
pub fn scatter(
    x: Value,
    axes: &[usize],
    indices: &[Value],
    updates: Value,
    combine: impl FnOnce(Value, Value) -> Value,
) -> Value {
    or_poison(x, || {
        let (stacked, sizes) = stack_indices(x, axes, indices)?;
        let updates = broadcast_to(updates.adapted_to(x.dtype())?, &sizes);
        if x.numel() == 0 || updates.numel() == 0 {
            return Ok(x);
        }
        let element = TensorType::new(x.dtype(), &[]);
        let combiner = region(&[element.clone(), element.clone()], false, |arguments| {
            returned(&[combine(arguments[0], arguments[1])], &[element])
        })?;
        let op = Op::Scatter(Axes::from_slice(axes));
        Ok(emit_all(op, &[x, stacked, updates], vec![combiner], [x.ty()])?[0])
    })
}
