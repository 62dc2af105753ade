//! Softmax and the norms, of a matrix of `f32`. The plan starts with the length of a row.
//!
//! | Kernel | Operands | Results |
//! | --- | --- | --- |
//! | `softmax` | `x` | `y`. The plan's second number is 1 if a row of −∞ gives zeros, or 2 for the logarithm |
//! | `rms_norm` | `x, eps, weight` | `y` |
//! | `layer_norm` | `x, eps, weight, bias` | `y, mean, inverse_deviation` |
//! | `batch_norm` | `x, eps, weight, bias` | `y, mean, inverse_deviation, variance` |
//! | `layer_norm_gradient`, `batch_norm_gradient` | `dy, x, mean, inverse_deviation, weight` | `dx, d_weight, d_bias` |
//!
//! A batch norm has statistics for each column, and the others for each row, which they finish while it is in
//! the cache. Variances take two passes. Short stretches are added in `f32`, and their totals in `f64`.

mod columns;
mod rows;
mod sums;

use crate::buffer::with_lengths;
use crate::threads::{Team, Threads};
use crate::{Call, InvalidCall, KernelError};
use pulp::Arch;

const UNFIT: KernelError = InvalidCall("a plan that leaves its buffers");

/// The sizes of the matrix, and how to work on it.
#[derive(Clone, Copy)]
struct NormShape<'a> {
    rows: usize,
    columns: usize,
    arch: Arch,
    threads: &'a dyn Threads,
}

impl<'a> NormShape<'a> {
    fn team(&self) -> Team<'a> {
        Team::for_work(self.threads, (self.rows * (self.columns + 32)) as f64)
    }

    /// Calls `work` with each task, compiled for the vectors. It must be inlined always.
    fn share<T: Send>(&self, tasks: impl ExactSizeIterator<Item = T>, work: impl Fn(T) + Sync) {
        let arch = self.arch;
        self.team().share(tasks, |tasks| {
            for task in tasks {
                arch.dispatch(
                    #[inline(always)]
                    || work(task),
                );
            }
        });
    }
}

pub(crate) fn run(arch: Arch, kernel: &str, call: Call) -> Result<(), KernelError> {
    let (&columns, options) = call.plan.split_first().ok_or(UNFIT)?;
    let (all, columns) = (call.operands.first().ok_or(UNFIT)?.len(), columns as usize);
    let rows =
        all.checked_div(columns).filter(|&rows| rows > 0 && rows * columns == all).ok_or(UNFIT)?;
    let matrix = NormShape { rows, columns, arch, threads: call.threads };
    match kernel {
        "softmax" => {
            let ([x], [y]) = with_lengths(call, [all], [all])?;
            rows::softmax(matrix, x, y, options)?
        }
        "rms_norm" => {
            let (operands, [y]) = with_lengths(call, [all, 1, columns], [all])?;
            rows::rms_norm(matrix, operands, y)
        }
        "layer_norm" => {
            let (operands, results) =
                with_lengths(call, [all, 1, columns, columns], [all, rows, rows])?;
            rows::layer_norm(matrix, operands, results)
        }
        "layer_norm_gradient" => {
            let (operands, results) =
                with_lengths(call, [all, all, rows, rows, columns], [all, columns, columns])?;
            rows::layer_norm_gradient(matrix, operands, results)?
        }
        "batch_norm" => {
            let (operands, results) =
                with_lengths(call, [all, 1, columns, columns], [all, columns, columns, columns])?;
            columns::batch_norm(matrix, operands, results)?
        }
        "batch_norm_gradient" => {
            let (operands, results) =
                with_lengths(call, [all, all, columns, columns, columns], [all, columns, columns])?;
            columns::batch_norm_gradient(matrix, operands, results)?
        }
        _ => return Err(InvalidCall("an unknown name")),
    }
    Ok(())
}
