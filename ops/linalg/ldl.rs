//! The host kernels of the LDL factorization.

#![cfg(feature = "linalg")]

use super::host_matrices::{Double, Matrices, broadcast_indices, refusal, zeros_for};
use super::matrices::batch_with;
use opwright_ir::{HostTensor, Result, broadcast_sizes, ensure};
use opwright_linalg::c64;

type Factorization = (HostTensor, HostTensor, HostTensor);

/// The factors, the pivots and `info`, as LAPACK gives them from the lower triangle.
pub fn ldl_factors(
    a: &HostTensor,
    is_hermitian: bool,
    check_errors: bool,
) -> Result<Factorization> {
    let factor = if a.dtype().is_complex() { factor::<c64> } else { factor::<f64> };
    let (factors, pivots, info) = factor(a, is_hermitian)?;
    let passes = !check_errors || !info.scalars().any(|info| info.to_bool());
    ensure!(passes, "linalg.ldl_factor cannot be completed, because a matrix is singular.");
    Ok((factors, pivots, info))
}

fn factor<T: Double>(a: &HostTensor, is_hermitian: bool) -> Result<Factorization> {
    let mut factors = Matrices::<T>::of(a)?;
    let (size, lists) = (factors.rows, batch_with(a, &[factors.rows as i64]));
    let (mut pivots, mut info) = (zeros_for::<i32>(&lists)?, zeros_for::<i32>(&factors.batch)?);
    for ((a, pivots), info) in factors.each().zip(pivots.chunks_mut(size.max(1))).zip(&mut info) {
        *info = T::ldl(a, is_hermitian, pivots).map_err(refusal)? as i32;
    }
    let (pivots, info) =
        (HostTensor::from_slice(&lists, &pivots)?, HostTensor::from_slice(&factors.batch, &info)?);
    Ok((factors.to_tensor(a.dtype(), &[size; 2])?, pivots, info))
}

/// The `x` for which `a @ x` is `b`, from the factors of `a`.
pub fn ldl_solution(
    factors: &HostTensor,
    pivots: &HostTensor,
    b: &HostTensor,
    is_hermitian: bool,
) -> Result<HostTensor> {
    let solve = if b.dtype().is_complex() { solve::<c64> } else { solve::<f64> };
    let mut narrow = zeros_for(pivots.sizes())?;
    for (narrow, pivot) in narrow.iter_mut().zip(pivots.scalars()) {
        *narrow = i32::try_from(pivot.to_i64()).unwrap_or(0);
    }
    solve(factors, &narrow, b, is_hermitian)
}

fn solve<T: Double>(
    factors: &HostTensor,
    pivots: &[i32],
    b: &HostTensor,
    is_hermitian: bool,
) -> Result<HostTensor> {
    let (dtype, mut factors, mut b) = (b.dtype(), Matrices::<T>::of(factors)?, Matrices::of(b)?);
    let batch = broadcast_sizes(&factors.batch, &b.batch)?;
    let sources =
        broadcast_indices(&factors.batch, &batch).zip(broadcast_indices(&b.batch, &batch));
    let (mut x, size) = (Matrices::zeros(&batch, b.rows, b.columns)?, b.rows);
    for (x, (left, right)) in x.each().zip(sources) {
        x.copy_from_slice(b.matrix(right));
        T::ldl_solve(factors.matrix(left), is_hermitian, &pivots[left * size..][..size], x)
            .map_err(refusal)?;
    }
    x.to_tensor(dtype, &[size, b.columns])
}
