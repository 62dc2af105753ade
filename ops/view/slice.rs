//! The geometry of views that show a part of a tensor, or cut it into parts.

use super::view::with_axes;
use crate::prelude::{axis, existing_axis, like, size};
use opwright_ir::{Error, Meta, Result, Span, ensure, other_axes};

/// The indices that `start:end:step` takes of an axis of this size, by Python's rules.
pub fn slice_span(size: i64, start: Option<i64>, end: Option<i64>, step: i64) -> Result<Span> {
    ensure!(step > 0, "The step must be positive, but is {step}.");
    let bounded = |index: i64| if index < 0 { index + size } else { index }.clamp(0, size);
    let start = start.map_or(0, bounded);
    Ok(Span { start, end: end.map_or(size, bounded).max(start), step })
}

/// `index`, which can count from the end, as a place along an axis of this size.
fn wrap_position(index: i64, size: i64) -> Result<i64> {
    if !(-size..size).contains(&index) {
        return Err(Error::OutOfRange(format!(
            "Index {index} is out of range for a size of {size}."
        )));
    }
    Ok(index.rem_euclid(size))
}

/// The part of `x` within `span`, which must lie within the axis.
fn within(x: &Meta, axis: usize, Span { start, end, step }: Span) -> Result<Meta> {
    let (mut sizes, mut strides) = (x.sizes().to_vec(), x.strides().to_vec());
    let offset = x.offset().saturating_add(start * strides[axis]);
    sizes[axis] = (end - start).unsigned_abs().div_ceil(step.unsigned_abs()) as i64;
    // A step that overflows takes one element at most, so any stride will do.
    strides[axis] = strides[axis].checked_mul(step).unwrap_or(1);
    x.with_geometry(&sizes, &strides, offset)
}

/// `x[start:end:step]` along `dim`.
pub fn sliced(x: &Meta, dim: i64, start: Option<i64>, end: Option<i64>, step: i64) -> Result<Meta> {
    let axis = existing_axis(x, dim)?;
    within(x, axis, slice_span(x.sizes()[axis], start, end, step)?)
}

/// `x.narrow(dim, start, length)`.
pub fn narrowed(x: &Meta, dim: i64, start: i64, length: i64) -> Result<Meta> {
    let (axis, size) = (existing_axis(x, dim)?, size(x, dim)?);
    let start = if start == size { size } else { wrap_position(start, size)? };
    ensure!(
        (0..=size - start).contains(&length),
        "A length of {length} from index {start} does not fit a size of {size}."
    );
    within(x, axis, Span::stepping(start, length, 1))
}

/// `x.select(dim, index)`.
pub fn selected(x: &Meta, dim: i64, index: i64) -> Result<Meta> {
    let axis = existing_axis(x, dim)?;
    let offset =
        x.offset().saturating_add(wrap_position(index, x.sizes()[axis])? * x.strides()[axis]);
    let others = |all: &[i64]| [&all[..axis], &all[axis + 1..]].concat();
    x.with_geometry(&others(x.sizes()), &others(x.strides()), offset)
}

/// `x.unbind(dim)`.
pub fn unbound(x: &Meta, dim: i64) -> Result<Vec<Meta>> {
    let count = part_count(x.sizes()[existing_axis(x, dim)?])?;
    (0..count).map(|index| selected(x, dim, index)).collect()
}

/// Refuses a number of results whose list alone could exhaust memory.
fn part_count(count: i64) -> Result<i64> {
    const LIMIT: i64 = 1 << 24;
    if count > LIMIT {
        return Err(Error::Unsupported(format!(
            "It would give {count} tensors; the limit is {LIMIT}."
        )));
    }
    Ok(count)
}

/// `x.split(lengths, dim)`.
pub fn split_into(x: &Meta, lengths: &[i64], dim: i64) -> Result<Vec<Meta>> {
    let (axis, size) = (existing_axis(x, dim)?, size(x, dim)?);
    let total = lengths.iter().copied().try_fold(0, i64::checked_add);
    ensure!(
        total == Some(size) && lengths.iter().all(|&length| length >= 0),
        "The sizes {lengths:?} must not be negative, and must add up to {size}."
    );
    let mut end = 0;
    let next = |&length: &i64| {
        end += length;
        within(x, axis, Span::stepping(end - length, length, 1))
    };
    lengths.iter().map(next).collect()
}

/// The lengths of parts of `length` along `dim`, of which the last can be shorter.
pub fn lengths_of_at_most(x: &Meta, dim: i64, length: i64) -> Result<Vec<i64>> {
    let size = size(x, dim)?;
    ensure!(length > 0 || (length, size) == (0, 0), "A size of {size} has no parts of {length}.");
    let count = part_count(if size == 0 { 1 } else { (size - 1) / length + 1 })?;
    Ok((0..count).map(|part| length.min(size - part * length)).collect())
}

