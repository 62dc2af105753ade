//! The geometry of views.

use super::slice::selected;
use crate::prelude::{distinct_axes, existing_axis, strides_in_format, wrap_dim};
use opwright_ir::{
    DType, Error, MemoryFormat, Meta, Result, broadcast_sizes, contiguous_strides, element_count,
    ensure, other_axes, reshaped_strides,
};

/// `requested`, with its −1, if it has one, replaced so that it holds `count` elements.
pub fn inferred_sizes(requested: &[i64], count: i64) -> Result<Vec<i64>> {
    let mut sizes = requested.to_vec();
    let unknown = sizes.iter().position(|&size| size == -1);
    unknown.iter().for_each(|&axis| sizes[axis] = 1);
    ensure!(!sizes.contains(&-1), "Only one of the sizes {requested:?} can be -1.");
    let known = element_count(&sizes)?;
    let fits = if unknown.is_some() { known > 0 && count % known == 0 } else { known == count };
    ensure!(fits, "The sizes {requested:?} do not fit {count} elements.");
    unknown.iter().for_each(|&axis| sizes[axis] = count / known);
    Ok(sizes)
}

/// `x` under other sizes, if its strides allow that with no copy.
pub fn try_view(x: &Meta, sizes: &[i64]) -> Result<Option<Meta>> {
    let sizes = inferred_sizes(sizes, x.numel())?;
    let strides = match x.numel() {
        0 if sizes == x.sizes() => Some(x.strides().to_vec()),
        0 => Some(contiguous_strides(&sizes)),
        _ => reshaped_strides(x.sizes(), x.strides(), &sizes),
    };
    strides.map(|strides| x.with_geometry(&sizes, &strides, x.offset())).transpose()
}

/// `x.view(sizes)`.
pub fn viewed(x: &Meta, sizes: &[i64]) -> Result<Meta> {
    let (own, strides) = (x.sizes(), x.strides());
    let unfit = || {
        Error::Invalid(format!(
            "Sizes {own:?} with strides {strides:?} have no such view. Use `reshape`."
        ))
    };
    try_view(x, sizes)?.ok_or_else(unfit)
}

/// `x` with only the axes in `order`, in that order.
pub(super) fn with_axes(x: &Meta, order: &[usize]) -> Result<Meta> {
    let pick = |all: &[i64]| order.iter().map(|&axis| all[axis]).collect::<Vec<_>>();
    x.with_geometry(&pick(x.sizes()), &pick(x.strides()), x.offset())
}

/// `x.resize_(sizes)`, which leaves the strides of a tensor that has those sizes already.
pub fn resized_view(x: &Meta, sizes: &[i64], format: Option<MemoryFormat>) -> Result<Meta> {
    if format.is_none() && x.sizes() == sizes {
        return Ok(x.clone());
    }
    let strides = strides_in_format(sizes, format.unwrap_or(MemoryFormat::Contiguous))?;
    x.with_geometry(sizes, &strides, x.offset())
}

/// `x.permute(dims)`.
pub fn permuted(x: &Meta, dims: &[i64]) -> Result<Meta> {
    ensure!(dims.len() == x.rank(), "{dims:?} is no order of {} dimensions.", x.rank());
    with_axes(x, &distinct_axes(x, dims)?)
}

/// `x.transpose(a, b)`.
pub fn swapped(x: &Meta, a: i64, b: i64) -> Result<Meta> {
    let (a, b) = (wrap_dim(a, x.rank())?, wrap_dim(b, x.rank())?);
    let other = |axis| {
        if axis == a {
            b
        } else if axis == b {
            a
        } else {
            axis
        }
    };
    with_axes(x, &(0..x.rank()).map(other).collect::<Vec<_>>())
}

