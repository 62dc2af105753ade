//! PyTorch's `dim` arguments, which can count from the end, as axes.

use opwright_ir::{Error, Result, Shaped, ensure};

/// `dim` as one of `rank` axes. PyTorch lets a 0-d tensor be indexed as if it had one.
pub fn wrap_dim(dim: i64, rank: usize) -> Result<usize> {
    let count = rank.max(1) as i64;
    if (-count..count).contains(&dim) {
        return Ok(dim.rem_euclid(count) as usize);
    }
    Err(Error::OutOfRange(format!(
        "Dimension {dim} is out of range: it must be from {} to {}.",
        -count,
        count - 1
    )))
}

/// `dim` as an axis of `x`. For a 0-d tensor it can be 0, although there is no such axis.
pub fn axis(x: impl Shaped, dim: i64) -> Result<usize> {
    wrap_dim(dim, x.shape().1.len())
}

/// `dim` as an axis that `x` has, so that a 0-d tensor is refused.
pub fn existing_axis(x: impl Shaped, dim: i64) -> Result<usize> {
    if x.shape().1.is_empty() {
        return Err(Error::OutOfRange(format!("A 0-d tensor has no dimension {dim}.")));
    }
    axis(x, dim)
}

/// `dims` as distinct axes of `x`, in the same order. A 0-d tensor gives none.
pub fn distinct_axes(x: impl Shaped, dims: &[i64]) -> Result<Vec<usize>> {
    let rank = x.shape().1.len();
    let mut axes = Vec::new();
    for &dim in dims {
        let axis = wrap_dim(dim, rank)?;
        ensure!(!axes.contains(&axis), "Dimension {axis} is given more than once.");
        axes.push(axis);
    }
    axes.truncate(rank);
    Ok(axes)
}

/// The ways in which a schema types a reduction's `dim`. It is not for other crates to implement.
pub trait Dims {
    /// The dimensions that were given.
    #[doc(hidden)]
    fn to_dims(self) -> Vec<i64>;
}

impl Dims for i64 {
    fn to_dims(self) -> Vec<i64> {
        vec![self]
    }
}

impl Dims for &[i64] {
    fn to_dims(self) -> Vec<i64> {
        self.to_vec()
    }
}

impl<T: Dims> Dims for Option<T> {
    fn to_dims(self) -> Vec<i64> {
        self.map(T::to_dims).unwrap_or_default()
    }
}

/// The axes that a reduction over `dims` removes, in rising order. None given means all.
pub fn reduced_axes(x: impl Shaped, dims: impl Dims) -> Result<Vec<usize>> {
    let dims = dims.to_dims();
    ensure!(x.shape().1.len() <= 64, "A reduction takes at most 64 dimensions.");
    if dims.is_empty() {
        return Ok((0..x.shape().1.len()).collect());
    }
    let mut axes = distinct_axes(x, &dims)?;
    axes.sort_unstable();
    Ok(axes)
}
