//! Polynomials that stand in for functions. Their coefficients are computed when a graph is built.

use opwright_ir::{DType, Value, cast, float_function, full};
use std::f64::consts::PI;

/// `function` of `x`, computed in double precision and rounded once.
pub(super) fn via_f64(x: Value, function: impl FnOnce(Value) -> Value) -> Value {
    let wide = if x.dtype().is_complex() { DType::C128 } else { DType::F64 };
    cast(function(cast(x, wide)), x.dtype())
}

/// The polynomial with these coefficients, the constant first.
pub(crate) fn polynomial(x: Value, coefficients: &[f64]) -> Value {
    let from_the_top = coefficients.iter().rev().map(|&coefficient| full(x, coefficient));
    from_the_top.reduce(|sum, coefficient| sum * x + coefficient).unwrap_or(full(x, 0))
}

/// `count` coefficients that start at 1. `ratio(k)` is the `k`th over the one before.
pub(super) fn by_ratios(count: u32, ratio: impl Fn(f64) -> f64) -> Vec<f64> {
    let next = |coefficient: &mut f64, k: u32| {
        *coefficient *= if k == 0 { 1.0 } else { ratio(k.into()) };
        Some(*coefficient)
    };
    (0..count).scan(1.0, next).collect()
}

/// A smooth `function` on `0..=1`, interpolated at `count` Chebyshev nodes.
pub(super) fn interpolant(x: Value, count: u32, function: impl Fn(f64) -> f64) -> Value {
    let node = |index: u32| {
        let angle = PI * (f64::from(index) + 0.5) / f64::from(count);
        (angle, function((1.0 + angle.cos()) / 2.0))
    };
    let nodes: Vec<(f64, f64)> = (0..count).map(node).collect();
    let coefficient = |degree: u32| {
        let projection = nodes.iter().map(|(angle, y)| y * (f64::from(degree) * angle).cos());
        2.0 * projection.sum::<f64>() / f64::from(count)
    };
    // Clenshaw's recurrence.
    let twice = 4.0 * x - 2.0;
    let step = |(last, before): (Value, Value), degree| {
        (twice * last - before + coefficient(degree), last)
    };
    let (last, before) = (1..count).rev().fold((full(x, 0), full(x, 0)), step);
    0.5 * (twice * last + coefficient(0)) - before
}

/// A [`float_function`] whose form for `f32` loses digits, computed in `f64`.
pub fn in_double_precision(instruction: &'static str, x: Value) -> Value {
    via_f64(x, |x| float_function(instruction, x))
}
