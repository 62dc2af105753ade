//! Elements put back where a max pool found them: unpooling, and the gradient of the pool.

use crate::prelude::{before_axes, filled};
use opwright_ir::{
    Meta, Value, cast, channels_last, check_range, ge, iota, lt, move_axis, reshape, scatter,
    transpose, widen, zeros,
};

/// Zeros like `out`, with each element of `x` at its index in its own plane of the last `axes` axes.
pub fn put_in_planes(x: Value, indices: Value, axes: usize, out: &Meta) -> Value {
    scatter_planes(x, indices, axes, out, |_, new| new)
}

/// As [`put_in_planes`], but elements with the same index add up.
pub fn add_in_planes(x: Value, indices: Value, axes: usize, out: &Meta) -> Value {
    cast(scatter_planes(widen(x), indices, axes, out, |a, b| a + b), x.dtype())
}

/// It works channels-last, as the convolutions before and after it do.
fn scatter_planes(
    x: Value,
    indices: Value,
    axes: usize,
    out: &Meta,
    combine: fn(Value, Value) -> Value,
) -> Value {
    if out.numel() == 0 {
        return zeros(out);
    }
    let channel_axis = out.rank() - axes - 1;
    let (batch, plane) = (&out.sizes()[..channel_axis], &out.sizes()[channel_axis + 1..]);
    let (channels, area) = (out.sizes()[channel_axis], plane.iter().product::<i64>());
    let message = format!("The index {{}} is out of range for an output of {plane:?}.");
    check_range(ge(indices, 0) & lt(indices, area), indices, &message);

    let order = channels_last(out.rank(), channel_axis);
    let samples = reshape(iota(&[batch.iter().product()], 0), batch);
    let pixels = before_axes(samples, axes + 1) * area + transpose(indices, &order);
    let positions = pixels * channels + iota(&[channels], 0);
    let blank = filled(x.dtype(), &[out.numel()], 0);
    let flat = scatter(blank, &[0], &[positions], transpose(x, &order), combine);
    move_axis(reshape(flat, &[batch, plane, &[channels]].concat()), out.rank() - 1, channel_axis)
}
