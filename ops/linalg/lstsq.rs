//! `linalg.lstsq`, by the pseudoinverse whichever driver is named.

use super::matmul::matrix_product;
use super::matrices::{batch_with, column_major, holds_vectors, matrix_sizes};
use super::matrix_functions::Spectrum;
use super::norm::squared_magnitude;
use crate::prelude::{before_axes, if_wanted};
use opwright_ir::{DType, Meta, Result, Value, broadcast_sizes, ensure, reshape, sum_over, zeros};

/// One call, whose driver decides which outputs are not empty.
pub struct LeastSquares {
    outputs: Vec<Meta>,
    is_for_vectors: bool,
    assumes_full_rank: bool,
    /// Whether there are residuals only if every matrix turns out to have full rank.
    pub depends_on_rank: bool,
}

impl LeastSquares {
    /// For `a @ x = b`.
    pub fn new(a: &Meta, b: &Meta, driver: Option<&str>) -> Result<Self> {
        let driver = driver.unwrap_or("gelsy").to_lowercase();
        let by_svd = ["gelsd", "gelss"].contains(&&*driver);
        ensure!(by_svd || ["gels", "gelsy"].contains(&&*driver), "There is no driver `{driver}`.");
        let is_for_vectors = holds_vectors(a, b);
        let sides =
            Meta::contiguous(b.dtype(), &[b.sizes(), &vec![1; is_for_vectors.into()]].concat())?;
        let ((batch, rows, columns), (others, height, count)) =
            (matrix_sizes(a), matrix_sizes(&sides));
        let fits = a.dtype() == b.dtype() && a.rank() == sides.rank() && rows == height;
        ensure!(a.rank() >= 2 && fits, "The right-hand side {b} does not fit the matrices {a}.");
        let common = broadcast_sizes(&batch, &others)?;
        // LAPACK writes the solution over the right-hand side.
        let room = column_major(a.dtype(), &[&common[..], &[rows.max(columns), count]].concat())?;
        let (sizes, rank) = ([&common[..], &[columns, count]].concat(), b.rank());
        let real = |sizes: Vec<i64>| Meta::contiguous(a.dtype().real(), &sizes);
        let outputs = vec![
            room.with_geometry(&sizes[..rank], &room.strides()[..rank], 0)?,
            if_wanted(rows > columns && driver != "gelsy", real(batch_with(&room, &[count]))?)?,
            if_wanted(driver != "gels", Meta::contiguous(DType::I64, &batch)?)?,
            if_wanted(by_svd, real(batch_with(a, &[rows.min(columns)]))?)?,
        ];
        let (assumes_full_rank, depends_on_rank) = (driver == "gels", by_svd && rows > columns);
        Ok(Self { outputs, is_for_vectors, assumes_full_rank, depends_on_rank })
    }

    /// The solution, the residuals, the ranks and the singular values.
    pub fn outputs(&self) -> Vec<Meta> {
        self.outputs.clone()
    }

    /// The values of the [`outputs`](Self::outputs).
    pub fn solve(&self, a: Value, b: Value, rcond: Option<f64>) -> Vec<Value> {
        // As in LAPACK, a negative bound stands for the usual one.
        let rcond =
            if self.assumes_full_rank { Some(0.0) } else { rcond.filter(|&bound| bound >= 0.0) };
        let spectrum = Spectrum::new(a, None, rcond.map(Value::from), false);
        let b = before_axes(b, self.is_for_vectors.into());
        let x = matrix_product(spectrum.pseudoinverse(), b);
        let residuals = sum_over(squared_magnitude(matrix_product(a, x) - b), &[b.rank() - 2]);
        let results = [x, residuals, spectrum.rank(), spectrum.values()];
        let fitted = |(result, out): (Value, &Meta)| {
            if out.numel() == 0 { zeros(out) } else { reshape(result, out.sizes()) }
        };
        results.into_iter().zip(&self.outputs).map(fitted).collect()
    }
}
