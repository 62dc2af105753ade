//! The vector code's functions of an `f32`, against those of an `f64`.

use super::special;
use super::vector_math::*;

/// The largest error in units of the last place, over floats of every magnitude and both signs.
fn worst(ours: fn(f32) -> f32, exact: fn(f64) -> f64, limit: f32) -> f64 {
    let edges = [0.0, -0.0, 1.0, -1.0, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];
    let inputs = (0..=u32::MAX).step_by(4099).map(f32::from_bits).chain(edges);
    let error = |x: f32| {
        let (got, wanted) = (ours(x), exact(x.into()));
        let rounded = wanted as f32;
        if !rounded.is_finite() || wanted == 0.0 {
            let agrees = got.to_bits() == rounded.to_bits() || (got.is_nan() && rounded.is_nan());
            return if agrees { 0.0 } else { f64::INFINITY };
        }
        let unit = f64::from(rounded.abs().next_up() - rounded.abs());
        ((f64::from(got) - wanted).abs() / unit).min(f64::INFINITY)
    };
    inputs.filter(|x| x.abs() <= limit || !x.is_finite()).map(error).fold(0.0, f64::max)
}

#[test]
fn each_function_is_within_a_few_units_of_the_last_place() {
    let all = f32::INFINITY;
    let errors = [
        ("exp", worst(exp, f64::exp, all), 1.5),
        ("expm1", worst(expm1, f64::exp_m1, all), 2.0),
        ("log", worst(log, f64::ln, all), 1.5),
        ("log1p", worst(log1p, f64::ln_1p, all), 2.0),
        ("logistic", worst(logistic, special::logistic, 87.0), 3.0),
        ("tanh", worst(tanh, f64::tanh, all), 3.0),
        ("erf", worst(erf, |x| special::erf(x), all), 1.5),
        ("erf_inv", worst(erf_inv, special::erf_inv, all), 4.0),
        ("sin", worst(|x| sine(x, 0), f64::sin, LARGEST_ANGLE), 2.0),
        ("cos", worst(|x| sine(x, 1), f64::cos, LARGEST_ANGLE), 2.0),
    ];
    assert!(errors.iter().all(|(_, error, bound)| error <= bound), "{errors:?}");
}
