//! A transposed convolution pads and dilates its input with zeros that PyTorch never multiplies.
//! Beside a weight that is not finite, their products would be NaN.

use super::{
    Convolving, Value, abs, cast, full, gt, if_else, is_finite, is_nan, lt, min_over, move_axis,
    other_axes, select, sign,
};

/// `correlate(x, weight)`, without the products of the zeros that `how` adds to `x`.
#[doc(hidden)]
pub fn without_added_zeros(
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
