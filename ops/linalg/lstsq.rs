//! `linalg.lstsq`, by the pseudoinverse whichever driver is named.

#![cfg(feature = "linalg")]

use super::host_matrices::{Double, Matrices, broadcast_indices, refusal, zeros_for};
use super::matmul::matrix_product;
use super::matrices::{column_major, matrix_sizes};
use super::matrix_functions::TruncatedSvd;
use super::norm::squared_magnitude;
use crate::prelude::{before_axes, epsilon_of, unknown};
use opwright_ir::{
    Error, HostTensor, Meta, Result, Size, Value, broadcast_sizes, ensure, reshape, sum_over, zeros,
};
use opwright_linalg::c64;

/// LAPACK's routine, which decides which outputs are not empty.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LstsqDriver {
    /// It assumes full rank.
    Gels,
    /// It gives no residuals.
    Gelsy,
    /// `gelsd` or `gelss`, which give the singular values too.
    Svd,
}

impl LstsqDriver {
    /// From the `driver` argument.
    pub fn new(name: Option<&str>) -> Result<Self> {
        match &*name.unwrap_or("gelsy").to_lowercase() {
            "gels" => Ok(Self::Gels),
            "gelsy" => Ok(Self::Gelsy),
            "gelsd" | "gelss" => Ok(Self::Svd),
            other => Err(Error::Invalid(format!("There is no driver `{other}`."))),
        }
    }
}

/// The strides of the solution. LAPACK writes it over the right-hand side, in columns of `height`.
pub fn lstsq_strides(solution: &Meta, height: i64, is_for_vectors: bool) -> Result<Vec<i64>> {
    let mut room = [solution.sizes(), &vec![1; is_for_vectors.into()]].concat();
    if let [.., rows, _] = &mut room[..] {
        *rows = height;
    }
    Ok(column_major(&Meta::contiguous(solution.dtype(), &room)?)[..solution.rank()].to_vec())
}

/// The solution of `a @ x = b`, the residuals, the ranks and the singular values.
pub fn least_squares(
    a: Value,
    b: Value,
    rcond: Option<f64>,
    driver: LstsqDriver,
    outputs: [&Meta; 4],
) -> Vec<Value> {
    // As in LAPACK, a negative bound stands for the usual one.
    let rcond =
        if driver == LstsqDriver::Gels { Some(0.0) } else { rcond.filter(|&bound| bound >= 0.0) };
    let spectrum = TruncatedSvd::new(a, None, rcond.map(Value::from), false);
    let b = before_axes(b, a.rank() - b.rank());
    let x = matrix_product(spectrum.pseudoinverse(), b);
    let residuals = sum_over(squared_magnitude(matrix_product(a, x) - b), &[b.rank() - 2]);
    let results = [x, residuals, spectrum.rank(), spectrum.values()];
    let fitted = |(result, out): (Value, &Meta)| {
        if out.numel() == 0 { zeros(out) } else { reshape(result, out.sizes()) }
    };
    results.into_iter().zip(outputs).map(fitted).collect()
}

/// The sizes of the residuals. If they `can_vanish`, PyTorch leaves them empty unless the rank is full.
pub fn residual_sizes(batch: &[i64], columns: i64, can_vanish: bool) -> Vec<Size> {
    let last = if can_vanish && batch.is_empty() { unknown(columns) } else { columns.into() };
    batch.iter().map(|&size| size.into()).chain([last]).collect()
}

type Outputs = (HostTensor, HostTensor, HostTensor, HostTensor);

/// The host kernel, for tall matrices and a driver that gives the singular values.
pub fn least_squares_on_host(
    a: &HostTensor,
    b: &HostTensor,
    rcond: Option<f64>,
    _driver: Option<&str>,
) -> Result<Outputs> {
    let usual = epsilon_of(a.dtype()) * matrix_sizes(a).1 as f64;
    let rcond = rcond.filter(|&bound| bound >= 0.0).unwrap_or(usual);
    if a.dtype().is_complex() { fit::<c64>(a, b, rcond) } else { fit::<f64>(a, b, rcond) }
}

fn fit<T: Double>(a: &HostTensor, b: &HostTensor, rcond: f64) -> Result<Outputs> {
    let (dtype, mut a) = (a.dtype(), Matrices::<T>::of(a)?);
    let (own, rest) = b.sizes().split_at(a.batch.len());
    let (sides, size) = (rest.get(1).map_or(1, |&sides| sides as usize), a.columns);
    let (mut b, batch) =
        (Matrices::<T>::read(b, own, a.rows, sides)?, broadcast_sizes(&a.batch, own)?);
    let (mut x, mut residuals) =
        (Matrices::zeros(&batch, size, sides)?, Matrices::zeros(&batch, sides, 1)?);
    let (mut ranks, mut values) = (zeros_for(&a.batch)?, Matrices::zeros(&a.batch, size, 1)?);
    let (mut copy, rows) = (zeros_for(&[(a.rows * sides) as i64])?, a.rows);
    let sources = broadcast_indices(&a.batch, &batch).zip(broadcast_indices(own, &batch));
    for (index, (left, right)) in sources.enumerate() {
        copy.copy_from_slice(b.matrix(right));
        let fit = T::lstsq(a.matrix(left), rows, &mut copy, rcond).map_err(refusal)?;
        x.matrix(index).copy_from_slice(&fit.solution);
        residuals.matrix(index).copy_from_slice(&fit.residuals);
        values.matrix(left).copy_from_slice(&fit.singular_values);
        ranks[left] = fit.rank as i64;
    }
    ensure!(
        values.each().flatten().all(|value| !value.is_nan()),
        "The matrix has elements that are not finite."
    );
    let is_full = ranks.iter().all(|&rank| rank == size as i64);
    if !is_full && !batch.is_empty() {
        let message = "With this driver, each matrix of a batch must have full rank. Use `gelsy`.";
        return Err(Error::Unsupported(message.into()));
    }
    Ok((
        x.to_tensor(dtype, &[size, sides][..rest.len()])?,
        residuals.to_tensor(dtype.real(), &[if is_full { sides } else { 0 }])?,
        HostTensor::from_slice(&a.batch, &ranks)?,
        values.to_tensor(dtype.real(), &[size])?,
    ))
}
