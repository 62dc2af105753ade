//! Padding. PyTorch lists a low and a high amount for each axis from the last, and a negative one cuts.

use super::sliding_window::suggested_strides;
use crate::prelude::like;
use opwright_ir::{
    Meta, Padding, Result, Value, broadcast_to, concatenate, ensure, narrow, pad, reshape, reverse,
    sum_over,
};

/// Each padded axis of a tensor of this rank, with its low and high amounts.
fn edges(rank: usize, amounts: &[i64]) -> impl Iterator<Item = (usize, i64, i64)> {
    (0..rank).rev().zip(amounts.chunks_exact(2)).map(|(axis, pair)| (axis, pair[0], pair[1]))
}

/// `amounts` as the builder's `pad` takes them.
pub fn edge_padding(rank: usize, amounts: &[i64]) -> Vec<Padding> {
    let mut padding = vec![Padding::default(); rank];
    for (axis, low, high) in edges(rank, amounts) {
        padding[axis] = Padding { low, high, interior: 0 };
    }
    padding
}

/// `sizes`, with `counted(amount)` added for each of `amounts`.
fn grown_size(sizes: &[i64], amounts: &[i64], counted: fn(i64) -> i64) -> Result<Vec<i64>> {
    ensure!(
        amounts.len() == 2 * sizes.len(),
        "The padding {amounts:?} must have two numbers for each padded dimension."
    );
    let mut grown = sizes.to_vec();
    for (axis, low, high) in edges(sizes.len(), amounts) {
        grown[axis] = sizes[axis].saturating_add(counted(low)).saturating_add(counted(high));
    }
    let fits = grown.iter().all(|&size| size >= 0);
    ensure!(fits, "The padding {amounts:?} cuts more than the sizes {sizes:?} have.");
    Ok(grown)
}

/// `sizes`, each with its two `amounts` added.
pub fn padded_size(sizes: &[i64], amounts: &[i64]) -> Result<Vec<i64>> {
    grown_size(sizes, amounts, |amount| amount)
}

/// What the negative ones of `amounts` leave of `sizes`.
pub fn cut_size(sizes: &[i64], amounts: &[i64]) -> Result<Vec<i64>> {
    grown_size(sizes, amounts, |amount| amount.min(0))
}

/// With nothing to add, the output of `constant_pad_nd` is a clone of what the cuts leave of `x`.
pub fn constant_pad_strides(out: &Meta, x: &Meta, amounts: &[i64]) -> Result<Vec<i64>> {
    if amounts.iter().any(|&amount| amount > 0) {
        return suggested_strides(out, x);
    }
    Ok(like(&x.with_geometry(out.sizes(), x.strides(), 0)?, None, None)?.strides().to_vec())
}

/// Refuses `amounts` that reach past the elements which a reflection can repeat.
pub fn require_reflectable(sizes: &[i64], amounts: &[i64]) -> Result<()> {
    let fits = edges(sizes.len(), amounts).all(|(axis, low, high)| low.max(high) < sizes[axis]);
    ensure!(fits, "The padding {amounts:?} must be less than the sizes that it pads, {sizes:?}.");
    Ok(())
}

/// Refuses `amounts` that wrap around `sizes` more than once.
pub fn require_one_wrap(sizes: &[i64], amounts: &[i64]) -> Result<()> {
    let kept = cut_size(sizes, amounts)?;
    let fits = edges(sizes.len(), amounts).all(|(axis, low, high)| low.max(high) <= kept[axis]);
    ensure!(fits, "The padding {amounts:?} wraps around the sizes {sizes:?} more than once.");
    Ok(())
}

/// `x` between the margins that `margins(x, axis, low, high)` gives for each axis, and then cut.
fn with_margins(
    x: Value,
    amounts: &[i64],
    margins: impl Fn(Value, usize, i64, i64) -> [Value; 2],
) -> Value {
    edges(x.rank(), amounts).fold(x, |x, (axis, low, high)| {
        let [before, after] = margins(x, axis, low.max(0), high.max(0));
        let parts: Vec<Value> =
            [before, x, after].into_iter().filter(|part| part.sizes()[axis] > 0).collect();
        let whole = if parts.len() > 1 { concatenate(&parts, axis) } else { x };
        narrow(whole, axis, -low.min(0), x.sizes()[axis] + low + high)
    })
}

/// `x`, mirrored about its first and its last element.
pub fn reflect_edges(x: Value, amounts: &[i64]) -> Value {
    with_margins(x, amounts, |x, axis, low, high| {
        let inner = [narrow(x, axis, 1, low), narrow(x, axis, x.sizes()[axis] - 1 - high, high)];
        inner.map(|part| reverse(part, &[axis]))
    })
}

/// `x`, with its first and its last element repeated.
pub fn replicate_edges(x: Value, amounts: &[i64]) -> Value {
    with_margins(x, amounts, |x, axis, low, high| {
        [(0, low), (x.sizes()[axis] - 1, high)].map(|(edge, count)| {
            let mut sizes = x.sizes();
            sizes[axis] = count;
            broadcast_to(narrow(x, axis, edge, 1), &sizes)
        })
    })
}

/// What the cuts leave of `x`, with each end continued by the other.
pub fn wrap_edges(x: Value, amounts: &[i64]) -> Value {
    edges(x.rank(), amounts).fold(x, |x, (axis, low, high)| {
        let length = x.sizes()[axis] + low.min(0) + high.min(0);
        let (kept, low, high) = (narrow(x, axis, -low.min(0), length), low.max(0), high.max(0));
        concatenate(
            &[narrow(kept, axis, length - low, low), kept, narrow(kept, axis, 0, high)],
            axis,
        )
    })
}

/// The gradient of [`with_margins`]. `fold(margin, axis)` gives what a margin adds to the elements
/// that lie `inset` from its edge.
fn without_margins(
    grad: Value,
    amounts: &[i64],
    inset: i64,
    fold: fn(Value, usize) -> Value,
) -> Value {
    edges(grad.rank(), amounts).fold(grad, |grad, (axis, low, high)| {
        let between = |x: Value, low: i64, high: i64| {
            let mut padding = vec![Padding::default(); x.rank()];
            padding[axis] = Padding { low, high, interior: 0 };
            pad(x, 0, &padding)
        };
        let length = grad.sizes()[axis] - low - high;
        let whole = between(grad, -low.min(0), -high.min(0));
        let mut sum = narrow(whole, axis, low.max(0), length);
        let room = |part: Value| length - inset - part.sizes()[axis];
        if low > 0 {
            let part = fold(narrow(whole, axis, 0, low), axis);
            sum = sum + between(part, inset, room(part));
        }
        if high > 0 {
            let part = fold(narrow(whole, axis, low.max(0) + length, high), axis);
            sum = sum + between(part, room(part), inset);
        }
        sum
    })
}

/// The gradient of [`reflect_edges`].
pub fn reflected_gradient(grad: Value, amounts: &[i64]) -> Value {
    without_margins(grad, amounts, 1, |margin, axis| reverse(margin, &[axis]))
}

/// The gradient of [`replicate_edges`].
pub fn replicated_gradient(grad: Value, amounts: &[i64]) -> Value {
    without_margins(grad, amounts, 0, |margin, axis| {
        let mut sizes = margin.sizes();
        sizes[axis] = 1;
        reshape(sum_over(margin, &[axis]), &sizes)
    })
}
