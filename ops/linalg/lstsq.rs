//! `linalg.lstsq`, by the pseudoinverse whichever driver is named.

use super::matmul::matrix_product;
use super::matrices::column_major;
use super::matrix_functions::TruncatedSvd;
use super::norm::squared_magnitude;
use crate::prelude::before_axes;
use opwright_ir::{Error, Meta, Result, Value, reshape, sum_over, zeros};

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
