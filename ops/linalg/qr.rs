//! The QR factorization, by Householder reflections.

#![cfg(feature = "linalg")]

use super::matmul::matrix_transpose;
use super::matrices::{adjoint_of, as_scale, identity_like, triangle_of};
use crate::prelude::{before_axes, counter, lane, resized};
use crate::rearrange::diagonal_offsets;
use opwright_ir::{
    Composite, Value, abs, composite, conj, dot, eq, ge, gt, householder_reflectors, iota, lt,
    max_over, narrow, reflector_product, select, while_loop, zeros,
};

/// The first `columns` of the product of the reflectors.
pub fn householder_basis(vectors: Value, factors: Value, columns: i64) -> Value {
    let vectors = resized(vectors, vectors.rank() - 1, columns);
    if factors.numel() == 0 { identity_like(vectors) } else { reflector_product(vectors, factors) }
}

/// LAPACK's `geqrf`: R with the vectors of the reflectors below its diagonal, and their factors.
pub fn householder_qr(a: Value) -> (Value, Value) {
    composite(Composite::Qr, [a], [], |[a], []| {
        // The reflectors do not depend on the lengths of the columns, whose squares could overflow.
        let largest = max_over(abs(a), &[a.rank() - 2]);
        let scale = matrix_transpose(before_axes(as_scale(largest, a.dtype()), 1));
        let (packed, factors) = householder_reflectors(a / scale);
        [select(ge(diagonal_offsets(a), 0), packed * scale, packed), factors]
    })
    .into()
}

/// Q with this many columns, and R with as many rows.
pub fn qr_factors(a: Value, inner: i64) -> (Value, Value) {
    let (packed, factors) = householder_qr(a);
    let triangle = triangle_of(narrow(packed, a.rank() - 2, 0, inner), true);
    (householder_basis(packed, factors, inner), triangle)
}

/// `Q @ x`, or `x @ Q` unless `left`, where Q is the product of the reflectors, or its adjoint.
pub fn reflect(vectors: Value, factors: Value, x: Value, left: bool, is_adjoint: bool) -> Value {
    if !left {
        return adjoint_of(reflect(vectors, factors, adjoint_of(x), true, !is_adjoint));
    }
    if factors.numel() == 0 || x.numel() == 0 {
        return x;
    }
    let (down, count) = (x.rank() - 2, factors.sizes()[factors.rank() - 1]);
    let row = iota(&[x.sizes()[down], 1], 0);
    let apply = |[step, x]: [Value; 2]| {
        let place = if is_adjoint { step } else { count - 1 - step };
        let stored = lane(vectors, down + 1, place);
        let vector = select(eq(row, place), 1, select(gt(row, place), stored, zeros(stored)));
        let factor = before_axes(lane(factors, down, place), 1);
        let factor = if is_adjoint { conj(factor) } else { factor };
        [step + 1, x - factor * vector * dot(adjoint_of(vector), x)]
    };
    while_loop([counter(0), x], |[step, _]| lt(step, count), apply)[1]
}
