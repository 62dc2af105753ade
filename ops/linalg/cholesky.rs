//! Triangular systems, and the Cholesky factorization.
//!
//! XLA has both, but on the CPU it multiplies by inverted blocks, which loses digits that
//! substitution keeps.

#![cfg(feature = "linalg")]

use super::matmul::matrix_transpose;
use super::matrices::{
    PANEL, adjoint_of, batch_with, halves_along, hermitian_from, in_batch_of, matrix_sizes,
    triangle_of,
};
use crate::prelude::{counter, lane, with_lane};
use opwright_ir::{
    Composite, DType, Shaped, Value, broadcast_to, cast, composite, concatenate, dot, eq, gt, iota,
    lt, real, reshape, reverse, select, sqrt, while_loop, zeros,
};

/// The `x` for which `a @ x` is `b`. Only one triangle of `a` is read, and not its diagonal if it
/// `has_unit_diagonal`.
pub(super) fn solve_triangle(a: Value, b: Value, is_upper: bool, has_unit_diagonal: bool) -> Value {
    let kind = Composite::TriangularSolve { is_upper, has_unit_diagonal };
    composite(kind, [a, b], [], |[a, b], []| [solve_by_blocks(a, b, is_upper, has_unit_diagonal)])
        [0]
}

fn solve_by_blocks(a: Value, b: Value, is_upper: bool, has_unit_diagonal: bool) -> Value {
    let (size, down, across) = (matrix_sizes(b).1, b.rank() - 2, b.rank() - 1);
    if b.numel() == 0 {
        return b;
    }
    if is_upper {
        let (a, b) = (reverse(a, &[down, across]), reverse(b, &[down]));
        return reverse(solve_by_blocks(a, b, false, has_unit_diagonal), &[down]);
    }
    if size <= PANEL {
        return substituted(a, b, has_unit_diagonal);
    }
    let [[corner, _], [below, rest]] = quarters(a);
    let [top, bottom] = halves_along(b, down, size / 2);
    let first = solve_by_blocks(corner, top, false, has_unit_diagonal);
    let second = solve_by_blocks(rest, bottom - dot(below, first), false, has_unit_diagonal);
    concatenate(&[first, second], down)
}

fn quarters(a: Value) -> [[Value; 2]; 2] {
    let half = matrix_sizes(a).1 / 2;
    halves_along(a, a.rank() - 2, half).map(|rows| halves_along(rows, a.rank() - 1, half))
}

/// Forward substitution.
fn substituted(lower: Value, b: Value, has_unit_diagonal: bool) -> Value {
    let (size, down) = (matrix_sizes(b).1, b.rank() - 2);
    let row = iota(&[size, 1], 0);
    let substitute = |[step, x]: [Value; 2]| {
        let (column, own) = (lane(lower, down + 1, step), lane(x, down, step));
        let found = if has_unit_diagonal { own } else { own / lane(column, down, step) };
        [step + 1, select(gt(row, step), x - column * found, select(eq(row, step), found, x))]
    };
    while_loop([counter(0), b], |[step, _]| lt(step, size), substitute)[1]
}

/// The `x`, with the sizes of `out`, for which `a @ x` is `b`, or `x @ a` unless `left`.
pub fn solve_by_triangle(
    a: Value,
    b: Value,
    [is_upper, left, has_unit_diagonal]: [bool; 3],
    out: impl Shaped,
) -> Value {
    let b = in_batch_of(b, out);
    let a = in_batch_of(a, b);
    if left {
        return solve_triangle(a, b, is_upper, has_unit_diagonal);
    }
    let (a, b) = (matrix_transpose(a), matrix_transpose(b));
    matrix_transpose(solve_triangle(a, b, !is_upper, has_unit_diagonal))
}

/// The `x` for which `a @ x` is `b`, from the Cholesky factor of `a`.
pub fn solve_by_cholesky(factor: Value, b: Value, is_upper: bool, out: impl Shaped) -> Value {
    let lower = if is_upper { adjoint_of(factor) } else { factor };
    let halfway = solve_by_triangle(lower, b, [false, true, false], out);
    solve_by_triangle(adjoint_of(lower), halfway, [true, true, false], halfway)
}

/// The Cholesky factor from one triangle of `a`, and the order of the first leading minor that is
/// not positive definite, or 0.
pub fn cholesky_factor(a: Value, is_upper: bool) -> (Value, Value) {
    let a = if is_upper { adjoint_of(a) } else { a };
    let [lower, info] =
        composite(Composite::Cholesky, [a], [], |[a], []| by_halves(hermitian_from(a)));
    let info = cast(reshape(info, &batch_with(a, &[])), DType::I32);
    (if is_upper { adjoint_of(lower) } else { lower }, info)
}

fn by_halves(a: Value) -> [Value; 2] {
    let (size, down, across) = (matrix_sizes(a).1, a.rank() - 2, a.rank() - 1);
    if size <= PANEL {
        return by_columns(a);
    }
    let [[corner, beside], [_, rest]] = quarters(a);
    let [first, early] = by_halves(corner);
    let beside = solve_triangle(first, beside, false, false);
    let [second, late] = by_halves(rest - dot(adjoint_of(beside), beside));
    let rows = [[first, zeros(beside)], [adjoint_of(beside), second]];
    let info = select(eq(early, 0) & gt(late, 0), late + size / 2, early);
    [concatenate(&rows.map(|blocks| concatenate(&blocks, across)), down), info]
}

/// LAPACK's way, which stops at a pivot that is not positive, and leaves the rest as it was.
fn by_columns(a: Value) -> [Value; 2] {
    let (size, down, across) = (matrix_sizes(a).1, a.rank() - 2, a.rank() - 1);
    let (row, fine) = (iota(&[size, 1], 0), broadcast_to(counter(0), &batch_with(a, &[1, 1])));
    if a.numel() == 0 {
        return [a, fine];
    }
    let factor = |[step, lower, info]: [Value; 3]| {
        let done = select(lt(iota(&a.sizes(), across), step), lower, zeros(a));
        let old = lane(lower, across, step);
        let column = old - dot(done, adjoint_of(lane(done, down, step)));
        let pivot = real(lane(column, down, step));
        let (goes_on, fails) = (eq(info, 0) & gt(pivot, 0), eq(info, 0) & !gt(pivot, 0));
        let stopped = select(fails & eq(row, step), column, old);
        let column = select(goes_on, column / cast(sqrt(pivot), a.dtype()), stopped);
        [step + 1, with_lane(lower, across, step, column), select(fails, step + 1, info)]
    };
    let [_, lower, info] = while_loop([counter(0), a, fine], |[step, ..]| lt(step, size), factor);
    [triangle_of(lower, false), info]
}