/// `x.movedim(source, destination)`.
pub fn moved(x: &Meta, source: &[i64], destination: &[i64]) -> Result<Meta> {
    ensure!(
        source.len() == destination.len(),
        "The dimensions {source:?} cannot move to {destination:?}: their numbers differ."
    );
    let (from, to) = (distinct_axes(x, source)?, distinct_axes(x, destination)?);
    let mut order = vec![0; x.rank()];
    let staying = other_axes(x.rank(), &to).into_iter().zip(other_axes(x.rank(), &from));
    for (place, axis) in to.into_iter().zip(from).chain(staying) {
        order[place] = axis;
    }
    with_axes(x, &order)
}

/// `x` with its axes in the opposite order.
pub fn with_axes_reversed(x: &Meta) -> Result<Meta> {
    with_axes(x, &(0..x.rank()).rev().collect::<Vec<_>>())
}

/// `x` without those of `axes` that have size 1.
pub fn squeezed(x: &Meta, axes: &[usize]) -> Result<Meta> {
    let is_kept = |axis: &usize| x.sizes()[*axis] != 1 || !axes.contains(axis);
    with_axes(x, &(0..x.rank()).filter(is_kept).collect::<Vec<_>>())
}

/// `x.unsqueeze(dim)`.
pub fn unsqueezed(x: &Meta, dim: i64) -> Result<Meta> {
    let axis = wrap_dim(dim, x.rank() + 1)?;
    let (mut sizes, mut strides) = (x.sizes().to_vec(), x.strides().to_vec());
    strides.insert(axis, sizes.get(axis).map_or(1, |size| size * strides[axis]));
    sizes.insert(axis, 1);
    x.with_geometry(&sizes, &strides, x.offset())
}

/// `x.expand(requested)`.
pub fn expanded(x: &Meta, requested: &[i64]) -> Result<Meta> {
    let unfit =
        || Error::Invalid(format!("The sizes {:?} do not expand to {requested:?}.", x.sizes()));
    let added = requested.len().checked_sub(x.rank()).ok_or_else(unfit)?;
    let (mut sizes, mut strides) = (requested.to_vec(), vec![0; requested.len()]);
    for (axis, (&size, &stride)) in (added..).zip(x.sizes().iter().zip(x.strides())) {
        if [size, -1].contains(&requested[axis]) {
            (sizes[axis], strides[axis]) = (size, stride);
        } else if size != 1 {
            return Err(unfit());
        }
    }
    element_count(&sizes)?;
    // A new axis of size 1 gets the stride that `unsqueeze` would give it.
    for axis in (0..added).rev().filter(|&axis| sizes[axis] == 1 && x.rank() > 0) {
        strides[axis] = sizes[axis + 1] * strides[axis + 1];
    }
    x.with_geometry(&sizes, &strides, x.offset())
}

/// The sizes to which all of `tensors` broadcast.
pub fn common_sizes(tensors: &[Meta]) -> Result<Vec<i64>> {
    tensors.iter().try_fold(Vec::new(), |sizes, x| broadcast_sizes(&sizes, x.sizes()))
}

/// The views that `torch.meshgrid` gives, one of each of `lines`.
pub fn grid_views(lines: &[Meta], indexing: &str) -> Result<Vec<Meta>> {
    ensure!(!lines.is_empty(), "There must be at least one tensor.");
    ensure!(["ij", "xy"].contains(&indexing), "`indexing` must be 'ij' or 'xy', not '{indexing}'.");
    ensure!(
        lines.iter().all(|line| line.rank() <= 1 && line.dtype() == lines[0].dtype()),
        "The tensors must have one dtype, and at most one dimension."
    );
    let mut axes: Vec<usize> = (0..lines.len()).collect();
    if indexing == "xy" && lines.len() > 1 {
        axes.swap(0, 1);
    }
    let sizes: Vec<i64> = axes.iter().map(|&axis| lines[axis].numel()).collect();
    let spread = |(line, axis): (&Meta, usize)| {
        let mut own = vec![1; sizes.len()];
        own[axis] = line.numel();
        expanded(&viewed(line, &own)?, &sizes)
    };
    lines.iter().zip(axes).map(spread).collect()
}

