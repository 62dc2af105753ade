//! Tensors concatenated or stacked.

use crate::prelude::{existing_axis, strides_in_format, suggested_format, wrap_dim};
use crate::view::{unsqueezed, viewed};
use opwright_ir::{
    DType, Decomposing, Error, MemoryFormat, Meta, Result, Tensor, Value, concatenate, ensure,
    zeros,
};

fn first_of(tensors: &[Meta]) -> Result<&Meta> {
    tensors.first().ok_or_else(|| Error::Invalid("There must be at least one tensor.".into()))
}

/// The output of `torch.cat`. For old code's sake, a tensor of sizes `[0]` fits any other.
pub fn joined(dtype: DType, tensors: &[Meta], dim: i64) -> Result<Meta> {
    let format = suggested_format(first_of(tensors)?);
    let mut parts = tensors.iter().filter(|part| part.sizes() != [0]);
    let Some(first) = parts.next() else { return Meta::contiguous(dtype, &[0]) };
    let (axis, mut sizes) = (existing_axis(first, dim)?, first.sizes().to_vec());
    for part in parts {
        let agrees = |other: usize| other == axis || part.sizes()[other] == sizes[other];
        ensure!(
            part.rank() == first.rank() && (0..first.rank()).all(agrees),
            "{first} and {part} must have the same sizes, except in dimension {axis}."
        );
        sizes[axis] = sizes[axis].saturating_add(part.sizes()[axis]);
    }
    let is_shared = tensors.iter().all(|part| suggested_format(part) == format);
    let strides =
        strides_in_format(&sizes, if is_shared { format } else { MemoryFormat::Contiguous })?;
    Meta::strided(dtype, &sizes, &strides, 0)
}

/// `torch.cat`, whose output is `out`.
pub fn join(tensors: &[Value], dim: i64, out: &Meta) -> Result<Value> {
    let parts: Vec<Value> = tensors.iter().copied().filter(|part| part.numel() > 0).collect();
    Ok(match parts[..] {
        [] => zeros(out),
        [only] => only,
        _ => concatenate(&parts, existing_axis(out, dim)?),
    })
}

/// The output of `torch.stack`, which is laid out as by the `cat` that PyTorch does for it.
pub fn stacked(dtype: DType, tensors: &[Meta], dim: i64) -> Result<Meta> {
    let first = first_of(tensors)?;
    for part in tensors {
        ensure!(part.sizes() == first.sizes(), "{first} and {part} must have the same sizes.");
    }
    let (axis, mut sizes) = (wrap_dim(dim, first.rank() + 1)?, first.sizes().to_vec());
    if axis == first.rank() {
        let columns: Result<Vec<Meta>> = tensors.iter().map(|part| unsqueezed(part, -1)).collect();
        return joined(dtype, &columns?, -1);
    }
    sizes.insert(axis, tensors.len() as i64);
    viewed(&joined(dtype, tensors, axis as i64)?, &sizes)
}

/// `torch.atleast_1d`, `atleast_2d` or `atleast_3d`.
pub fn with_at_least_axes(x: &Meta, rank: usize) -> Result<Meta> {
    let widened = |x: Meta, axes| unsqueezed(&x, if axes == 2 { -1 } else { 0 });
    (x.rank()..rank).try_fold(x.clone(), widened)
}

/// Each of `tensors`, under [`with_at_least_axes`].
pub fn each_with_axes<'a>(
    ops: &'a Decomposing,
    tensors: &[Tensor],
    rank: usize,
) -> Result<Vec<&'a Tensor>> {
    let view = |x: &Tensor| {
        ops.tensor("aten::view", [x.into(), with_at_least_axes(x, rank)?.sizes().into()])
    };
    tensors.iter().map(view).collect()
}
