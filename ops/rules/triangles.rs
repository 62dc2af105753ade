//! Triangular systems, and the Cholesky factorization.

use super::lanes::{counter, lane, with_lane};
use super::matrices::{main_diagonal, matrix_sizes};
use super::{
    adjoint_of, any_element, batch_with, hermitian_from, in_batch_of, matrix_transpose, triangle_of,
};
use opwright_ir::{
    DType, Shaped, Value, broadcast_to, cast, cholesky_triangle, dot, eq, gt, if_else, iota, lt,
    real, reshape, select, solve_triangle, sqrt, while_loop, zeros,
};

/// The `x`, with the sizes of `out`, for which `a @ x` is `b`, or `x @ a` unless `left`.
pub fn solve_by_triangle(
    a: Value,
    b: Value,
    [is_upper, left, has_unit_diagonal]: [bool; 3],
    out: impl Shaped,
) -> Value {
    let b = in_batch_of(b, out);
    let a = in_batch_of(triangle_of(a, is_upper), b);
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
    let a = hermitian_from(a, is_upper);
    let fine = broadcast_to(cast(0, DType::I32), &batch_with(a, &[]));
    if a.numel() == 0 {
        return (a, fine);
    }
    let lower = triangle_of(cholesky_triangle(a), false);
    // XLA does not say where it failed.
    let [lower, info] = if_else(
        any_element(!gt(real(main_diagonal(lower)), 0)),
        || by_columns(a),
        || [lower, fine],
    );
    (if is_upper { adjoint_of(lower) } else { lower }, info)
}

/// LAPACK's way, which stops at a pivot that is not positive, and leaves the rest as it was.
fn by_columns(a: Value) -> [Value; 2] {
    let ((batch, size, _), down, across) = (matrix_sizes(a), a.rank() - 2, a.rank() - 1);
    let row = iota(&[size, 1], 0);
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
    let start = [counter(0), a, broadcast_to(counter(0), &batch_with(a, &[1, 1]))];
    let [_, lower, info] = while_loop(start, |[step, ..]| lt(step, size), factor);
    [triangle_of(lower, false), cast(reshape(info, &batch), DType::I32)]
}
