//! What the reductions share, and those that take more than one `reduce`.

use crate::prelude::{count_along, distinct_axes};
use opwright_ir::{
    DType, Meta, Result, Shaped, Value, bitcast, broadcast_along, broadcast_sizes, cast, complex,
    ensure, eq, exp, imag, index_of_extreme, iota, is_finite, is_nan, log, max_over, min_over,
    other_axes, real, reduce, reshape, select, sum_over,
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
#[doc(alias = "mean")]
pub fn mean_over(x: Value, axes: &[usize]) -> Value {
    if x.dtype().is_complex() {
        return complex(mean_over(real(x), axes), mean_over(imag(x), axes));
    }
    sum_over(x, axes) / count_along(x, axes) as f64
}

/// The position of each element of `x`, counted along all of `axes` in row-major order.
pub(super) fn positions_along(x: Value, axes: &[usize]) -> Value {
    let sizes: Vec<i64> = axes.iter().map(|&axis| x.sizes()[axis]).collect();
    broadcast_along(reshape(iota(&[count_along(x, axes)], 0), &sizes), &x.sizes(), axes)
}

/// Whether any element of `flags` is true.
pub fn any_element(flags: Value) -> Value {
    max_over(flags, &other_axes(flags.rank(), &[]))
}

/// Where the largest or the least element first occurs along `axes`, which are one axis or all.
pub fn position_of_extreme(x: Value, axes: &[usize], is_largest: bool) -> Value {
    match *axes {
        [axis] => index_of_extreme(x, axis, is_largest),
        _ => index_of_extreme(reshape(x, &[x.numel()]), 0, is_largest),
    }
}

/// Where `extreme`, the maximum or minimum of `x` over `axes`, first occurs along them.
pub fn first_position_of(extreme: Value, x: Value, axes: &[usize]) -> Value {
    // If there is a NaN, then it is the extreme.
    let is_extreme = eq(x, spread_over(extreme, x, axes)) | is_nan(x);
    min_over(select(is_extreme, positions_along(x, axes), i64::MAX), axes)
}

/// The axes of `dims`, even if it is empty, or all of them if it is absent.
pub fn listed_or_all_axes(x: &Meta, dims: Option<&[i64]>) -> Result<Vec<usize>> {
    dims.map_or(Ok((0..x.rank()).collect()), |dims| distinct_axes(x, dims))
}

/// The dtype of `any` and `all`, which keep `u8` as it was before PyTorch had `bool`.
pub fn truth_dtype(x: &Meta) -> DType {
    if x.dtype() == DType::U8 { DType::U8 } else { DType::Bool }
}

/// `log(sum(exp(x)))` along `axes`, with no overflow.
pub fn log_sum_exp_over(x: Value, axes: &[usize]) -> Value {
    let peak = max_over(real(x), axes);
    let shift = cast(select(is_finite(peak), peak, 0), x.dtype());
    log(sum_over(exp(x - spread_over(shift, x, axes)), axes)) + shift
}

/// The dimensions that `sum_to_size` sums, so that what is left broadcasts to the sizes of `x`.
pub fn broadcast_dims(x: &Meta, sizes: &[i64]) -> Result<Vec<i64>> {
    ensure!(
        broadcast_sizes(sizes, x.sizes())? == x.sizes(),
        "{sizes:?} does not broadcast to {x}."
    );
    let added = x.rank() - sizes.len();
    let is_summed = |&axis: &usize| axis < added || sizes[axis - added] != x.sizes()[axis];
    Ok((0..x.rank()).filter(is_summed).map(|axis| axis as i64).collect())
}

/// `torch.hash_tensor`: the exclusive or of the elements' bits, as `f64` or `i64`.
pub fn hash_over(x: Value, axes: &[usize]) -> Value {
    let wide = cast(x, if x.dtype().is_float() { DType::F64 } else { DType::I64 });
    reduce([bitcast(wide, DType::U64)], [0.into()], axes, |[a], [b]| [a ^ b])[0]
}
