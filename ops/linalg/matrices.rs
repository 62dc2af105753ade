//! Batches of matrices, which lie along the last two axes.

use super::matmul::matrix_transpose;
use crate::rearrange::diagonal_offsets;
use opwright_ir::{
    DType, Meta, Shaped, Value, broadcast_to, cast, check_matrices, conj, contiguous_strides,
    dense_strides, eq, ge, iota, le, lt, min_over, narrow, real, select, sum_over, zeros,
};

/// The most columns that are factored one by one. Wider blocks are halved, so that matrix
/// products do most of the work.
pub(super) const PANEL: i64 = 128;

/// The first `length` slices of `x` along `axis`, and the others.
pub(super) fn halves_along(x: Value, axis: usize, length: i64) -> [Value; 2] {
    [narrow(x, axis, 0, length), narrow(x, axis, length, x.sizes()[axis] - length)]
}

/// `x`, or 1 where it is zero, as a divisor for numbers of `dtype`.
pub(super) fn as_scale(x: Value, dtype: DType) -> Value {
    cast(select(eq(x, 0), 1, x), dtype)
}

/// The sizes of the batch, and the numbers of rows and of columns.
pub(super) fn matrix_sizes(x: impl Shaped) -> (Vec<i64>, i64, i64) {
    match &x.shape().1[..] {
        [batch @ .., rows, columns] => (batch.to_vec(), *rows, *columns),
        _ => (Vec::new(), 0, 0),
    }
}

/// Strides with which the matrices of `x` lie column by column, as LAPACK leaves them.
pub fn column_major(x: &Meta) -> Vec<i64> {
    let mut order = Vec::from_iter(0..x.rank());
    if let [.., rows, columns] = &mut order[..] {
        std::mem::swap(rows, columns);
    }
    dense_strides(x.sizes(), &order)
}

/// The strides of the solution of `a @ x = b`, or of `x @ a = b` unless `left`, which PyTorch
/// solves as its transpose.
pub fn solution_strides(x: &Meta, left: bool) -> Vec<i64> {
    if left { column_major(x) } else { contiguous_strides(x.sizes()) }
}

/// The sizes of the batch of `x`, and then `sizes`.
pub fn batch_with(x: impl Shaped, sizes: &[i64]) -> Vec<i64> {
    [&matrix_sizes(x).0, sizes].concat()
}

/// Whether PyTorch takes the right-hand side `b` for one vector to each matrix of `a`.
pub fn holds_vectors(a: &Meta, b: &Meta) -> bool {
    b.rank() == 1 || a.sizes().split_last().is_some_and(|(_, rest)| rest == b.sizes())
}

/// The matrices of `x`, repeated to the batch of `like`.
pub fn in_batch_of(x: Value, like: impl Shaped) -> Value {
    let (_, rows, columns) = matrix_sizes(x);
    broadcast_to(x, &batch_with(like, &[rows, columns]))
}

/// The conjugate transpose.
pub fn adjoint_of(x: Value) -> Value {
    conj(matrix_transpose(x))
}

/// Ones on the diagonal, with the dtype and the sizes of `like`.
pub fn identity_like(like: impl Shaped) -> Value {
    let blank = zeros(like);
    broadcast_to(cast(eq(diagonal_offsets(blank), 0), blank.dtype()), &blank.sizes())
}

/// `x` with zeros below its diagonal if `is_upper`, and else above it.
pub fn triangle_of(x: Value, is_upper: bool) -> Value {
    let offsets = diagonal_offsets(x);
    select(if is_upper { ge(offsets, 0) } else { le(offsets, 0) }, x, zeros(x))
}

/// The Hermitian matrix that the lower triangle of `x` stands for.
pub(super) fn hermitian_from(x: Value) -> Value {
    let offsets = diagonal_offsets(x);
    let beside = select(lt(offsets, 0), x, adjoint_of(x));
    select(eq(offsets, 0), cast(real(x), x.dtype()), beside)
}

/// The diagonal of each matrix.
pub(super) fn main_diagonal(x: Value) -> Value {
    let (_, rows, columns) = matrix_sizes(x);
    let longer = x.rank() - if rows > columns { 2 } else { 1 };
    sum_over(select(eq(diagonal_offsets(x), 0), x, zeros(x)), &[longer])
}

/// LAPACK's `info`: where each diagonal first has a zero, counting from 1, and else 0.
pub fn first_zero_pivot(x: Value) -> Value {
    let (diagonal, last) = (main_diagonal(x), x.rank() - 2);
    let places = select(eq(diagonal, 0), iota(&diagonal.sizes(), last) + 1, i64::MAX);
    let first = min_over(places, &[last]);
    cast(select(eq(first, i64::MAX), 0, first), DType::I32)
}

/// Raises the error of the function `name` unless each of LAPACK's `info` is zero.
pub fn check_factored(info: Value, name: &str) {
    let fault = if name.contains("cholesky") { "not positive-definite" } else { "singular" };
    let message = format!("{name} cannot be completed, because a matrix is {fault}.");
    check_matrices(eq(info, 0), &message);
}
