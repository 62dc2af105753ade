//! The numbers that bound a tensor's elements.

use crate::prelude::{fits_in, integer_range, largest_finite};
use opwright_ir::{
    Category, DType, Result, Scalar, Value, complex, ensure, eq, imag, is_nan, real, select,
};

/// The `min` of a `clamp` to `dtype`. An integer below all of its values has no effect.
pub fn lower_bound(min: Option<Scalar>, dtype: DType) -> Result<Option<Scalar>> {
    min.map(|min| bound(min, dtype, |int| int.max(*integer_range(dtype).start()))).transpose()
}

/// The `max` of a `clamp` to `dtype`. An integer above all of its values has no effect.
pub fn upper_bound(max: Option<Scalar>, dtype: DType) -> Result<Option<Scalar>> {
    max.map(|max| bound(max, dtype, |int| int.min(*integer_range(dtype).end()))).transpose()
}

fn bound(number: Scalar, dtype: DType, saturate: impl Fn(i64) -> i64) -> Result<Scalar> {
    let (bound, fits) = match number {
        Scalar::Int(int) if dtype.is_int() => {
            (saturate(int).into(), integer_range(dtype).contains(&saturate(int)))
        }
        _ => (number, fits_in(number, dtype)),
    };
    ensure!(fits, "The bound {number} overflows {dtype}.");
    Ok(bound)
}

/// A bound that does not promote a tensor of `dtype`: for integers, it loses its fraction.
pub fn bound_like(number: Scalar, dtype: DType) -> Result<Scalar> {
    if !dtype.is_int() {
        return Ok(number);
    }
    ensure!(fits_in(number, DType::I64), "The bound {number} overflows {dtype}.");
    Ok(number.to_category(Category::Int))
}

/// `torch.nan_to_num`. By default, the infinities become the extremes of `dtype`.
pub fn finite_or(
    x: Value,
    dtype: DType,
    nan: Option<Value>,
    above: Option<Value>,
    below: Option<Value>,
) -> Value {
    if x.dtype().is_complex() {
        let [re, im] = [real(x), imag(x)].map(|part| finite_or(part, dtype, nan, above, below));
        return complex(re, im);
    }
    let or = |given: Option<Value>, default: f64| given.unwrap_or(default.into());
    let largest = largest_finite(dtype);
    let replaced = select(is_nan(x), or(nan, 0.0), x);
    let replaced = select(eq(x, f64::INFINITY), or(above, largest), replaced);
    select(eq(x, f64::NEG_INFINITY), or(below, -largest), replaced)
}
