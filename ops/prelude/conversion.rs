//! The range and precision of each dtype, and which numbers PyTorch refuses to convert to it.

use opwright_ir::{
    Category, DType, Meta, Scalar, Value, abs, cast, check, eq, ge, highest, imag, is_finite, le,
    lowest, lt, real,
};
use std::ops::{Range, RangeInclusive};

/// The largest finite value of a float dtype, or of a complex one's parts.
pub fn largest_finite(dtype: DType) -> f64 {
    match dtype.real() {
        DType::F16 => 65504.0,
        DType::BF16 => f32::from_bits(0x7f7f_0000).into(),
        DType::F32 => f32::MAX.into(),
        _ => f64::MAX,
    }
}

/// The `i64`s that an integer or bool dtype holds.
pub(crate) fn integer_range(dtype: DType) -> RangeInclusive<i64> {
    lowest(dtype).to_i64()..=if dtype == DType::U64 { i64::MAX } else { highest(dtype).to_i64() }
}

/// The integers that convert to an integer dtype. A negative one wraps around if it is unsigned.
fn convertible_ints(dtype: DType) -> RangeInclusive<i64> {
    let range = integer_range(dtype);
    if dtype.is_unsigned() { -range.end()..=*range.end() } else { range }
}

/// The floats that convert to an integer dtype.
fn convertible_floats(dtype: DType) -> Range<f64> {
    let digits = 8 * dtype.bytes() as i32 - i32::from(!dtype.is_unsigned());
    lowest(dtype).to_f64()..2.0_f64.powi(digits)
}

/// Whether PyTorch converts a `Scalar` argument to `dtype`, and does not report an overflow.
pub fn fits_in(number: impl Into<Option<Scalar>>, dtype: DType) -> bool {
    let Some(number) = number.into() else { return true };
    let is_in_range = |part: f64| !part.is_finite() || part.abs() <= largest_finite(dtype);
    match (dtype.category(), number) {
        (Category::Bool, _) => true,
        (Category::Complex, _) => is_in_range(number.to_f64()) && is_in_range(number.imaginary()),
        _ if number.imaginary() != 0.0 => false,
        (Category::Float, _) => is_in_range(number.to_f64()),
        (Category::Int, Scalar::Int(int)) => convertible_ints(dtype).contains(&int),
        (Category::Int, _) => convertible_floats(dtype).contains(&number.to_f64()),
    }
}

/// Whether each of `numbers` is real, and [`fits_in`] `dtype`.
pub fn fit_as_reals(numbers: &[Scalar], dtype: DType) -> bool {
    numbers.iter().all(|&number| !number.dtype().is_complex() && fits_in(number, dtype))
}

/// As [`fits_in`], for a tensor that is filled. A single `f16` or `bf16` becomes infinite instead.
pub fn can_fill(dtype: DType, sizes: &[i64], number: Scalar) -> bool {
    let is_lenient = dtype.widened() != dtype && sizes.iter().all(|&size| size == 1);
    fits_in(number, if is_lenient { DType::F64 } else { dtype })
}

/// `x` as `dtype`, with a check that it [`fits_in`] it.
pub fn checked_cast(x: Value, dtype: DType) -> Value {
    if x.dtype() == dtype || x.dtype().is_bool() || dtype.is_bool() {
        return cast(x, dtype);
    }
    let (re, im) = (cast(real(x), DType::F64), cast(imag(x), DType::F64));
    let is_in_range = |part| !is_finite(part) | le(abs(part), largest_finite(dtype));
    let fits = match dtype.category() {
        Category::Complex => is_in_range(re) & is_in_range(im),
        Category::Float => is_in_range(re) & eq(im, 0),
        _ if x.dtype().is_int() => {
            let (int, range) = (cast(x, DType::I64), convertible_ints(dtype));
            ge(int, *range.start()) & le(int, *range.end())
        }
        _ => {
            let range = convertible_floats(dtype);
            ge(re, range.start) & lt(re, range.end) & eq(im, 0)
        }
    };
    check(fits, "The value overflows the dtype.");
    cast(x, dtype)
}

/// The step from 1 to the next float, in the precision that `dtype` is computed in.
pub(crate) fn epsilon_of(dtype: DType) -> f64 {
    if dtype.real() == DType::F64 { f64::EPSILON } else { f32::EPSILON.into() }
}

/// PyTorch's CPU kernels keep moments and running totals in double precision.
pub(crate) fn in_double(x: Value) -> Value {
    match x.dtype() {
        DType::F32 => cast(x, DType::F64),
        DType::C64 => cast(x, DType::C128),
        _ => x,
    }
}

/// Whether `x` holds one number, which is not complex.
pub fn is_one_real(x: &Meta) -> bool {
    x.numel() == 1 && !x.dtype().is_complex()
}
