//! Gaussian elimination with partial pivoting, and the systems and determinants that it gives.

#![cfg(feature = "linalg")]

use super::cholesky::solve_triangle;
use super::matrices::{
    PANEL, adjoint_of, batch_with, halves_along, in_batch_of, main_diagonal, matrix_sizes,
    triangle_of,
};
use crate::prelude::{before_axes, counter, lane, with_lane};
use crate::rearrange::diagonal_offsets;
use crate::reduction::{elements_at, first_position_of};
use opwright_ir::{
    Composite, DType, Meta, Shaped, Value, abs, broadcast_to, cast, check, composite, concatenate,
    dot, eq, ge, gt, imag, iota, le, log, lt, max_over, narrow, ne, product_over, real, reshape,
    select, sign, sort_by_first, sum_over, while_loop,
};

/// The LU factorization of a batch of matrices.
#[derive(Clone, Copy)]
pub struct LuFactors {
    /// U, with the multipliers of L below its diagonal.
    pub factors: Value,
    /// The row that each step swapped with its own, from 0.
    swaps: Value,
    /// The row of the matrix that each row of the factors comes from.
    order: Value,
}

/// 0 to `count`, for each matrix of `x`.
fn numbered(x: Value, count: i64) -> Value {
    iota(&batch_with(x, &[count]), x.rank() - 2)
}

/// The rows of `x` in order, but for `own` and `other`, which change places.
fn exchanged(x: Value, own: Value, other: Value) -> Value {
    let rows = numbered(x, matrix_sizes(x).1);
    select(eq(rows, own), other, select(eq(rows, other), own, rows))
}

impl LuFactors {
    /// Factors `a`.
    pub fn of(a: Value) -> Self {
        let [factors, swaps, order] = composite(Composite::Lu, [a], [], |[a], []| {
            let Self { factors, swaps, order } = Self::by_blocks(a);
            [factors, swaps, order]
        });
        Self { factors, swaps, order }
    }

    fn by_blocks(a: Value) -> Self {
        let (_, rows, columns) = matrix_sizes(a);
        let steps = rows.min(columns);
        if a.numel() == 0 {
            return Self { factors: a, swaps: numbered(a, steps), order: numbered(a, rows) };
        }
        if steps > PANEL { Self::by_halves(a, steps / 2) } else { Self::by_columns(a, steps) }
    }

    fn by_columns(a: Value, steps: i64) -> Self {
        let (down, across) = (a.rank() - 2, a.rank() - 1);
        let (row, column) = (iota(&a.sizes(), down), iota(&a.sizes(), across));
        let eliminate = |[step, a, swaps, order]: [Value; 4]| {
            let own = lane(a, across, step);
            // LAPACK's measure, which needs no root.
            let size =
                if a.dtype().is_complex() { abs(real(own)) + abs(imag(own)) } else { abs(own) };
            let size = select(ge(iota(&own.sizes(), down), step), size, -1);
            let best = first_position_of(max_over(size, &[down]), size, &[down]);
            let sources = exchanged(a, step, best);
            let a = elements_at(a, sources);
            let own = lane(a, across, step);
            let pivot = lane(own, down, step);
            let multipliers = own / select(eq(pivot, 0), 1, pivot);
            let right = select(gt(column, step), a - multipliers * lane(a, down, step), a);
            let a = select(gt(row, step), select(eq(column, step), multipliers, right), a);
            [step + 1, a, with_lane(swaps, down, step, best), elements_at(order, sources)]
        };
        let start = [counter(0), a, numbered(a, steps), numbered(a, a.sizes()[down])];
        let [_, factors, swaps, order] = while_loop(start, |[step, ..]| lt(step, steps), eliminate);
        Self { factors, swaps, order }
    }

    fn by_halves(a: Value, half: i64) -> Self {
        let (down, across) = (a.rank() - 2, a.rank() - 1);
        let split = |x, axis| halves_along(x, axis, half);
        let [left, right] = split(a, across);
        let first = Self::by_blocks(left);
        let [corner, below] = split(first.factors, down);
        let [beside, rest] = split(elements_at(right, first.order), down);
        let beside = solve_triangle(corner, beside, false, true);
        let second = Self::by_blocks(rest - dot(below, beside));
        let [early, late] = split(first.order, down);
        let top = concatenate(&[corner, beside], across);
        let bottom = concatenate(&[elements_at(below, second.order), second.factors], across);
        Self {
            factors: concatenate(&[top, bottom], down),
            swaps: concatenate(&[first.swaps, second.swaps + half], down),
            order: concatenate(&[early, elements_at(late, second.order)], down),
        }
    }

