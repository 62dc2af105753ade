//! A convolution and its two gradients, each in the form that XLA's CPU code runs fastest. That code is
//! very slow with groups, and slower than a matrix product with a kernel of one element.

use crate::builder::to_channels_last;
use crate::passes::guards::padding::{mirrored, taps_first, without_added_zeros};
use crate::passes::reductions::LONGEST_FUSED_SUM;
use crate::program::Instruction;
use crate::{
    Composite, Convolving, Correlation, DType, Padding, Slide, Span, Value, barrier,
    broadcast_along, broadcast_to, cast, concatenate, convolve, dot, dynamic_slice, lay_out, lt,
    move_axis, narrow, other_axes, pad, pad_for_window, reshape, slice, sum_over, tap_count,
    update_slice, while_loop, window_taps,
};
use itertools::Itertools;

/// The most taps or groups that are written out one by one.
const MOST_UNROLLED: i64 = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    /// One `convolution`, as in the composite's decomposition.
    Plain,
    /// A matrix product, for a kernel of one element.
    Pointwise,
    /// Shifted multiply-adds, for groups that take one channel each.
    Depthwise,
    /// Each group on its own.
    GroupByGroup,
}

pub(super) fn replacement(kind: &Composite, old: &Instruction) -> Option<Value> {
    use Composite::{Convolution, ConvolutionInputGradient, ConvolutionWeightGradient};
    let (Convolution(conv) | ConvolutionInputGradient(conv) | ConvolutionWeightGradient(conv)) =
        kind
    else {
        return None;
    };
    let [a, b] = old.operands();
    (method(conv, a) != Method::Plain).then(|| match kind {
        ConvolutionInputGradient(_) => input_gradient(conv, a, b),
        ConvolutionWeightGradient(_) => weight_gradient(conv, a, b),
        _ => correlate(conv, a, b, &vec![1; conv.window.len()]),
    })
}

fn method(conv: &Correlation, x: Value) -> Method {
    let (channels, taps) = (x.sizes()[1], tap_count(&conv.window));
    match conv.groups {
        1 if taps == 1 => Method::Pointwise,
        1 => Method::Plain,
        groups if groups == channels && taps <= MOST_UNROLLED => Method::Depthwise,
        groups if groups <= MOST_UNROLLED => Method::GroupByGroup,
        _ => Method::Plain,
    }
}

/// The correlation of `x` with `weight`, with the elements of `x` first put `spacing` apart.
fn correlate(conv: &Correlation, x: Value, weight: Value, spacing: &[i64]) -> Value {
    match method(conv, x) {
        Method::Plain => {
            let how = Convolving { input_dilation: spacing.to_vec(), ..conv.convolving() };
            convolve(to_channels_last(x), weight, &how)
        }
        Method::Pointwise => {
            let last = x.rank() - 1;
            let matrix = move_axis(reshape(weight, &weight.sizes()[..2]), 0, 1);
            let rows = move_axis(only_tap(dilated(x, spacing), &conv.window), 1, last);
            move_axis(dot(rows, matrix), last, 1)
        }
        Method::Depthwise => {
            let padded = padded_channels(dilated(x, spacing), weight.sizes()[0], &conv.window);
            let products =
                window_taps(padded, &conv.window).into_iter().zip(channel_factors(weight));
            products.map(|(tap, factor)| tap * factor).reduce(|a, b| a + b).unwrap_or(x)
        }
        Method::GroupByGroup => {
            let groups =
                split(to_channels_last(x), 1, conv.groups).zip(split_weight(weight, conv.groups));
            let each = groups.map(|(x, weight)| correlate(&ungrouped(conv), x, weight, spacing));
            concatenate(&each.collect_vec(), 1)
        }
    }
}

fn input_gradient(conv: &Correlation, dy: Value, weight: Value) -> Value {
    let how = conv.transposed();
    let back = Correlation { window: how.window.clone(), groups: conv.groups };
    let correlate = |dy, weight| correlate(&back, dy, weight, &how.input_dilation);
    without_added_zeros(dy, mirrored(conv.swap_channels(weight)), &how, correlate)
}

fn weight_gradient(conv: &Correlation, x: Value, dy: Value) -> Value {
    let (channels, out) = (x.sizes()[1], dy.sizes()[1]);
    let kernel = conv.window.iter().map(|slide| slide.size);
    let sizes = [out, channels / conv.groups].into_iter().chain(kernel).collect_vec();
    match method(conv, x) {
        Method::Plain => conv.correlate_over_batch(x, dy),
        Method::Pointwise => {
            reshape(dot(move_axis(as_rows(dy), 0, 1), as_rows(only_tap(x, &conv.window))), &sizes)
        }
        Method::Depthwise => {
            let padded = barrier(padded_channels(x, out, &conv.window));
            let sums = sums_by_tap(padded, barrier(to_channels_last(dy)), &conv.window);
            reshape(move_axis(sums, 0, 1), &sizes)
        }
        Method::GroupByGroup => {
            let groups = split(x, 1, conv.groups).zip(split(dy, 1, conv.groups));
            let each = groups.map(|(x, dy)| weight_gradient(&ungrouped(conv), x, dy));
            concatenate(&each.collect_vec(), 0)
        }
    }
}

