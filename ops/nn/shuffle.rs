//! Pixel and channel shuffles.

use crate::prelude::{leading, like, strides_in_format, suggested_format};
use opwright_ir::{Meta, Result, Value, ensure, reshape, transpose, zeros};

fn with_image(x: &Meta, image: [i64; 3]) -> Result<Meta> {
    let sizes = [&leading(x, 3)?[..], &image].concat();
    Meta::strided(x.dtype(), &sizes, &strides_in_format(&sizes, suggested_format(x))?, 0)
}

fn block_area(factor: i64) -> Result<i64> {
    ensure!((1..=i32::MAX.into()).contains(&factor), "The factor {factor} is out of range.");
    Ok(factor * factor)
}

/// The output of `pixel_shuffle`, for an image of `[channels, height, width]`.
pub fn pixels_shuffled(x: &Meta, [channels, height, width]: [i64; 3], factor: i64) -> Result<Meta> {
    let area = block_area(factor)?;
    ensure!(channels % area == 0, "The {channels} channels must be a multiple of {factor}².");
    with_image(x, [channels / area, height.saturating_mul(factor), width.saturating_mul(factor)])
}

/// The output of `pixel_unshuffle`, for an image of `[channels, height, width]`.
pub fn pixels_unshuffled(
    x: &Meta,
    [channels, height, width]: [i64; 3],
    factor: i64,
) -> Result<Meta> {
    let area = block_area(factor)?;
    ensure!(
        height % factor == 0 && width % factor == 0,
        "The height and the width must be multiples of {factor}."
    );
    with_image(x, [channels.saturating_mul(area), height / factor, width / factor])
}

/// `x` as a batch of tensors of `parts`, with their axes put in `order`, and then as `out`.
pub fn regrouped(x: Value, parts: [i64; 5], order: [usize; 5], out: &Meta) -> Value {
    if out.numel() == 0 {
        return zeros(out);
    }
    let batch = x.numel() / parts.iter().product::<i64>();
    let order = [&[0], &order.map(|axis| axis + 1)[..]].concat();
    reshape(transpose(reshape(x, &[&[batch], &parts[..]].concat()), &order), out.sizes())
}

/// The output of `channel_shuffle`.
pub fn channels_shuffled(x: &Meta, groups: i64) -> Result<Meta> {
    ensure!(x.rank() > 2, "The input must have 3 dimensions or more, but is {x}.");
    let channels = x.sizes()[1];
    ensure!(
        groups > 0 && channels % groups == 0,
        "{channels} channels do not make {groups} groups."
    );
    like(x, None, suggested_format(x))
}

/// `x`, with its channels dealt from each of `groups` in turn.
pub fn shuffle_channels(x: Value, groups: i64) -> Value {
    if x.numel() == 0 {
        return zeros(x);
    }
    let sizes = x.sizes();
    let split = [sizes[0], groups, sizes[1] / groups, sizes[2..].iter().product()];
    reshape(transpose(reshape(x, &split), &[0, 2, 1, 3]), &sizes)
}