    /// From LAPACK's form of it.
    pub fn from_pivots(factors: Value, pivots: Value) -> Self {
        let (down, rows) = (factors.rank() - 2, matrix_sizes(factors).1);
        check(ge(pivots, 1) & le(pivots, rows), "Each pivot must be a row, counting from 1.");
        let (swaps, mut order) = (cast(pivots, DType::I64) - 1, numbered(factors, rows));
        if swaps.numel() > 0 {
            let swap = |[step, order]: [Value; 2]| {
                [step + 1, elements_at(order, exchanged(factors, step, lane(swaps, down, step)))]
            };
            let steps = swaps.sizes()[down];
            order = while_loop([counter(0), order], |[step, _]| lt(step, steps), swap)[1];
        }
        Self { factors, swaps, order }
    }

    /// The swaps as LAPACK gives them.
    pub fn pivots(self) -> Value {
        cast(self.swaps + 1, DType::I32)
    }

    /// P, L and U, whose product is the matrix.
    pub fn unpacked(self) -> (Value, Value, Value) {
        let Self { factors, order, .. } = self;
        let ((_, rows, columns), down) = (matrix_sizes(factors), factors.rank() - 2);
        let sources = reshape(order, &batch_with(factors, &[1, rows]));
        let permutation = cast(eq(sources, iota(&[rows, rows], 0)), factors.dtype());
        let left = narrow(factors, down + 1, 0, rows.min(columns));
        let lower = select(eq(diagonal_offsets(left), 0), 1, triangle_of(left, false));
        (permutation, lower, triangle_of(narrow(factors, down, 0, rows.min(columns)), true))
    }

    /// The `x`, with the sizes of `out`, for which `a @ x` is `b`, or `x @ a` unless `left`. The
    /// matrix `a` is the one that was factored, or its adjoint.
    pub fn solve(self, b: Value, left: bool, is_adjoint: bool, out: impl Shaped) -> Value {
        let b = in_batch_of(b, out);
        if !left {
            return adjoint_of(self.solve(adjoint_of(b), true, !is_adjoint, b));
        }
        let (factors, down) = (in_batch_of(self.factors, b), b.rank() - 2);
        let order = broadcast_to(self.order, &b.sizes()[..=down]);
        if !is_adjoint {
            let halfway = solve_triangle(factors, elements_at(b, order), false, true);
            return solve_triangle(factors, halfway, true, false);
        }
        let halfway = solve_triangle(adjoint_of(factors), b, false, false);
        let back = sort_by_first([order, iota(&order.sizes(), down)], down, false)[1];
        elements_at(solve_triangle(adjoint_of(factors), halfway, true, true), back)
    }

    /// As [`Self::solve`], for a `b` and an `out` that hold vectors.
    pub fn solve_vectors(self, b: Value, out: &Meta) -> Value {
        let columns = before_axes(broadcast_to(b, out.sizes()), 1);
        reshape(self.solve(columns, true, false, columns), out.sizes())
    }

    /// The numbers whose product is the determinant.
    fn signed_diagonal(self) -> Value {
        let diagonal = main_diagonal(self.factors);
        let is_swapped = ne(self.swaps, iota(&self.swaps.sizes(), diagonal.rank() - 1));
        select(is_swapped, -diagonal, diagonal)
    }

    /// The determinant.
    pub fn determinant(self) -> Value {
        product_over(self.signed_diagonal(), &[self.swaps.rank() - 1])
    }

    /// The sign of the determinant, and the logarithm of its magnitude.
    pub fn log_determinant(self) -> (Value, Value) {
        let (diagonal, last) = (self.signed_diagonal(), [self.swaps.rank() - 1]);
        (product_over(sign(diagonal), &last), sum_over(log(abs(diagonal)), &last))
    }
}

/// Whether PyTorch takes a determinant from the transpose, which spares it a copy. Its gradients
/// expect those factors.
pub fn factors_transpose(a: &Meta) -> bool {
    a.is_contiguous() && !a.dtype().is_complex()
}
