//! Windows for signals, such as the Hann window.

use opwright_ir::{DType, Decomposing, Result, Tensor, Value, cast, cos, ensure, iota};
use std::f64::consts::PI;

/// `alpha - beta * cos(..)` over one period, as `f64`. A window of one element is 1.
pub fn cosine_window(length: i64, is_periodic: bool, alpha: Value, beta: Value) -> Value {
    let places = window_places(length, is_periodic);
    if length == 1 { places + 1 } else { alpha + beta * cos(places * PI) }
}

/// Where each element of a window lies, from −1 to 1, as `f64`. A single one is in the middle.
pub fn window_places(length: i64, is_periodic: bool) -> Value {
    let period = if is_periodic && length > 1 { length } else { length - 1 };
    cast(iota(&[length], 0) * 2 - period, DType::F64) / period.max(1)
}

/// The window of a short-time transform, or ones like `signal`, in the middle of a whole frame.
pub fn centred_window<'a>(
    ops: &'a Decomposing,
    window: Option<&Tensor>,
    length: Option<i64>,
    frame: i64,
    signal: &Tensor,
) -> Result<&'a Tensor> {
    let length = length.unwrap_or(frame);
    let fits =
        (1..=frame).contains(&length) && window.is_none_or(|given| given.sizes() == [length]);
    ensure!(fits, "The window must have `win_length` elements, from 1 to `n_fft`.");
    let ones = || ops.tensor("aten::new_ones", [signal.into(), [length].into()]);
    let (window, before) = (window.map_or_else(ones, Ok)?, (frame - length) / 2);
    ops.tensor("aten::constant_pad_nd", [window.into(), [before, frame - length - before].into()])
}