/// For each tap and channel, the sum of what the tap meets times `dy`. It is a loop, since each tap
/// would be several loops for XLA to compile.
fn sums_by_tap(padded: Value, dy: Value, window: &[Slide]) -> Value {
    let count = tap_count(window);
    let add_row = |[tap, sums]: [Value; 2]| {
        let row = channel_sums(computed_tap(padded, window, tap) * dy);
        [tap + 1, update_slice(sums, row, &[tap, 0.into()])]
    };
    let blank = broadcast_to(cast(0, dy.dtype()), &[count, dy.sizes()[1]]);
    while_loop([cast(0, DType::I64), blank], |[tap, _]| lt(tap, count), add_row)[1]
}

/// The one of [`window_taps`] whose number is computed.
fn computed_tap(padded: Value, window: &[Slide], tap: Value) -> Value {
    let (mut sizes, mut starts, mut steps) = (padded.sizes(), vec![0.into(); 2], vec![1; 2]);
    for (axis, slide) in window.iter().enumerate() {
        starts.push(tap / tap_count(&window[axis + 1..]) % slide.size * slide.dilation);
        steps.push(slide.stride);
        sizes[2 + axis] -= slide.reach();
    }
    let spans = sizes.iter().zip(steps).map(|(&end, step)| Span { start: 0, end, step });
    slice(dynamic_slice(padded, &starts, &sizes), &spans.collect_vec())
}

/// What a kernel of one element meets.
fn only_tap(x: Value, window: &[Slide]) -> Value {
    window_taps(pad_for_window(x, 0, window), window)[0]
}

/// `x`, padded and channels-last, with each channel repeated so that there are `count`.
fn padded_channels(x: Value, count: i64, window: &[Slide]) -> Value {
    let (mut sizes, last) = (x.sizes(), x.rank() - 1);
    let channels = sizes.remove(1);
    let repeats = [&sizes[..], &[channels, count / channels]].concat();
    let repeated = broadcast_along(move_axis(x, 1, last), &repeats, &other_axes(last + 1, &[]));
    let merged = move_axis(reshape(repeated, &[&sizes[..], &[count]].concat()), last, 1);
    pad_for_window(to_channels_last(merged), 0, window)
}

fn ungrouped(conv: &Correlation) -> Correlation {
    Correlation { window: conv.window.clone(), groups: 1 }
}

/// Each group's part of `x` along `axis`.
fn split(x: Value, axis: usize, groups: i64) -> impl Iterator<Item = Value> {
    let length = x.sizes()[axis] / groups;
    (0..groups).map(move |group| narrow(x, axis, group * length, length))
}

/// Each group's weight. One transpose, which can be hoisted, lays them all out.
fn split_weight(weight: Value, groups: i64) -> impl Iterator<Item = Value> {
    let mut sizes = weight.sizes();
    sizes[0] /= groups;
    let order = [0].into_iter().chain(3..=sizes.len()).chain([2, 1]).collect_vec();
    let stacked = lay_out(reshape(weight, &[&[groups], &sizes[..]].concat()), &order);
    split(stacked, 0, groups).map(move |part| reshape(part, &sizes))
}

/// `x` with zeros between its elements, so that they lie `spacing` apart along the spatial axes.
fn dilated(x: Value, spacing: &[i64]) -> Value {
    let gaps = |step: &i64| Padding { interior: step - 1, ..Padding::default() };
    pad(x, 0, &[1, 1].iter().chain(spacing).map(gaps).collect_vec())
}

/// A matrix with a row for each place in the batch, and a column for each channel.
fn as_rows(x: Value) -> Value {
    let channels = x.sizes()[1];
    reshape(move_axis(x, 1, x.rank() - 1), &[x.numel() / channels, channels])
}

/// For each tap of a depthwise weight, the factors of all the channels.
fn channel_factors(weight: Value) -> impl Iterator<Item = Value> {
    let channels = weight.sizes()[0];
    let count = weight.numel() / channels;
    let columns = reshape(taps_first(weight), &[channels, count]);
    let sizes = [vec![channels], vec![1; weight.rank() - 2]].concat();
    (0..count).map(move |tap| reshape(narrow(columns, 1, tap, 1), &sizes))
}

/// The sum of each channel, as a row. Its first stage is short enough to fuse with what computes `x`.
fn channel_sums(x: Value) -> Value {
    let mut sizes = x.sizes();
    let width = sizes.pop().unwrap_or(1);
    let run = (1..=LONGEST_FUSED_SUM).rfind(|run| width % run == 0).unwrap_or(1);
    let runs = reshape(x, &[&sizes[..], &[width / run, run]].concat());
    // As one long axis, the second stage is too long for XLA to fuse the first into it.
    let partial = as_rows(barrier(sum_over(runs, &[x.rank()])));
    reshape(sum_over(partial, &[0]), &[1, sizes[1]])
}
