//! The gamma function's relatives, and the zeta function that gives its derivatives.

use super::approximation::{in_double_precision, polynomial, via_f64};
use super::comparison::{has_sign_bit, is_infinite};
use crate::reduction::any_element;
use opwright_ir::{
    DType, Value, abs, broadcast_to, cast, eq, exp, float_function, floor, full, ge, gt, is_finite,
    is_nan, le, log, log1p, lt, maximum, minimum, ne, pow, rsqrt, select, sign, sin, sqrt,
    while_loop,
};
use std::f64::consts::{PI, TAU};

/// The Bernoulli numbers B₂, B₄ and so on, each as a fraction.
const BERNOULLI: [(i32, i32); 8] =
    [(1, 6), (-1, 30), (1, 42), (-1, 30), (5, 66), (-691, 2730), (7, 6), (-3617, 510)];

/// From this shape up, the sums of the incomplete gamma function take too many terms.
const LARGE_SHAPE: f64 = 1e4;

/// The derivative of this order of the digamma function.
pub fn digamma_derivative(x: Value, order: i64) -> Value {
    match order {
        0 => {
            let at_zero = select(has_sign_bit(x), f64::INFINITY, f64::NEG_INFINITY);
            let elsewhere = in_double_precision("chlo.digamma", x);
            select(eq(x, 0), at_zero, select(eq(x, f64::INFINITY), x, elsewhere))
        }
        1 => trigamma(x),
        _ => {
            let next = cast(order as f64 + 1.0, x.dtype());
            let factorial = exp(in_double_precision("chlo.lgamma", next));
            (if order % 2 == 0 { -factorial } else { factorial }) * hurwitz_zeta(next, x)
        }
    }
}

fn trigamma(x: Value) -> Value {
    // PyTorch rounds this angle, which decides the values beside the poles.
    let sine = sin(cast(PI * x, DType::F64));
    via_f64(x, |x| {
        let is_reflected = lt(x, 0.5);
        let sum = zeta_sum(cast(2, DType::F64), select(is_reflected, 1.0 - x, x));
        select(is_reflected, PI * PI / (sine * sine) - sum, select(is_infinite(x), 0, sum))
    })
}

/// The sum of `(q + k)^-s` over all `k` from 0.
pub fn hurwitz_zeta(s: Value, q: Value) -> Value {
    let (dtype, s, q) = (q.dtype(), cast(s, DType::F64), cast(q, DType::F64));
    // The terms with a negative base are the difference of two other sums.
    let (is_negative, fraction) = (le(q, 0), q - floor(q));
    let mirrored = pow(-1.0, s) * (zeta_sum(s, 1.0 - fraction) - zeta_sum(s, 1.0 - q));
    let positive = zeta_sum(s, select(is_negative, fraction, q));
    let sum = select(is_negative, positive + mirrored, positive);
    let is_pole = eq(s, 1) | (is_negative & eq(q, floor(q)));
    cast(select(lt(s, 1), f64::NAN, select(is_pole, f64::INFINITY, sum)), dtype)
}

/// [`hurwitz_zeta`] for a positive `q`: ten terms, and the rest by Euler and Maclaurin's formula.
fn zeta_sum(s: Value, q: Value) -> Value {
    let term = |k: i64| match s.as_constant().map(|s| s.to_f64()) {
        Some(2.0) => 1.0 / ((q + k) * (q + k)),
        _ => pow(q + k, -s),
    };
    let head = (1..10).fold(term(0), |sum, k| sum + term(k));
    let (start, first) = (q + 10, term(10));
    let (mut tail, mut factor) = (start / (s - 1.0) + 0.5, s / (2.0 * start));
    for (k, (numerator, denominator)) in (1..).map(|k| f64::from(2 * k)).zip(BERNOULLI) {
        tail = tail + factor * (f64::from(numerator) / f64::from(denominator));
        factor = factor * ((s + (k - 1.0)) * (s + k) / ((k + 1.0) * (k + 2.0))) / (start * start);
    }
    select(eq(first, 0) & ne(head, 0), head, head + first * tail)
}

/// The regularized incomplete gamma functions: the lower, P, and the upper, Q.
pub fn incomplete_gamma(a: Value, x: Value, sizes: &[i64]) -> (Value, Value) {
    let dtype = x.dtype();
    let [a, x] = [a, x].map(|operand| broadcast_to(cast(operand, DType::F64), sizes));
    let is_inside = gt(a, 0) & gt(x, 0) & is_finite(a) & is_finite(x);
    let (is_summed, is_upper) = (is_inside & lt(a, LARGE_SHAPE), ge(x, a + 1.0));
    let summed = gamma_tail(select(is_summed, a, 1), select(is_summed, x, 0));
    let tail = select(is_summed, summed, select(is_inside, large_gamma_tail(a, x, is_upper), 0));
    // Outside, all of the mass is on one side of `x`.
    let is_upper = select(is_inside, is_upper, gt(x, a));
    let is_undefined = is_nan(a - x) | lt(a, 0) | lt(x, 0) | (eq(a, 0) & eq(x, 0));
    let tail = select(is_undefined, f64::NAN, tail);
    let side = |is_tail| cast(select(is_tail, tail, 1.0 - tail), dtype);
    (side(!is_upper), side(is_upper))
}

/// P by its series below `a + 1`, and from there Q by Legendre's continued fraction, which Gautschi
/// turns into a series too.
fn gamma_tail(a: Value, x: Value) -> Value {
    let (is_upper, excess) = (ge(x, a + 1.0), x - a);
    let [_, _, _, sum] = while_loop(
        [cast(1, DType::F64), full(x, 0), full(x, 1), full(x, 1)],
        |[_, _, term, sum]| any_element(gt(abs(term), f64::EPSILON * abs(sum))),
        |[k, ratio, term, sum]| {
            let middle = excess + 2.0 * k;
            let link = k * (a - k) * (1.0 + ratio) / (middle * middle - 1.0);
            let ratio = select(is_upper, -link / (1.0 + link), x / (a + k));
            [k + 1.0, ratio, term * ratio, sum + term * ratio]
        },
    );
    let density = exp(a * log(x) - x - float_function("chlo.lgamma", a + 1.0));
    density * sum * select(is_upper, a / (excess + 1.0), 1)
}

/// P or Q by Temme's uniform expansion: DLMF 8.12.
fn large_gamma_tail(a: Value, x: Value, is_upper: Value) -> Value {
    let excess = (x - a) / a;
    let by_series = polynomial(-excess, &[1.0, 2.0 / 3.0, 0.5, 0.4, 1.0 / 3.0, 2.0 / 7.0, 0.25]);
    let by_logarithm = sign(excess) * sqrt(2.0 * (excess - log1p(excess)));
    let eta = select(lt(abs(excess), 0.01), excess * sqrt(by_series), by_logarithm);
    // Beyond these bounds, the tail underflows.
    let eta = minimum(maximum(eta, -1), 1);
    let first = polynomial(eta, &[-1.0 / 3.0, 1.0 / 12.0, -2.0 / 135.0, 1.0 / 864.0, 1.0 / 2835.0]);
    let second = polynomial(eta, &[-1.0 / 540.0, -1.0 / 288.0, 1.0 / 378.0]);
    let correction = exp(-0.5 * a * eta * eta) * rsqrt(TAU * a) * (first + second / a);
    let outwards = |value: Value| select(is_upper, value, -value);
    0.5 * float_function("chlo.erfc", outwards(eta) * sqrt(0.5 * a)) + outwards(correction)
}
