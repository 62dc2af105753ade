//! The gradient scaler of mixed precision.

use super::fused::only_element;
use opwright_ir::{DType, Value, cast, eq, is_finite, min_over, ne, other_axes, reshape, select};

/// `gradients` times `factor`, and `found_inf`, which becomes 1 if any of them is not finite.
pub fn unscale_gradients(
    gradients: &[Value],
    found_inf: Value,
    factor: Value,
) -> (Vec<Value>, Value) {
    let noted =
        |found, &x: &Value| select(min_over(is_finite(x), &other_axes(x.rank(), &[])), found, 1.0);
    let unscaled = gradients.iter().map(|&x| x * only_element(factor, x.dtype()));
    (unscaled.collect(), gradients.iter().fold(found_inf, noted))
}

/// The next scale of a loss, and the number of steps since it changed. It backs off if a gradient
/// overflowed, and grows after `interval` steps at which none did.
pub fn next_loss_scale(
    [scale, streak, found_inf]: [Value; 3],
    [growth, backoff]: [Value; 2],
    interval: i64,
) -> (Value, Value) {
    let times = |factor| cast(cast(scale, DType::F64) * factor, scale.dtype());
    let overflowed = ne(reshape(found_inf, &[]), 0);
    let is_due = eq(only_element(streak, DType::I64) + 1, interval);
    let grown = select(is_due & is_finite(times(growth)), times(growth), scale);
    (select(overflowed, times(backoff), grown), select(overflowed | is_due, 0, streak + 1))
}
