//! How a gamma or a beta number moves with its distribution's parameter, at a fixed quantile.
//!
//! These are the approximations of Jankowiak and Obermeyer, "Pathwise derivatives beyond the
//! reparameterization trick" (2018). Their error is far above rounding, so the regions and the
//! fitted coefficients must be PyTorch's.

use crate::pointwise::polynomial;
use opwright_ir::{
    DType, Value, abs, cast, exp, float_function, full, ge, gt, is_nan, le, log, lt, pow, select,
    sqrt,
};

/// The numerator and the denominator, by the powers of `log(x / shape)` and then of `log(shape)`.
const GAMMA_FIT: [[[f64; 4]; 3]; 2] = [
    [
        [0.16009398, -0.094634809, 0.025146376, -0.0030648343],
        [0.53487893, 0.1298071, 0.065735949, -0.0015649758],
        [0.040121004, -0.0065914022, -0.0026286047, -0.0013441777],
    ],
    [
        [1.0, 0.32668115, 0.10406089, 0.0014179084],
        [0.16639465, 0.020070113, -0.0035938915, -0.00058392623],
        [0.017050642, -0.0021309326, 0.00085092367, -1.5247877e-07],
    ],
];

/// The same, by the powers of the three logarithms in [`beta_by_fit`].
const BETA_FIT: [[[[f64; 4]; 3]; 3]; 2] = [
    [
        [
            [1.003668233, -0.01061107488, -0.0657888334, 0.01201642863],
            [0.6336835991, -0.3557432599, 0.05486251648, -0.001465281033],
            [-0.03276231906, 0.004474107445, 0.002429354597, -0.0001557569013],
        ],
        [
            [0.221950385, -0.3187676331, 0.01799915743, 0.01074823814],
            [-0.2951249643, 0.06219954479, 0.01535556598, 0.001550077057],
            [0.02155310298, 0.004170831599, 0.001292462449, 6.976601077e-05],
        ],
        [
            [-0.05980841433, 0.008441916499, 0.01085618172, 0.002319392565],
            [0.02911413504, 0.01400243777, -0.002721828457, 0.000751041181],
            [0.005900514878, -0.001936558688, -9.495446725e-06, 5.385558597e-05],
        ],
    ],
    [
        [
            [1.0, -0.02924021934, -0.04438342661, 0.007285809825],
            [0.6357567472, -0.3473456711, 0.05454656494, -0.002407477521],
            [-0.03301322327, 0.004845219414, 0.00231480583, -0.0002307248149],
        ],
        [
            [0.5925320577, -0.1757678135, 0.01505928619, 0.000564515273],
            [0.1014815858, -0.06589186703, 0.01272886114, -0.0007316646956],
            [-0.007258481865, 0.001096195486, 0.0003934994223, -4.12701925e-05],
        ],
        [
            [0.06469649321, -0.0236701437, 0.002902096474, -5.896963079e-05],
            [0.001925008108, -0.002869809258, 0.0008000589141, -6.063713228e-05],
            [-0.0003477407336, 6.959756487e-05, 1.097287507e-05, -1.650964693e-06],
        ],
    ],
];

fn quadratic(x: Value, [constant, linear, square]: [Value; 3]) -> Value {
    constant + x * (linear + x * square)
}

fn digamma(x: Value) -> Value {
    float_function("chlo.digamma", x)
}

fn zero_for_nan(x: Value) -> Value {
    select(is_nan(x), 0, x)
}

/// The gamma function over Stirling's formula.
fn stirling_ratio(x: Value) -> Value {
    polynomial(1.0 / x, &[1.0, 1.0 / 12.0, 1.0 / 288.0])
}

/// The derivative of the gamma number `x` by its `shape`. They have the same sizes.
pub fn gamma_slope(shape: Value, x: Value) -> Value {
    let (dtype, [shape, x]) = (x.dtype(), [shape, x].map(|each| cast(each, DType::F64)));
    let [above, below] =
        GAMMA_FIT.map(|fit| quadratic(log(x / shape), fit.map(|row| polynomial(log(shape), &row))));
    let far = select(gt(shape, 8), gamma_by_saddle_point(shape, x), exp(above / below));
    cast(select(lt(x, f64::from(0.8_f32)), gamma_by_series(shape, x), far), dtype)
}

fn gamma_by_series(shape: Value, x: Value) -> Value {
    let offset = digamma(shape) - log(x);
    let term = |k: f64| (offset + 1.0 / (shape + k)) / (shape + k);
    let sum = (0..5).map(f64::from).rev().fold(term(5.0), |rest, k| term(k) - rest * x / (k + 1.0));
    // The powers do not cancel where they underflow, and the slope is then zero.
    zero_for_nan(sum * pow(x, shape) / (pow(x, shape - 1.0) * exp(-x)))
}