/// The lengths of the parts of `x.chunk(chunks, dim)`, which can be fewer than `chunks`.
pub fn chunk_lengths(x: &Meta, dim: i64, chunks: i64) -> Result<Vec<i64>> {
    ensure!(chunks > 0, "The number of chunks must be positive, but is {chunks}.");
    match size(x, dim)? {
        0 => section_lengths(x, dim, chunks),
        size => lengths_of_at_most(x, dim, (size - 1) / chunks + 1),
    }
}

/// The lengths of exactly `sections` parts along `dim`, which differ by 1 at most.
pub fn section_lengths(x: &Meta, dim: i64, sections: i64) -> Result<Vec<i64>> {
    ensure!(sections > 0, "The number of sections must be positive, but is {sections}.");
    let size = size(x, dim)?;
    let length = |part| size / sections + i64::from(part < size % sections);
    Ok((0..part_count(sections)?).map(length).collect())
}

/// `x.tensor_split(indices, dim)`.
pub fn split_at_indices(x: &Meta, indices: &[i64], dim: i64) -> Result<Vec<Meta>> {
    let cuts = || indices.iter().copied().map(Some);
    let bounds = [None].into_iter().chain(cuts()).zip(cuts().chain([None]));
    bounds.map(|(start, end)| sliced(x, dim, start, end, 1)).collect()
}

/// `x.diagonal(offset, dim1, dim2)`.
pub fn diagonal_of(x: &Meta, offset: i64, dim1: i64, dim2: i64) -> Result<Meta> {
    let axes = [axis(x, dim1)?, axis(x, dim2)?];
    ensure!(axes[0] != axes[1], "A diagonal needs two different dimensions.");
    let starts = [offset.saturating_neg().max(0), offset.max(0)];
    let length = (size(x, dim1)? - starts[0]).min(size(x, dim2)? - starts[1]).max(0);
    let starts = if length > 0 { starts } else { [0, 0] };
    let steps = axes.map(|axis| x.strides()[axis]);
    let rest = with_axes(x, &other_axes(x.rank(), &axes))?;
    x.with_geometry(
        &[rest.sizes(), &[length]].concat(),
        &[rest.strides(), &[steps[0].saturating_add(steps[1])]].concat(),
        x.offset() + starts[0] * steps[0] + starts[1] * steps[1],
    )
}

/// `x.unfold(dim, length, step)`: a new last axis runs along each window.
pub fn unfolded(x: &Meta, dim: i64, length: i64, step: i64) -> Result<Meta> {
    let (axis, size) = (axis(x, dim)?, size(x, dim)?);
    ensure!((0..=size).contains(&length), "A window of {length} does not fit a size of {size}.");
    ensure!(step > 0, "The step must be positive, but is {step}.");
    let stride = x.strides().get(axis).copied().unwrap_or(1);
    let (mut sizes, mut strides) =
        ([x.sizes(), &[length]].concat(), [x.strides(), &[stride]].concat());
    if x.rank() > 0 {
        (sizes[axis], strides[axis]) =
            ((size - length) / step + 1, stride.checked_mul(step).unwrap_or(1));
    }
    x.with_geometry(&sizes, &strides, x.offset())
}

/// The geometry of the copy of `x` that `slice_scatter` and its like write to. It is that of `x`,
/// gaps and offset included, unless `x` repeats elements.
pub fn copied_geometry(x: &Meta) -> Result<Meta> {
    let repeats = x.sizes().iter().zip(x.strides()).any(|(&size, &stride)| size > 1 && stride == 0);
    if repeats { like(x, None, None) } else { Ok(x.clone()) }
}

/// How many elements of the storage of `x` must be copied to hold it and `part`, unless a clone of
/// `x` has the [`copied_geometry`] and holds both.
pub fn storage_to_copy(x: &Meta, part: &Meta) -> Result<Option<i64>> {
    let reach = x.extent().max(part.extent());
    let is_all = x.is_dense() && reach == x.numel();
    Ok((!is_all && copied_geometry(x)? == *x).then_some(reach))
}

/// The dimension that `hsplit` and its like cut: `dim`, or a vector's only one.
pub fn split_axis(x: &Meta, dim: i64, least_rank: usize) -> Result<i64> {
    ensure!(x.rank() >= least_rank, "The tensor must have at least {least_rank} dimensions.");
    Ok(dim.min(x.rank() as i64 - 1))
}
