//! Singular values and Hermitian eigenvalues. Where no kernel takes them, both come from Hestenes' one-sided Jacobi method.
//!
//! It runs in double precision, since each row takes thousands of rotations.

#![cfg(feature = "linalg")]

use super::matrices::{
    adjoint_of, as_scale, batch_with, hermitian_from, identity_like, main_diagonal, matrix_sizes,
};
use super::norm::squared_magnitude;
use super::qr::qr_factors;
use crate::prelude::{before_axes, counter, in_double, resized};
use crate::reduction::{any_element, elements_at, sorted_values};
use opwright_ir::{
    Composite, Value, abs, cast, composite, concatenate, conj, dot, eq, gt, iota, lt, max_over,
    minimum, narrow, real, reshape, reverse, select, sign, sort_by, sqrt, sum_over, while_loop,
};

/// It converges quadratically, in about ten.
const MOST_SWEEPS: i64 = 60;

/// Below this squared length, beside a largest element of 1, a row is only rounding noise.
const NEGLIGIBLE: f64 = 1e-100;

fn squared_lengths(rows: Value) -> Value {
    sum_over(squared_magnitude(rows), &[rows.rank() - 1])
}

/// Rotates each row of `top` with that of `bottom`, so that their first `width` elements become
/// orthogonal. It also says whether any pair needed that.
fn rotated(top: Value, bottom: Value, width: i64) -> [Value; 3] {
    let across = top.rank() - 1;
    let [a, b] = [top, bottom].map(|rows| narrow(rows, across, 0, width));
    let (alpha, beta) = (squared_lengths(a), squared_lengths(b));
    let overlap = sum_over(a * conj(b), &[across]);
    let tolerance = f64::EPSILON * (width as f64).sqrt();
    let turns =
        gt(abs(overlap), sqrt(alpha * beta) * tolerance) & gt(minimum(alpha, beta), NEGLIGIBLE);
    let zeta = (beta - alpha) / (abs(overlap) * 2);
    let steepness = 1 / (abs(zeta) + sqrt(1 + zeta * zeta));
    let tangent = select(turns, select(lt(zeta, 0), -steepness, steepness), 0);
    let cosine = 1 / sqrt(1 + tangent * tangent);
    let sine = before_axes(cast(cosine * tangent, top.dtype()) * sign(overlap), 1);
    let cosine = before_axes(cast(cosine, top.dtype()), 1);
    [cosine * top - sine * bottom, conj(sine) * top + cosine * bottom, any_element(turns)]
}

/// The next pairs of a round robin: the first row stays, and the others move one seat on.
fn reseated(top: Value, bottom: Value) -> [Value; 2] {
    let down = top.rank() - 2;
    let pairs = top.sizes()[down];
    if pairs == 1 {
        return [top, bottom];
    }
    let rows = |x, start, count| narrow(x, down, start, count);
    [
        concatenate(&[rows(top, 0, 1), rows(bottom, 0, 1), rows(top, 1, pairs - 2)], down),
        concatenate(&[rows(bottom, 1, pairs - 1), rows(top, pairs - 1, 1)], down),
    ]
}

/// `rows`, of which there is an even number, rotated until a whole sweep changes nothing.
fn swept(rows: Value, width: i64) -> Value {
    let down = rows.rank() - 2;
    let (pairs, sweep) = (rows.sizes()[down] / 2, rows.sizes()[down] - 1);
    let round = |[rounds, quiet, top, bottom]: [Value; 4]| {
        let [top, bottom, has_turned] = rotated(top, bottom, width);
        let [top, bottom] = reseated(top, bottom);
        [rounds + 1, select(has_turned, 0, quiet + 1), top, bottom]
    };
    let [top, bottom] = [0, pairs].map(|start| narrow(rows, down, start, pairs));
    let goes_on =
        |[rounds, quiet, ..]: [Value; 4]| lt(quiet, sweep) & lt(rounds, MOST_SWEEPS * sweep);
    let [.., top, bottom] = while_loop([counter(0), counter(0), top, bottom], goes_on, round);
    concatenate(&[top, bottom], down)
}

/// A unitary matrix that makes the rows of another orthogonal, the longest first.
struct Rotation {
    unitary: Value,
    /// The rows that it gives, up to a positive factor.
    rows: Value,
    lengths: Value,
}

