//! Tensors joined to others, or to copies of themselves.

use super::{existing_axis, strides_in_format, suggested_format, unsqueezed, viewed, wrap_dim};
use opwright_ir::{
    DType, Error, MemoryFormat, Meta, Result, Value, broadcast_along, broadcast_to, concatenate,
    ensure, other_axes, reshape, zeros,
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

/// The sizes of `x.repeat(repeats)`.
pub fn tiled_sizes(x: &Meta, repeats: &[i64]) -> Result<Vec<i64>> {
    ensure!(repeats.len() >= x.rank(), "{repeats:?} has no count for each dimension of {x}.");
    ensure!(
        repeats.iter().all(|&count| count >= 0),
        "The counts {repeats:?} include a negative one."
    );
    let sizes = with_leading_ones(x.sizes(), repeats.len());
    Ok(sizes.iter().zip(repeats).map(|(size, &count)| size.saturating_mul(count)).collect())
}

/// `numbers`, behind as many ones as it takes to have `length`.
pub fn with_leading_ones(numbers: &[i64], length: usize) -> Vec<i64> {
    [&vec![1; length.saturating_sub(numbers.len())], numbers].concat()
}

/// `x.repeat(repeats)`, whose output is `out`.
pub fn tiled(x: Value, repeats: &[i64], out: &Meta) -> Value {
    if out.numel() == 0 {
        return zeros(out);
    }
    let sizes = with_leading_ones(&x.sizes(), repeats.len());
    let single: Vec<i64> = sizes.iter().flat_map(|&size| [1, size]).collect();
    let all: Vec<i64> =
        repeats.iter().zip(sizes).flat_map(|(&count, size)| [count, size]).collect();
    reshape(broadcast_to(reshape(x, &single), &all), out.sizes())
}

/// `x` with each of its slices along `axis` followed by its copies, `count` in all.
pub fn repeat_slices(x: Value, axis: usize, count: i64, out: &Meta) -> Value {
    let mut sizes = x.sizes();
    sizes.insert(axis + 1, count);
    reshape(broadcast_along(x, &sizes, &other_axes(sizes.len(), &[axis + 1])), out.sizes())
}
