//! Orthogonal polynomials, whose degree is a tensor. They take PyTorch's own steps, since rounding
//! errors grow with the degree.

use super::approximation::in_double_precision;
use super::rounding::round_to_zero;
use crate::reduction::any_element;
use opwright_ir::{
    DType, Value, abs, broadcast_to, cast, cos, eq, full, gt, is_nan, lt, select, sin, while_loop,
};

/// The four kinds of Chebyshev polynomial, by their usual letters.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Chebyshev {
    T,
    U,
    V,
    W,
}

/// A Chebyshev polynomial. Within −1 and 1 and above the degree `steps`, it takes its closed form.
pub fn chebyshev(kind: Chebyshev, x: Value, n: Value, steps: i64) -> Value {
    let (n, angle) = (degree(n), in_double_precision("chlo.acos", x));
    let (linear, closed) = match kind {
        Chebyshev::T => (x, cos(n * angle)),
        Chebyshev::U => (x + x, sin((n + 1.0) * angle) / sin(angle)),
        Chebyshev::V => (x + x - 1.0, cos((n + 0.5) * angle) / cos(0.5 * angle)),
        Chebyshev::W => (x + x + 1.0, sin((n + 0.5) * angle) / sin(0.5 * angle)),
    };
    let (is_end, is_closed) = (eq(abs(x), 1), lt(abs(x), 1) & gt(n, steps));
    let at_end = power_of_sign(x, n) * (1.0 + n * (x * linear - 1.0));
    let stepped = recurrence(linear, select(is_end | is_closed, 0, n), |_, p, q| (x + x) * q - p);
    select(lt(n, 0), 0, select(is_end, at_end, select(is_closed, closed, stepped)))
}

/// A Hermite polynomial: the physicists' for a `scale` of 2, and the probabilists' for 1. PyTorch
/// gives NaN for a degree that is likely to overflow.
pub fn hermite(x: Value, n: Value, scale: f64) -> Value {
    let (n, linear) = (degree(n), scale * x);
    let is_too_high = gt(n, if x.dtype() == DType::F64 { 512 } else { 128 });
    let stepped =
        recurrence(linear, select(is_too_high, 0, n), |k, p, q| linear * q - scale * k * p);
    select(is_too_high, f64::NAN, stepped)
}

/// A Laguerre polynomial.
pub fn laguerre(x: Value, n: Value) -> Value {
    let n = degree(n);
    let step = |k: Value, p, q| ((k + k + (1.0 - x)) * q - k * p) / (k + 1.0);
    recurrence(1.0 - x, select(eq(x, 0) & gt(n, 0), 0, n), step)
}

/// A Legendre polynomial.
pub fn legendre(x: Value, n: Value) -> Value {
    let n = degree(n);
    let is_end = eq(abs(x), 1) & gt(n, 0);
    let step = |k: Value, p, q| ((k + k + 1.0) * x * q - k * p) / (k + 1.0);
    select(is_end, power_of_sign(x, n), recurrence(x, select(is_end, 0, n), step))
}

/// `n` without its fraction, and negative if no `i64` holds it.
fn degree(n: Value) -> Value {
    select(lt(abs(n), i64::MAX as f64), round_to_zero(n), -1)
}

/// `x` to the power `n`, where `x` is 1 or −1.
fn power_of_sign(x: Value, n: Value) -> Value {
    select(eq(n % 2.0, 0), 1, x)
}

/// The polynomial of degree `n`, which is zero for a negative one. Those of the degrees 0 and 1 are 1
/// and `linear`, and `step(k, p, q)` follows `q`, of degree `k`, and the `p` before it.
fn recurrence(linear: Value, n: Value, step: impl FnOnce(Value, Value, Value) -> Value) -> Value {
    let (dtype, steps) = (linear.dtype(), cast(n, DType::I64));
    let linear = broadcast_to(linear, &(linear + n).sizes());
    let goes_on = |k, q| lt(k, steps) & !is_nan(q);
    let [_, _, last] = while_loop(
        [cast(1, DType::I64), full(linear, 1), linear],
        |[k, _, q]| any_element(goes_on(k, q)),
        |[k, p, q]| [k + 1, q, select(goes_on(k, q), step(cast(k, dtype), p, q), q)],
    );
    select(lt(n, 0), 0, select(eq(n, 0), 1, last))
}