impl Rotation {
    /// `a` has no more rows than columns.
    fn of(a: Value) -> Self {
        let ((_, count, width), down, across) = (matrix_sizes(a), a.rank() - 2, a.rank() - 1);
        let unitary = identity_like(narrow(a, across, 0, count));
        if a.numel() == 0 {
            return Self { unitary, rows: a, lengths: squared_lengths(a) };
        }
        let largest = before_axes(max_over(abs(a), &[down, across]), 1);
        let scale = before_axes(as_scale(largest, a.dtype()), 1);
        let both = resized(concatenate(&[a / scale, unitary], across), down, count + count % 2);
        let both = swept(both, width);
        let parts = |x| (narrow(x, across, 0, width), narrow(x, across, width, count));
        // The row that made the count even is zero throughout, and must come last.
        let keys =
            select(eq(squared_lengths(parts(both).1), 0), -1, squared_lengths(parts(both).0));
        let [keys, order] = sort_by([keys, iota(&keys.sizes(), down)], down, |a, b| gt(a[0], b[0]))
            .map(|sorted| narrow(sorted, down, 0, count));
        let (rows, unitary) = parts(elements_at(both, order));
        Self { unitary, rows, lengths: sqrt(keys) * largest }
    }
}

/// U, the singular values in falling order, and the adjoint of V, all in double precision.
pub(super) fn svd_in_double(a: Value, is_full: bool) -> [Value; 3] {
    composite(Composite::Svd { is_full }, [a], [], |[a], []| svd_by_rotations(a, is_full))
}

fn svd_by_rotations(a: Value, is_full: bool) -> [Value; 3] {
    let (_, rows, columns) = matrix_sizes(a);
    if rows > columns {
        let [u, values, vh] = svd_by_rotations(adjoint_of(a), is_full);
        return [adjoint_of(vh), values, adjoint_of(u)];
    }
    let rotation = Rotation::of(in_double(a));
    // Reflections complete the basis where rows are zero or lacking.
    let count = if is_full { columns } else { rows };
    let (basis, triangle) = qr_factors(adjoint_of(rotation.rows), count);
    let phases = resized(sign(main_diagonal(triangle)), a.rank() - 2, count);
    let phases = reshape(select(eq(phases, 0), 1, phases), &batch_with(a, &[1, count]));
    [adjoint_of(rotation.unitary), rotation.lengths, adjoint_of(basis * phases)]
}

/// `linalg.svd`. Unless it `has_vectors`, `a` stands in for them.
pub fn svd_factors(a: Value, is_full: bool, has_vectors: bool) -> (Value, Value, Value) {
    let alone = |[a]: [Value; 1], []: [_; 0]| [svd_by_rotations(a, false)[1]];
    let [u, values, vh] = match has_vectors {
        true => svd_in_double(a, is_full),
        false => [a, composite(Composite::Svd { is_full: false }, [a], [], alone)[0], a],
    };
    (cast(u, a.dtype()), cast(values, a.dtype().real()), cast(vh, a.dtype()))
}

/// The eigenvalues in rising order and their vectors as columns, both in double precision.
pub(super) fn eigh_in_double(lower: Value) -> [Value; 2] {
    composite(Composite::Eigh, [lower], [], |[a], []| eigh_by_rotations(a))
}

fn eigh_by_rotations(a: Value) -> [Value; 2] {
    let (a, down, across) = (hermitian_from(in_double(a)), a.rank() - 2, a.rank() - 1);
    // Once all eigenvalues are shifted above zero, the singular vectors are the eigenvectors.
    let bound = before_axes(max_over(sum_over(abs(a), &[across]), &[down]), 2);
    let shifted = a / as_scale(bound, a.dtype()) + identity_like(a) * 2;
    let vectors = reverse(Rotation::of(shifted).unitary, &[down]);
    let values = real(sum_over(dot(vectors, a) * conj(vectors), &[across]));
    [sorted_values(values), adjoint_of(vectors)]
}

/// `linalg.eigh`, from one triangle of `a`. Unless it `has_vectors`, `a` stands in for them.
pub fn eigh_factors(a: Value, is_upper: bool, has_vectors: bool) -> (Value, Value) {
    let a = if is_upper { adjoint_of(a) } else { a };
    let [values, vectors] = match has_vectors {
        true => eigh_in_double(a),
        false => [composite(Composite::Eigh, [a], [], |[a], []| [eigh_by_rotations(a)[0]])[0], a],
    };
    (cast(values, a.dtype().real()), cast(vectors, a.dtype()))
}
