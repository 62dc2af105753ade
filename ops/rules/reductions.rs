//! Reductions and scans that take more than one fold.

use super::{count_along, distinct_axes};
use opwright_ir::{
    DType, Error, Meta, Result, Scalar, Shaped, Slide, Target, Value, abs, broadcast_along, cast,
    ensure, eq, exp, iota, is_finite, is_nan, log, max_over, maximum, min_over, ne, other_axes,
    pow, reduce_window, reshape, select, sqrt, sum_over, target,
};

/// Repeats `reduced`, a reduction of `x` over `axes`, to the sizes of `x`.
pub fn spread_over(reduced: Value, x: Value, axes: &[usize]) -> Value {
    broadcast_along(reduced, &x.sizes(), &other_axes(x.rank(), axes))
}

/// Refuses to reduce over an empty axis, for a reduction that has no identity.
pub fn require_elements_along(x: impl Shaped, axes: &[usize]) -> Result<()> {
    ensure!(count_along(x, axes) > 0, "A dimension to reduce is empty, so there is no answer.");
    Ok(())
}

/// The mean along `axes`, which the result loses.
pub fn mean_over(x: Value, axes: &[usize]) -> Value {
    sum_over(x, axes) / count_along(x, axes) as f64
}

/// Where `extreme`, the maximum or minimum of `x` over `axes`, first occurs. The position counts
/// along all of `axes`, in row-major order.
pub fn first_position_of(extreme: Value, x: Value, axes: &[usize]) -> Value {
    let sizes: Vec<i64> = axes.iter().map(|&axis| x.sizes()[axis]).collect();
    let positions = reshape(iota(&[count_along(x, axes)], 0), &sizes);
    // If there is a NaN, then it is the extreme.
    let is_extreme = eq(x, spread_over(extreme, x, axes)) | is_nan(x);
    min_over(select(is_extreme, broadcast_along(positions, &x.sizes(), axes), i64::MAX), axes)
}

/// The axes of `dims`, even if it is empty, or all of them if it is absent.
pub fn listed_or_all_axes(x: &Meta, dims: Option<&[i64]>) -> Result<Vec<usize>> {
    dims.map_or(Ok((0..x.rank()).collect()), |dims| distinct_axes(x, dims))
}

/// The dtype of `any` and `all`, which keep `u8` as it was before PyTorch had `bool`.
pub fn truth_dtype(x: &Meta) -> DType {
    if x.dtype() == DType::U8 { DType::U8 } else { DType::Bool }
}

/// PyTorch's CPU kernels keep moments and running totals in double precision.
fn in_double(x: Value) -> Value {
    match x.dtype() {
        _ if target() != Target::Cpu => x,
        DType::F32 => cast(x, DType::F64),
        DType::C64 => cast(x, DType::C128),
        _ => x,
    }
}

/// The variance and the mean along `axes`, which can be wider than `x`. It takes two passes, since
/// the mean of the squares loses the digits of a small variance.
pub fn variance_and_mean(x: Value, axes: &[usize], correction: Option<Value>) -> (Value, Value) {
    let x = in_double(x);
    let (count, mean) = (count_along(x, axes) as f64, mean_over(x, axes));
    if count == 0.0 {
        return (mean, mean);
    }
    let deviation = x - spread_over(mean, x, axes);
    let freedom = count - cast(correction.unwrap_or(1.into()), x.dtype());
    (sum_over(deviation * deviation, axes) / maximum(freedom, 0), mean)
}

/// `log(sum(exp(x)))` along `axes`, with no overflow.
pub fn log_sum_exp_over(x: Value, axes: &[usize]) -> Value {
    let peak = max_over(x, axes);
    let shift = select(is_finite(peak), peak, 0);
    log(sum_over(exp(x - spread_over(shift, x, axes)), axes)) + shift
}

/// Refuses what `linalg.vector_norm` does when it computes in `dtype`.
pub fn require_norm(x: &Meta, order: Scalar, axes: &[usize], dtype: DType) -> Result<()> {
    ensure!(!order.dtype().is_complex(), "The order of a norm must be real.");
    let is_exact = x.dtype().is_float() && x.dtype().promote(dtype) == Some(dtype);
    ensure!(is_exact, "The input must be a float that {dtype} can hold, but is {}.", x.dtype());
    let has_identity = (0.0..f64::INFINITY).contains(&order.to_f64());
    if has_identity { Ok(()) } else { require_elements_along(x, axes) }
}

/// The vector norm of this order along `axes`.
pub fn norm_over(x: Value, order: f64, axes: &[usize]) -> Value {
    match order {
        0.0 => sum_over(cast(ne(x, 0), x.dtype()), axes),
        f64::INFINITY => max_over(abs(x), axes),
        f64::NEG_INFINITY => min_over(abs(x), axes),
        _ if order == 1.0 || count_along(x, axes) == 1 => sum_over(abs(x), axes),
        2.0 => sqrt(sum_over(x * x, axes)),
        _ => pow(sum_over(pow(abs(x), order), axes), 1.0 / order),
    }
}

/// The order of the vector norm that a call of `linalg.norm` stands for.
pub fn vector_norm_order(x: &Meta, order: Option<Scalar>, dims: Option<&[i64]>) -> Result<Scalar> {
    match (order, dims.map_or(x.rank(), <[i64]>::len)) {
        (None, count) if dims.is_none() || count == 1 || count == 2 => Ok(2.into()),
        (Some(order), 1) => Ok(order),
        (_, 2) => Err(Error::Unsupported("Only the default matrix norm is supported.".into())),
        (_, count) => Err(Error::Invalid(format!("A norm takes 1 or 2 dimensions, not {count}."))),
    }
}

/// The running fold of `x` along `axis`, from `identity`.
pub fn scan_along(
    x: Value,
    axis: usize,
    identity: i64,
    combine: impl FnOnce(Value, Value) -> Value,
) -> Value {
    let Some(&length) = x.sizes().get(axis).filter(|_| x.numel() > 0) else { return x };
    // XLA knows this window for a scan, and rewrites it as a tree that takes linear time.
    let mut window = vec![Slide::STILL; x.rank()];
    window[axis] = Slide { size: length, padding: (length - 1, 0), ..Slide::STILL };
    let [totals] =
        reduce_window([in_double(x)], [identity.into()], &window, |[a], [b]| [combine(a, b)]);
    cast(totals, x.dtype())
}
