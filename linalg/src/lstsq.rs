//! Least squares, by the singular value decomposition.

use crate::field::{Field, divide, elements, length};
use crate::product::{adjoint, multiply, plain, subtract_product};
use crate::{Batch, Result, Serial, scratch, spectral};
use faer::{MatMut, MatRef};

/// What a least-squares problem gives.
pub struct Fit<T> {
    /// The one of least length, by columns.
    pub solution: Vec<T>,
    /// The squared length of each column's error.
    pub residuals: Vec<f64>,
    /// How many singular values count.
    pub rank: usize,
    /// All of them, in falling order.
    pub singular_values: Vec<f64>,
}

pub(crate) fn fit<T: Field>(a: &[T], rows: usize, b: &mut [T], rcond: f64) -> Result<Fit<T>> {
    let [columns, sides] = [a.len(), b.len()].map(|length| length / rows.max(1));
    let (mut u, mut v) = (scratch::vector(a.len())?, scratch::vector(columns * columns)?);
    let mut values = scratch::vector(columns)?;
    if columns > 0 {
        let batch = Batch { count: 1, rows, columns };
        spectral::svd::factor_each(batch, a, &mut values, Some([&mut u, &mut v]), &Serial)?;
    }
    let rank = values.iter().filter(|&&value| value > rcond * values[0] || value.is_nan()).count();
    let u = MatRef::from_column_major_slice(&u[..rows * rank], rows, rank);
    let v = MatRef::from_column_major_slice(&v[..columns * rank], columns, rank);
    let mut b = MatMut::from_column_major_slice_mut(&mut b[..rows * sides], rows, sides);
    let mut shares = scratch::matrix(sides, rank)?;
    multiply(shares.as_mut().transpose_mut(), adjoint(u), plain(b.as_ref()), &Serial)?;
    subtract_product(b.as_mut(), plain(u), plain(shares.transpose()), &Serial)?;
    for (shares, &value) in shares.col_iter_mut().zip(&values) {
        divide(elements(shares), T::from_real(value));
    }
    let (mut solution, mut residuals) =
        (scratch::vector(columns * sides)?, scratch::vector(sides)?);
    let out = MatMut::from_column_major_slice_mut(&mut solution, columns, sides);
    multiply(out, plain(v), plain(shares.transpose()), &Serial)?;
    for (residual, error) in residuals.iter_mut().zip(b.col_iter_mut()) {
        *residual = length(elements(error)).powi(2);
    }
    Ok(Fit { solution, residuals, rank, singular_values: values })
}
