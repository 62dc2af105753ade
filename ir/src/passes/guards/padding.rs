//! Padding that XLA treats otherwise than PyTorch does.

use crate::{
    Convolving, Padding, Span, Value, abs, cast, convolve, full, gt, if_else, is_finite, is_nan,
    lay_out, lt, min_over, move_axis, other_axes, pad, reverse, select, sign, slice,
};
use itertools::Itertools;

/// XLA's CPU code counts on the algebraic simplifier, which is off, to turn negative padding into a slice.
pub(super) fn pad_and_cut([x, fill]: [Value; 2], padding: &[Padding]) -> Value {
    let grown = |each: &Padding| Padding { low: each.low.max(0), high: each.high.max(0), ..*each };
    let padded = pad(x, fill, &padding.iter().map(grown).collect_vec());
    let kept = |(each, size): (&Padding, i64)| Span {
        start: -each.low.min(0),
        end: size + each.high.min(0),
        step: 1,
    };
    slice(padded, &padding.iter().zip(padded.sizes()).map(kept).collect_vec())
}

/// A transposed convolution pads and dilates its input with zeros that PyTorch never multiplies. Beside
/// a weight that is not finite, their products would be NaN.
pub(super) fn mirrored_convolution([x, weight]: [Value; 2], how: &Convolving) -> Value {
    let plain = Convolving { is_mirrored: false, ..how.clone() };
    without_added_zeros(x, weight, how, |x, weight| convolve(x, mirrored(weight), &plain))
}

/// `weight`, laid out as XLA's convolutions want it. Only a transpose that comes first can be hoisted.
pub(in crate::passes) fn taps_first(weight: Value) -> Value {
    lay_out(weight, &(2..weight.rank()).chain([1, 0]).collect_vec())
}

pub(in crate::passes) fn mirrored(weight: Value) -> Value {
    reverse(taps_first(weight), &other_axes(weight.rank(), &[0, 1]))
}

/// `correlate(x, weight)`, without the products of the zeros that `how` adds to `x`.
pub(in crate::passes) fn without_added_zeros(
    x: Value,
    weight: Value,
    how: &Convolving,
    correlate: impl Fn(Value, Value) -> Value,
) -> Value {
    if !x.dtype().is_float() || !adds_zeros(how) {
        return correlate(x, weight);
    }
    // A branch gives its result in logical order, and a convolution leaves channels last.
    let last = x.rank() - 1;
    let [result] = if_else(
        min_over(is_finite(weight), &other_axes(weight.rank(), &[])),
        || [move_axis(correlate(x, weight), 1, last)],
        || [move_axis(by_counting(x, weight, &correlate), 1, last)],
    );
    move_axis(result, last, 1)
}

fn adds_zeros(how: &Convolving) -> bool {
    how.window.iter().any(|slide| slide.padding.0.max(slide.padding.1) > 0)
        || how.input_dilation.iter().any(|&dilation| dilation > 1)
}

/// An output that meets such weights is infinite if all their products have one sign, and else NaN.
fn by_counting(x: Value, weight: Value, correlate: impl Fn(Value, Value) -> Value) -> Value {
    let signs = select(is_finite(weight) | is_nan(weight), 0, sign(weight));
    let plain = correlate(x, select(is_finite(weight), weight, signs));
    let count = correlate(full(x, 1), cast(!is_finite(weight), weight.dtype()));
    let balance = correlate(sign(x), signs);
    let infinite = select(gt(abs(balance), count - 0.5), balance * f64::INFINITY, f64::NAN);
    select(lt(count, 0.5), plain, plain + infinite)
}
