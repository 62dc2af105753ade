//! When PyTorch converts a tensor, and which numbers it refuses to convert.

use super::suggested_format;
use opwright_ir::{
    Category, DType, MemoryFormat, Meta, Scalar, Value, abs, broadcast_sizes, cast, check,
    contiguous_strides, eq, ge, highest, imag, is_finite, le, lowest, lt, minimum, real, round,
    select,
};
use std::ops::{Range, RangeInclusive};

/// Whether `x.to(dtype, memory_format=format)` must copy.
pub fn needs_conversion(x: &Meta, dtype: Option<DType>, format: Option<MemoryFormat>) -> bool {
    let is_kept = |format| format == MemoryFormat::Preserve || format == suggested_format(x);
    !(dtype.is_none_or(|dtype| dtype == x.dtype()) && format.is_none_or(is_kept))
}

/// Whether `source` can be expanded to the sizes of `target`.
pub fn broadcasts_to(source: &Meta, target: &Meta) -> bool {
    broadcast_sizes(source.sizes(), target.sizes()).is_ok_and(|sizes| sizes == target.sizes())
}

/// The strides of `x`, gaps included, unless it is expanded.
pub fn strides_for_copy(x: &Meta) -> Vec<i64> {
    let is_expanded = x.sizes().iter().zip(x.strides()).any(|(&size, &step)| size > 1 && step == 0);
    if is_expanded { contiguous_strides(x.sizes()) } else { x.strides().to_vec() }
}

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
pub(super) fn integer_range(dtype: DType) -> RangeInclusive<i64> {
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

/// `x` on the grid of a quantization, and whether each element was within its `bounds`.
pub fn fake_quantized(x: Value, scale: Value, zero: Value, bounds: [i64; 2]) -> (Value, Value) {
    let (dtype, is_fractional) = (x.dtype().widened(), zero.dtype().is_float());
    let (scale, zero) = (cast(scale, DType::F32), cast(zero, dtype));
    let steps = cast(x, dtype) * cast(1 / scale, dtype);
    let level = if is_fractional { round(steps + zero) } else { round(steps) + zero };
    let clamped = select(ge(level, bounds[0]), minimum(level, bounds[1]), bounds[0]);
    let is_inside = ge(level, bounds[0]) & le(level, bounds[1]);
    (cast((clamped - zero) * cast(scale, dtype), x.dtype()), is_inside)
}
