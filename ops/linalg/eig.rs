//! The host kernels for the eigenvalues of a matrix that need not be Hermitian.

#![cfg(feature = "linalg")]

use super::host_matrices::{Double, Matrices, refusal};
use opwright_ir::{HostTensor, Result};
use opwright_linalg::c64;

/// The eigenvalues, and their vectors as columns.
pub fn eigenpairs(a: &HostTensor) -> Result<(HostTensor, HostTensor)> {
    if a.dtype().is_complex() { solve::<c64>(a, true) } else { solve::<f64>(a, true) }
}

/// The eigenvalues alone.
pub fn eigenvalues(a: &HostTensor) -> Result<HostTensor> {
    Ok(if a.dtype().is_complex() { solve::<c64>(a, false) } else { solve::<f64>(a, false) }?.0)
}

fn solve<T: Double>(a: &HostTensor, has_vectors: bool) -> Result<(HostTensor, HostTensor)> {
    let (dtype, mut a) = (a.dtype().complex(), Matrices::<T>::of(a)?);
    let (size, count) = (a.rows, if has_vectors { a.rows } else { 0 });
    let mut values = Matrices::zeros(&a.batch, size, 1)?;
    let mut vectors = Matrices::zeros(&a.batch, size, count)?;
    for (index, a) in a.each().enumerate() {
        T::eig(a, values.matrix(index), has_vectors.then(|| vectors.matrix(index)))
            .map_err(refusal)?;
    }
    Ok((values.to_tensor(dtype, &[size])?, vectors.to_tensor(dtype, &[size, count])?))
}
