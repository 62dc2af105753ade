//! The gradients of views.

use crate::prelude::{filled, pad_axis};
use opwright_ir::{Meta, Padding, Span, Value, iota, move_axis, narrow, reshape, scatter, zeros};

/// The most overlapping pieces of windows that are added one by one.
const MOST_PIECES: i64 = 32;

/// Zeros with the sizes of `whole`, but for `part`, which fills `span` along `axis`.
pub fn among_zeros(part: Value, axis: usize, span: Span, whole: &Meta) -> Value {
    if part.numel() == 0 {
        return zeros(whole);
    }
    let count = part.sizes()[axis];
    let step = if count == 1 { 1 } else { span.step };
    let high = whole.sizes()[axis] - Span::stepping(span.start, count, step).end;
    pad_axis(part, axis, Padding { low: span.start, high, interior: step - 1 })
}

/// The sum of `windows` in the sizes of `whole`. They start `step` apart along `axis`, and run
/// along their last axis.
pub fn overlap_add(windows: Value, axis: usize, step: i64, whole: &Meta) -> Value {
    if windows.numel() == 0 {
        return zeros(whole);
    }
    if whole.rank() == 0 {
        return reshape(windows, &[]);
    }
    let windows = move_axis(move_axis(windows, axis, 0), whole.rank(), 1);
    let (sizes, total) = (windows.sizes(), whole.sizes()[axis]);
    let (count, length, rest, step) = (sizes[0], sizes[1], &sizes[2..], step.min(total));
    let blank = filled(windows.dtype(), &[&[total], rest].concat(), 0);
    if length / step > MOST_PIECES {
        let places = iota(&[count, length], 0) * step + iota(&[count, length], 1);
        return move_axis(scatter(blank, &[0], &[places], windows, |a, b| a + b), 0, axis);
    }
    // The pieces at one place of all the windows do not overlap, if they are a step long.
    let placed = |start: i64| {
        let own = step.min(length - start);
        let piece = narrow(windows, 1, start, own);
        let piece = pad_axis(piece, 1, Padding { high: step - own, ..Padding::default() });
        let run = reshape(piece, &[&[count * step], rest].concat());
        pad_axis(run, 0, Padding { low: start, high: total - start - count * step, interior: 0 })
    };
    let pieces = (0..length).step_by(step as usize).map(placed);
    move_axis(pieces.reduce(|a, b| a + b).unwrap_or(blank), 0, axis)
}
