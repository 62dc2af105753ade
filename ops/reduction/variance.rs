//! Variances and covariances.

use super::reduce::{mean_over, positions_along, spread_over};
use crate::linalg::{matrix_product, matrix_transpose, squared_magnitude};
use crate::prelude::{at_least_float, count_along, in_double, promote_types, with_leading_ones};
use opwright_ir::{
    DType, Error, Meta, Result, Value, cast, check, complex, conj, ensure, eq, ge, imag, is_finite,
    maximum, min_over, ne, real, reshape, select, sum_over, widen,
};

/// The variance and the mean along `axes`, which can be wider than `x`. It takes two passes, since
/// the mean of the squares loses the digits of a small variance.
pub fn variance_and_mean(x: Value, axes: &[usize], correction: Option<Value>) -> (Value, Value) {
    let x = in_double(x);
    let (count, mean) = (count_along(x, axes) as f64, mean_over(x, axes));
    if count == 0.0 {
        return (real(mean), mean);
    }
    let squares = squared_magnitude(x - spread_over(mean, x, axes));
    let freedom = count - cast(correction.unwrap_or(1.into()), squares.dtype());
    (sum_over(squares, axes) / maximum(freedom, 0), mean)
}

/// The `mean` of `x` as PyTorch's running update leaves it: NaN if anything follows an infinity.
pub fn as_running_mean(mean: Value, x: Value, axes: &[usize]) -> Value {
    if x.dtype().is_complex() {
        let [re, im] = [real, imag].map(|part| as_running_mean(part(mean), part(x), axes));
        return complex(re, im);
    }
    let is_last = eq(positions_along(x, axes), count_along(x, axes) - 1);
    select(min_over(is_finite(x) | is_last, axes), mean, f64::NAN)
}

/// The output of `torch.cov`.
pub fn covariance_output(x: &Meta, counts: Option<&Meta>, weights: Option<&Meta>) -> Result<Meta> {
    let &[variables, observations] = &with_leading_ones(x.sizes(), 2)[..] else {
        return Err(Error::Invalid(format!("{x} must have at most 2 dimensions.")));
    };
    for factors in counts.iter().chain(&weights) {
        ensure!(
            factors.rank() <= 1 && factors.numel() == observations,
            "{factors} must have a weight for each of {observations} observations."
        );
    }
    ensure!(counts.is_none_or(|counts| counts.dtype().is_int()), "`fweights` must be integers.");
    ensure!(weights.is_none_or(|weights| weights.dtype().is_float()), "`aweights` must be floats.");
    let dtype =
        weights.map_or(Ok(x.dtype()), |weights| promote_types(x.dtype(), weights.dtype()))?;
    let sizes = if variables == 1 { vec![] } else { vec![variables; 2] };
    Meta::contiguous(at_least_float(dtype), &sizes)
}

/// `torch.cov`. Each observation, a column of `x`, has a count and a weight.
pub fn covariance(
    x: Value,
    correction: i64,
    counts: Option<Value>,
    weights: Option<Value>,
    out: &Meta,
) -> Value {
    let (dtype, real) = (out.dtype(), out.dtype().real().widened());
    let x = reshape(cast(x, dtype), &with_leading_ones(&x.sizes(), 2));
    let as_factors = |factors: Value| {
        check(ge(factors, 0), "No weight can be negative.");
        reshape(factors, &[factors.numel()])
    };
    let (counts, weights) = (counts.map(as_factors), weights.map(as_factors));
    let factors =
        counts.zip(weights).map(|(counts, weights)| cast(counts, weights.dtype()) * weights);
    let factors = factors.or(counts).or(weights);
    let total = factors.map_or(Value::from(x.sizes()[1]), |factors| {
        let total = sum_over(
            if factors.dtype().is_int() { cast(factors, DType::I64) } else { factors },
            &[0],
        );
        check(ne(total, 0), "The weights sum to zero.");
        total
    });
    let lost = match factors.zip(weights) {
        Some((factors, weights)) if correction != 0 => {
            correction * sum_over(factors * weights, &[0]) / total
        }
        _ => correction.into(),
    };
    let weighted = |x: Value| factors.map_or(x, |factors| x * cast(factors, dtype));
    let over = |x: Value, by: Value| cast(widen(x) / cast(cast(by, real), dtype.widened()), dtype);
    let centred = x - spread_over(over(sum_over(weighted(x), &[1]), total), x, &[1]);
    let products = matrix_product(centred, conj(matrix_transpose(weighted(centred))));
    reshape(over(products, maximum(total - lost, 0)), out.sizes())
}
