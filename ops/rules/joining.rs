//! Tensors joined to others, or to copies of themselves.

use super::{existing_axis, strides_in_format, suggested_format};
use opwright_ir::{DType, Error, MemoryFormat, Meta, Result, Value, concatenate, ensure, zeros};

/// The output of `torch.cat`. For old code's sake, a tensor of sizes `[0]` fits any other.
pub fn joined(dtype: DType, tensors: &[Meta], dim: i64) -> Result<Meta> {
    let Some(head) = tensors.first() else {
        return Err(Error::Invalid("There must be at least one tensor.".into()));
    };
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
    let format = suggested_format(head);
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
