//! Evenly spaced numbers.

use crate::prelude::fits_in;
use opwright_ir::{
    DType, Meta, Result, Scalar, Value, cast, ensure, full, iota, lt, pow, reshape, select,
};

/// The length of `torch.arange`. It is exact for `i64`, and else subject to rounding in `f64`.
pub fn range_length(start: Scalar, end: Scalar, step: Scalar, dtype: DType) -> Result<i64> {
    let numbers = [start, end, step];
    let is_usable =
        |number: &Scalar| number.to_f64().is_finite() && fits_in(*number, range_accumulator(dtype));
    ensure!(
        numbers.iter().all(is_usable),
        "The range from {start} to {end} by {step} must be real and finite."
    );
    let [from, to, by] = numbers.map(Scalar::to_f64);
    ensure!(
        (by > 0.0 && to >= from) || (by < 0.0 && to <= from),
        "Steps of {step} do not lead from {start} to {end}."
    );
    let is_exact = dtype == DType::I64 && numbers.iter().all(|number| number.dtype().is_integral());
    if !is_exact {
        return Ok(((to - from) / by).ceil() as i64);
    }
    let [from, to, by] = numbers.map(|number| i128::from(number.to_i64()));
    Ok(i64::try_from((to - from + by - by.signum()) / by).unwrap_or(i64::MAX))
}

/// The dtype in which PyTorch computes a range's elements.
fn range_accumulator(dtype: DType) -> DType {
    match dtype {
        DType::F16 | DType::BF16 => DType::F32,
        _ if !dtype.is_integral() => DType::F64,
        _ => DType::I64,
    }
}

/// The elements of `torch.arange`. For an integer dtype, `start` and `step` lose their fractions.
pub fn range_values(start: Scalar, step: Scalar, out: &Meta) -> Value {
    let wide = range_accumulator(out.dtype());
    cast(cast(start, wide) + cast(step, wide) * cast(iota(out.sizes(), 0), wide), out.dtype())
}

/// `torch.logspace`, as `dtype`.
pub fn evenly_raised(base: Value, [start, end]: [Value; 2], count: i64, dtype: DType) -> Value {
    let wide = if dtype.is_complex() { DType::C128 } else { DType::F64 };
    // PyTorch rounds the ends to `dtype` first, unless there is only one power.
    let [start, end] =
        [start, end].map(|x| cast(if count == 1 { x } else { cast(x, dtype) }, wide));
    cast(pow(cast(base, wide), evenly_spaced(start, end, count)), dtype)
}

/// `torch.linspace`. Each half is measured from its own end, so that both ends are exact.
pub fn evenly_spaced(start: Value, end: Value, count: i64) -> Value {
    if count == 1 {
        return reshape(start, &[1]);
    }
    let dtype = start.dtype();
    let real = if dtype.is_integral() { DType::F64 } else { dtype.widened() };
    let (start, end, index) = (cast(start, real), cast(end, real), iota(&[count], 0));
    let step = (end - start) / full(start, count - 1);
    let (rising, falling) =
        (start + step * cast(index, real), end - step * cast(count - 1 - index, real));
    cast(select(lt(index, count / 2), rising, falling), dtype)
}
