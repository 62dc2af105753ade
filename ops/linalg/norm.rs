//! Vector norms, from which those of matrices are made.

use crate::prelude::{count_along, existing_axis, reduction, require_gradient};
use crate::reduction::{require_elements_along, spread_over};
use opwright_ir::{
    DType, Error, Meta, Result, Scalar, Value, abs, cast, ensure, gt, imag, max_over, min_over, ne,
    other_axes, pow, real, select, sqrt, sum_over, widen,
};

/// `abs(x)` squared, without the root.
pub(crate) fn squared_magnitude(x: Value) -> Value {
    if x.dtype().is_complex() { real(x) * real(x) + imag(x) * imag(x) } else { x * x }
}

/// Refuses what `linalg.vector_norm` does when it computes in `dtype`.
pub fn require_norm(x: &Meta, order: Scalar, axes: &[usize], dtype: DType) -> Result<()> {
    ensure!(!order.dtype().is_complex(), "The order of a norm must be real.");
    let is_exact =
        x.dtype().category() == dtype.category() && x.dtype().promote(dtype) == Some(dtype);
    ensure!(
        is_exact,
        "The input must be of the kind of {dtype} and no wider, but is {}.",
        x.dtype()
    );
    let has_identity = (0.0..f64::INFINITY).contains(&order.to_f64());
    if has_identity { Ok(()) } else { require_elements_along(x, axes) }
}

/// The vector norm of this order along `axes`.
pub fn norm_over(x: Value, order: f64, axes: &[usize]) -> Value {
    match order {
        0.0 => sum_over(cast(ne(x, 0), x.dtype().real()), axes),
        f64::INFINITY => max_over(abs(x), axes),
        f64::NEG_INFINITY => min_over(abs(x), axes),
        _ if order == 1.0 || count_along(x, axes) == 1 => sum_over(abs(x), axes),
        2.0 => sqrt(sum_over(squared_magnitude(x), axes)),
        _ => pow(sum_over(pow(abs(x), order), axes), 1.0 / order),
    }
}

/// The order of the matrix norm that a call of `linalg.norm` stands for, if it is no vector norm.
pub fn matrix_order(
    x: &Meta,
    order: Option<Scalar>,
    dims: Option<&[i64]>,
) -> Result<Option<Scalar>> {
    match dims.map_or(x.rank(), <[i64]>::len) {
        2 => Ok(order),
        1 => Ok(None),
        _ if order.is_none() && dims.is_none() => Ok(None),
        count => Err(Error::Invalid(format!("A norm takes 1 or 2 dimensions, not {count}."))),
    }
}

/// `torch.renorm`: each slice along `axis` is scaled down to a norm of at most `limit`.
pub fn with_norms_within(x: Value, order: f64, axis: usize, limit: Value) -> Value {
    let axes = other_axes(x.rank(), &[axis]);
    let norms = norm_over(widen(x), order, &axes);
    let limit = cast(limit, norms.dtype());
    let factors = select(gt(norms, limit), limit / (norms + 1e-7), 1);
    x * spread_over(cast(factors, x.dtype()), x, &axes)
}

/// The axes of the weight `v` that one of the magnitudes `g` stands for: all but `dim`.
pub fn axes_of_weight(v: &Meta, g: &Meta, dim: i64) -> Result<Vec<usize>> {
    let others = opwright_ir::other_axes(v.rank(), &[existing_axis(v, dim)?]);
    let expected = reduction(v.dtype(), v, &others, true)?;
    require_gradient(g, &expected).map(|()| others)
}
