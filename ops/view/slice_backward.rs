//! The gradients of views.

use crate::prelude::{filled, pad_axis};
use opwright_ir::{
    Decomposing, Meta, Padding, Result, Tensor, Value, iota, move_axis, narrow, reshape, scatter,
    zeros,
};

/// The most overlapping pieces of windows that are added one by one.
const MOST_PIECES: i64 = 32;

/// Zeros of these sizes, but for their view `part`, to which `x` is broadcast. As a view, the part can
/// move from step to step with no new graph.
pub fn among_zeros<'a>(
    ops: &'a Decomposing,
    x: &Tensor,
    sizes: &[i64],
    part: &Meta,
) -> Result<&'a Tensor> {
    let zeros = ops.tensor("aten::new_zeros", [x.into(), sizes.into()])?;
    let geometry = [zeros.into(), part.sizes().into(), part.strides().into(), part.offset().into()];
    let values = ops.tensor("aten::expand", [x.into(), part.sizes().into()])?;
    ops.tensor("aten::copy_", [ops.tensor("aten::as_strided", geometry)?.into(), values.into()])?;
    Ok(zeros)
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