fn gamma_by_saddle_point(shape: Value, x: Value) -> Value {
    let (gap, logarithm, root) = (shape - x, log(x / shape), sqrt(8.0 * shape));
    let pole = pow(-gap - shape * logarithm, -1.5);
    let bracket = logarithm * (root / gap + select(gt(gap, 0), -pole, pole))
        - sqrt(2.0 / shape) * (shape + x) / (gap * gap);
    let in_a_tail = -stirling_ratio(shape) * x * bracket / root;
    let by_x = 6.0 * x * (53.0 - 120.0 * x) - 65.0 * x * x / shape;
    let series = by_x + shape * (107.0 + 3600.0 * x + 1440.0 * shape);
    let central = polynomial(shape, &[1.0, 24.0, 288.0]) * series / (1244160.0 * pow(shape, 4));
    let is_central = ge(x, f64::from(0.9_f32) * shape) & le(x, f64::from(1.1_f32) * shape);
    select(is_central, central, in_a_tail)
}

/// The derivative of the beta number `x` by `alpha`, over `1 - x`. The other parameter is
/// `total - alpha`. All have the same sizes.
pub fn beta_slope(x: Value, alpha: Value, total: Value) -> Value {
    let (dtype, spread) = (x.dtype(), total * x * (1.0 - x));
    let (is_low, is_high) = (le(x, 0.5) & lt(spread, 2.5), ge(x, 0.5) & lt(spread, 0.75));
    let is_peaked = gt(alpha, 6) & gt(total - alpha, 6);
    let [x, a, total] = [x, alpha, total].map(|each| cast(each, DType::F64));
    let b = total - a;
    let inner = select(is_peaked, beta_by_saddle_point(x, a, b), beta_by_fit(x, a, b));
    let upper = select(is_high, beta_near_one(x, a, b), inner);
    cast(select(is_low, beta_near_zero(x, a, b), upper), dtype)
}

fn beta_near_zero(x: Value, a: Value, b: Value) -> Value {
    let offset = digamma(a) - digamma(a + b) - log(x);
    let term = |k: f64| (offset + 1.0 / (a + k)) / (a + k);
    let nest = |rest: Value, k: f64| term(k) + rest * (k + 1.0 - b) * x / (k + 1.0);
    zero_for_nan(x * pow(1.0 - x, -b) * (0..10).map(f64::from).rev().fold(term(10.0), nest))
}

fn beta_near_one(x: Value, a: Value, b: Value) -> Value {
    let offset = digamma(a + b) - digamma(a);
    // A term of the binomial series of `x^(a - 1)`, and its derivative by `a`.
    let (mut term, mut slope, mut sum) = (full(x, 1), full(x, 0), offset / b);
    for k in (1..=8).map(f64::from) {
        let step = (x - 1.0) / k;
        (term, slope) = (term * (a - k) * step, (slope * (a - k) + term) * step);
        sum = sum + (slope + offset * term) / (b + k);
    }
    zero_for_nan(pow(x, 1.0 - a) * sum)
}

fn beta_by_saddle_point(x: Value, a: Value, b: Value) -> Value {
    let (total, y) = (a + b, 1.0 - x);
    let (gap, root, logarithm) = (b * x - a * y, sqrt(2.0 * a * b / total), log(a / (total * x)));
    let pole = pow(a * logarithm + b * log(b / (total * y)), -1.5);
    let bracket = 0.5 * logarithm * (2.0 * root / gap + select(lt(gap, 0), pole, -pole))
        - (a * y * (2.0 * a + b) + x * b * b) * b / (root * total * total * gap * gap);
    let factor = stirling_ratio(a) * stirling_ratio(b) / stirling_ratio(total);
    let is_central = le(abs(gap), 0.1 * sqrt(a * b / (total + 1.0)));
    select(is_central, beta_at_the_mean(x, a, b), -factor * x * bracket / root)
}

/// The saddle point's expansion is singular here.
fn beta_at_the_mean(x: Value, a: Value, b: Value) -> Value {
    let (total, y) = (a + b, 1.0 - x);
    let from_the_top = [
        (453.0 + 1620.0 * b * y - 455.0 * x) * b,
        (177.0 + 540.0 * b - 270.0 * x) * b * b,
        (43.0 + (320.0 + 540.0 * b) * x) * b * b * b,
        47.0 * x * b * b * b * b,
    ];
    let series = from_the_top.into_iter().fold(y * (1080.0 * b - 88.0), |sum, next| sum * a + next);
    let factor = (1.0 + 12.0 * a) * (1.0 + 12.0 * b) / (1.0 + 12.0 * total);
    factor * series / (12960.0 * a * a * a * b * b * total * total * y)
}

fn beta_by_fit(x: Value, a: Value, b: Value) -> Value {
    let (first, second) = (log(x), log(a) - log(x));
    let third = log(a + b) - second;
    let plane = |rows: [[f64; 4]; 3]| quadratic(second, rows.map(|row| polynomial(third, &row)));
    let [above, below] = BETA_FIT.map(|fit| quadratic(first, fit.map(plane)));
    above / below * x * (digamma(a + b) - digamma(a)) / b
}
