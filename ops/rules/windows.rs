//! What convolutions, pools and resampling share: tensors of `[batch, channels, ..]`, with or
//! without the batch, and windows that slide along their last, spatial axes.

use super::lanes::counter;
use super::suggested_format;
use opwright_ir::{
    DType, MemoryFormat, Meta, Padding, Result, Slide, Span, Value, channels_last, dense_strides,
    dynamic_slice, ensure, gather, move_axis, pad, reshape, slice,
};
use std::iter::repeat_n;

/// The argument `name` for each of `count` axes. One number stands for them all. The upper bound
/// lets callers add and multiply these freely.
pub(super) fn per_axis(name: &str, given: &[i64], count: usize, least: i64) -> Result<Vec<i64>> {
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

/// The last `count` sizes of `x`, which must follow its channels. Only the batch may be empty.
pub(super) fn spatial_sizes(x: &Meta, count: usize) -> Result<&[i64]> {
    ensure!(
        x.rank() == count + 1 || x.rank() == count + 2,
        "The input must have {} dimensions, or {} with a batch, but is {x}.",
        count + 1,
        count + 2
    );
    let sample = &x.sizes()[x.rank() - count - 1..];
    ensure!(!sample.contains(&0), "Only the batch can be empty, but the input is {x}.");
    Ok(&sample[1..])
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

/// A new tensor that is contiguous, unless it has an `innermost` axis.
pub(super) fn with_innermost(
    dtype: DType,
    sizes: &[i64],
    innermost: Option<usize>,
) -> Result<Meta> {
    let order = channels_last(sizes.len(), innermost.unwrap_or(sizes.len() - 1));
    Meta::strided(dtype, sizes, &dense_strides(sizes, &order), 0)
}

/// The distance from the first element of a window to its last.
pub(super) fn reach(slide: &Slide) -> i64 {
    (slide.size - 1) * slide.dilation
}

/// `slide`, with the padding at its end that gives it just `places` along an axis of `length`.
pub(super) fn fitted(slide: Slide, length: i64, places: i64) -> Slide {
    let low = slide.padding.0;
    let high = (places - 1) * slide.stride + reach(&slide) + 1 - length - low;
    Slide { padding: (low, high), ..slide }
}

/// How many elements a window takes.
pub(super) fn tap_count(window: &[Slide]) -> i64 {
    window.iter().fold(1, |count, slide| count.saturating_mul(slide.size))
}

/// `x` with `fill` in the padding that `window` gives its last axes.
pub(super) fn pad_for(x: Value, fill: impl Into<Value>, window: &[Slide]) -> Value {
    let edges =
        window.iter().map(|&Slide { padding: (low, high), .. }| Padding { low, high, interior: 0 });
    let still = repeat_n(Padding::default(), x.rank() - window.len());
    pad(x, fill, &still.chain(edges).collect::<Vec<_>>())
}

/// For each element of the window, in row-major order, what it meets at all the window's places.
pub(super) fn taps(padded: Value, window: &[Slide]) -> Vec<Value> {
    let sizes = padded.sizes();
    let (outer, spatial) = sizes.split_at(sizes.len() - window.len());
    let mut taps = vec![outer.iter().map(|&size| Span::stepping(0, size, 1)).collect::<Vec<_>>()];
    for (slide, length) in window.iter().zip(spatial) {
        let places = (length - reach(slide) - 1) / slide.stride + 1;
        let span = |tap| Span::stepping(tap * slide.dilation, places, slide.stride);
        let extended =
            |spans: Vec<Span>| (0..slide.size).map(move |tap| [&spans[..], &[span(tap)]].concat());
        taps = taps.into_iter().flat_map(extended).collect();
    }
    taps.iter().map(|spans| slice(padded, spans)).collect()
}

/// The one of [`taps`] whose number is computed.
pub(super) fn computed_tap(padded: Value, window: &[Slide], tap: Value) -> Value {
    let (mut sizes, outer) = (padded.sizes(), padded.rank() - window.len());
    let (mut starts, mut steps) = (vec![counter(0); outer], vec![1; outer]);
    for (axis, slide) in window.iter().enumerate() {
        starts.push(tap / tap_count(&window[axis + 1..]) % slide.size * slide.dilation);
        steps.push(slide.stride);
        sizes[outer + axis] -= reach(slide);
    }
    let spans = sizes.iter().zip(steps).map(|(&end, step)| Span { start: 0, end, step });
    slice(dynamic_slice(padded, &starts, &sizes), &spans.collect::<Vec<_>>())
}

/// The slices of `x` at `indices` along `axis`, whose place the indices' axes take.
pub(super) fn gather_in_place(x: Value, axis: usize, indices: Value) -> Value {
    let gathered = gather(x, &[axis], &[indices]);
    (0..indices.rank()).rev().fold(gathered, |x, from| move_axis(x, from, axis + from))
}

/// `x` with `count` more axes of size 1 at its end, so that it broadcasts along an earlier axis.
pub(super) fn before_axes(x: Value, count: usize) -> Value {
    reshape(x, &[x.sizes(), vec![1; count]].concat())
}
