//! The geometry of views.

use super::{distinct_axes, wrap_dim};
use opwright_ir::{
    Error, Meta, Result, contiguous_strides, element_count, ensure, reshaped_strides,
};

/// `requested`, with its −1, if it has one, replaced so that it holds `count` elements.
pub fn inferred_sizes(requested: &[i64], count: i64) -> Result<Vec<i64>> {
    let mut sizes = requested.to_vec();
    let unknown = sizes.iter().position(|&size| size == -1);
    unknown.iter().for_each(|&axis| sizes[axis] = 1);
    let known = element_count(&sizes)?;
    let fits = if unknown.is_some() { known > 0 && count % known == 0 } else { known == count };
    ensure!(fits, "The sizes {requested:?} do not fit {count} elements.");
    unknown.iter().for_each(|&axis| sizes[axis] = count / known);
    Ok(sizes)
}

/// `x` under other sizes, if its strides allow that with no copy.
pub fn try_view(x: &Meta, sizes: &[i64]) -> Result<Option<Meta>> {
    let sizes = inferred_sizes(sizes, x.numel())?;
    let strides = match x.numel() {
        0 if sizes == x.sizes() => Some(x.strides().to_vec()),
        0 => Some(contiguous_strides(&sizes)),
        _ => reshaped_strides(x.sizes(), x.strides(), &sizes),
    };
    strides.map(|strides| x.with_geometry(&sizes, &strides, x.offset())).transpose()
}

/// `x.view(sizes)`.
pub fn viewed(x: &Meta, sizes: &[i64]) -> Result<Meta> {
    let (own, strides) = (x.sizes(), x.strides());
    let unfit = || {
        Error::Invalid(format!(
            "Sizes {own:?} with strides {strides:?} have no such view. Use `reshape`."
        ))
    };
    try_view(x, sizes)?.ok_or_else(unfit)
}

/// `x` with only the axes in `order`, in that order.
fn with_axes(x: &Meta, order: &[usize]) -> Result<Meta> {
    let pick = |all: &[i64]| order.iter().map(|&axis| all[axis]).collect::<Vec<_>>();
    x.with_geometry(&pick(x.sizes()), &pick(x.strides()), x.offset())
}

/// `x.permute(dims)`.
pub fn permuted(x: &Meta, dims: &[i64]) -> Result<Meta> {
    ensure!(dims.len() == x.rank(), "{dims:?} is no order of {} dimensions.", x.rank());
    with_axes(x, &distinct_axes(x, dims)?)
}

/// `x.transpose(a, b)`.
pub fn swapped(x: &Meta, a: i64, b: i64) -> Result<Meta> {
    let (a, b) = (wrap_dim(a, x.rank())?, wrap_dim(b, x.rank())?);
    let other = |axis| {
        if axis == a {
            b
        } else if axis == b {
            a
        } else {
            axis
        }
    };
    with_axes(x, &(0..x.rank()).map(other).collect::<Vec<_>>())
}
