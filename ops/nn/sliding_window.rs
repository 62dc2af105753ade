//! What convolutions, pools and resampling share: tensors of `[batch, channels, ..]`, with or
//! without the batch, and windows that slide along their last, spatial axes.

use crate::prelude::{strides_in_format, suggested_format};
use opwright_ir::{
    MemoryFormat, Meta, Result, Slide, Value, channels_last, contiguous_strides, dense_strides,
    ensure, gather, move_axis,
};

/// The argument `name` for each of `count` axes. One number stands for them all. The upper bound
/// lets callers add and multiply these freely.
pub fn per_axis(name: &str, given: &[i64], count: usize, least: i64) -> Result<Vec<i64>> {
    let most = i64::from(i32::MAX);
    ensure!(
        given.len() == 1 || given.len() == count,
        "`{name}` must have one number, or one for each of {count} dimensions, but is {given:?}."
    );
    ensure!(
        given.iter().all(|number| (least..=most).contains(number)),
        "`{name}` must be from {least} to {most}, but is {given:?}."
    );
    Ok(given.iter().copied().cycle().take(count).collect())
}

/// Refuses `x` if it has no channels, or one of its `spatial_axes` is empty.
pub fn require_nonempty_planes(x: &Meta, spatial_axes: usize) -> Result<()> {
    let is_empty = x.sizes().iter().rev().take(spatial_axes + 1).any(|&size| size == 0);
    ensure!(!is_empty, "Only the batch can be empty, but the input is {x}.");
    Ok(())
}

/// Whether PyTorch takes `x` for a channels-last batch. It treats one spatial axis as a flat image.
pub(super) fn is_channels_last(x: &Meta, spatial_axes: usize) -> Result<bool> {
    if x.rank() != spatial_axes + 2 {
        return Ok(false);
    }
    let (mut sizes, mut strides) = (x.sizes().to_vec(), x.strides().to_vec());
    if spatial_axes == 1 {
        strides.insert(2, sizes[2].saturating_mul(strides[2]));
        sizes.insert(2, 1);
    }
    Ok(suggested_format(&x.with_geometry(&sizes, &strides, 0)?) != MemoryFormat::Contiguous)
}

/// Strides for `out`, whose channels come before its `spatial_axes`.
pub(super) fn image_strides(out: &Meta, spatial_axes: usize, is_channels_last: bool) -> Vec<i64> {
    if !is_channels_last {
        return contiguous_strides(out.sizes());
    }
    dense_strides(out.sizes(), &channels_last(out.rank(), out.rank() - spatial_axes - 1))
}

/// Strides for `out` in the memory format that those of `x` suggest.
pub fn suggested_strides(out: &Meta, x: &Meta) -> Result<Vec<i64>> {
    strides_in_format(out.sizes(), suggested_format(x))
}

/// `slide`, with the padding at its end that gives it just `places` along an axis of `length`.
pub(super) fn fitted(slide: Slide, length: i64, places: i64) -> Slide {
    let low = slide.padding.0;
    let high = (places - 1) * slide.stride + slide.reach() + 1 - length - low;
    Slide { padding: (low, high), ..slide }
}

/// The slices of `x` at `indices` along `axis`, whose place the indices' axes take.
pub(super) fn gather_in_place(x: Value, axis: usize, indices: Value) -> Value {
    let gathered = gather(x, &[axis], &[indices]);
    (0..indices.rank()).rev().fold(gathered, |x, from| move_axis(x, from, axis + from))
}