/// The sizes of `x.flatten(start_dim, end_dim)`.
pub fn flattened_sizes(x: &Meta, start_dim: i64, end_dim: i64) -> Result<Vec<i64>> {
    let (first, last) = (wrap_dim(start_dim, x.rank())?, wrap_dim(end_dim, x.rank())?);
    ensure!(first <= last, "`start_dim` must not come after `end_dim`.");
    let (mut sizes, merged) = (x.sizes().to_vec(), first..x.rank().min(last + 1));
    sizes.splice(merged.clone(), [x.sizes()[merged].iter().product()]);
    Ok(sizes)
}

/// `x.unflatten(dim, parts)`.
pub fn unflattened(x: &Meta, dim: i64, parts: &[i64]) -> Result<Meta> {
    ensure!(!parts.is_empty(), "`sizes` must not be empty.");
    let (axis, mut sizes) = (existing_axis(x, dim)?, x.sizes().to_vec());
    sizes.splice(axis..=axis, inferred_sizes(parts, x.sizes()[axis])?);
    viewed(x, &sizes)
}

/// `x.view(dtype)`. If the elements differ in width, the last axis takes up the difference.
pub fn reinterpreted(x: &Meta, dtype: DType) -> Result<Meta> {
    ensure!(
        !x.is_conjugated() && !x.is_negated(),
        "The tensor is a conjugated or negated view. Call `resolve_conj` or `resolve_neg` first."
    );
    let (from, to) = (x.dtype().bytes() as i64, dtype.bytes() as i64);
    if from == to {
        return Ok(x.with_dtype(dtype));
    }
    ensure!(x.strides().last() == Some(&1), "To view {x} as {dtype}, its last stride must be 1.");
    let recount = |count: &mut i64| {
        let bytes = count.saturating_mul(from);
        ensure!(
            bytes % to == 0,
            "To view {x} as {dtype}, its last size, its other strides and its offset must each span a multiple of {to} bytes."
        );
        *count = bytes / to;
        Ok(())
    };
    let (mut sizes, mut strides, mut offset) =
        (x.sizes().to_vec(), x.strides().to_vec(), x.offset());
    let last = x.rank() - 1;
    strides[..last].iter_mut().chain([&mut sizes[last], &mut offset]).try_for_each(recount)?;
    x.with_dtype(dtype).with_geometry(&sizes, &strides, offset)
}

/// `torch.view_as_real(x)`: a new last axis holds each number's two parts.
pub fn as_real_pairs(x: &Meta) -> Result<Meta> {
    ensure!(!x.is_conjugated(), "The tensor is a conjugated view. Call `resolve_conj` first.");
    let strides: Vec<i64> =
        x.strides().iter().map(|stride| stride.saturating_mul(2)).chain([1]).collect();
    x.with_dtype(x.dtype().real()).with_geometry(
        &[x.sizes(), &[2]].concat(),
        &strides,
        2 * x.offset(),
    )
}

/// `torch.view_as_complex(x)`: the last axis holds each number's two parts.
pub fn as_complex_numbers(x: &Meta) -> Result<Meta> {
    let ([sizes @ .., 2], [strides @ .., 1]) = (x.sizes(), x.strides()) else {
        return Err(Error::Invalid("The last dimension must have size 2 and stride 1.".into()));
    };
    let is_aligned = sizes.iter().zip(strides).all(|(&size, stride)| size == 1 || stride % 2 == 0);
    ensure!(
        is_aligned && x.offset() % 2 == 0,
        "The offset, and all strides but the last, must be even."
    );
    let strides: Vec<i64> = strides.iter().map(|stride| stride / 2).collect();
    x.with_dtype(x.dtype().complex()).with_geometry(sizes, &strides, x.offset() / 2)
}

/// The real (0) or the imaginary (1) part of the complex `x`.
pub fn complex_part(x: &Meta, part: i64) -> Result<Meta> {
    let stored = if x.is_conjugated() { x.conjugate() } else { x.clone() };
    let view = selected(&as_real_pairs(&stored)?, -1, part)?;
    Ok(if x.is_conjugated() && part == 1 { view.negate() } else { view })
}
