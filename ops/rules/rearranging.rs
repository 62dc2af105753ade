//! Elements moved to other places, by rules that need no indices.

use super::{leading, size, strides_in_format, suggested_format};
use opwright_ir::{Meta, Result, Value, ensure, iota, reshape, transpose, zeros};

/// The index along `dim` of the element that a roll by `shift` brings to the front.
pub fn roll_start(x: &Meta, dim: i64, shift: i64) -> Result<i64> {
    let size = size(x, dim)?.max(1);
    Ok((size - shift.rem_euclid(size)) % size)
}

/// For each element of a matrix like those in `x`, how far above the main diagonal it is.
pub fn diagonal_offsets(x: Value) -> Value {
    let sizes = x.sizes().split_off(x.rank().saturating_sub(2));
    iota(&sizes, 1) - iota(&sizes, 0)
}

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
