//! Sizes, for use in `shape`, `let` and `require`, and in lowerings.

use super::axes::{axis, existing_axis};
use opwright_ir::{Meta, Result, Shaped, Size, ensure};

/// The size of `x` along `dim`. A 0-d tensor counts as having one element along dimension 0.
pub fn size(x: impl Shaped, dim: i64) -> Result<i64> {
    Ok(x.shape().1.get(axis(x, dim)?).copied().unwrap_or(1))
}

/// The sizes of `x` without the last `count`.
pub fn leading(x: impl Shaped, count: usize) -> Result<Vec<i64>> {
    let (_, mut sizes) = x.shape();
    ensure!(sizes.len() >= count, "A tensor of sizes {sizes:?} has fewer than {count} dimensions.");
    sizes.truncate(sizes.len() - count);
    Ok(sizes)
}

/// The last `count` sizes of `x`.
pub fn trailing(x: impl Shaped, count: usize) -> Result<Vec<i64>> {
    Ok(x.shape().1.split_off(leading(x, count)?.len()))
}

/// The sizes of `x`, with `size` along `dim`.
pub fn with_size(x: impl Shaped, dim: i64, size: i64) -> Result<Vec<i64>> {
    let (_, mut sizes) = x.shape();
    sizes.get_mut(axis(x, dim)?).into_iter().for_each(|own| *own = size);
    Ok(sizes)
}

/// How many elements of `x` lie along `axes`, taken together.
pub fn count_along(x: impl Shaped, axes: &[usize]) -> i64 {
    let (_, sizes) = x.shape();
    axes.iter().filter_map(|&axis| sizes.get(axis)).product()
}

/// A size that depends on the data, and is at most `bound`. Only a host kernel can give one.
pub fn unknown(bound: i64) -> Size {
    Size::AtMost(bound)
}

/// The sizes of `x`, of which that along `dim` depends on the data and can only shrink.
pub fn unknown_along(x: &Meta, dim: i64) -> Result<Vec<Size>> {
    let axis = existing_axis(x, dim)?;
    let each = x.sizes().iter().enumerate();
    Ok(each.map(|(at, &size)| if at == axis { unknown(size) } else { size.into() }).collect())
}

/// `size` if it is given, and else one that depends on the data.
pub fn known_or_unknown(size: Option<i64>) -> Size {
    size.map_or(Size::AtMost(i64::MAX), Size::Known)
}
