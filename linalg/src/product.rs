//! `faer`'s matrix product, on the caller's threads.

use crate::field::Field;
use crate::pool::for_column_blocks;
use crate::{Pool, Result};
use faer::linalg::matmul::matmul_with_conj;
use faer::{Accum, Conj, MatMut, MatRef, Par};

/// Up to this many terms, a product takes less time than choosing its kernel.
const MOST_PLAIN_TERMS: f64 = 32.0;

/// A factor, and whether it is conjugated.
pub(crate) type Factor<'a, T> = (MatRef<'a, T>, Conj);

pub(crate) fn plain<T>(matrix: MatRef<'_, T>) -> Factor<'_, T> {
    (matrix, Conj::No)
}

pub(crate) fn adjoint<T>(matrix: MatRef<'_, T>) -> Factor<'_, T> {
    (matrix.transpose(), Conj::Yes)
}

/// `out = a @ b`.
pub(crate) fn multiply<T: Field>(
    out: MatMut<T>,
    a: Factor<T>,
    b: Factor<T>,
    pool: &dyn Pool,
) -> Result {
    product(out, (Accum::Replace, T::one()), a, b, pool)
}

/// `out -= a @ b`.
pub(crate) fn subtract_product<T: Field>(
    out: MatMut<T>,
    a: Factor<T>,
    b: Factor<T>,
    pool: &dyn Pool,
) -> Result {
    product(out, (Accum::Add, -T::one()), a, b, pool)
}

fn product<T: Field>(
    out: MatMut<T>,
    how @ (accumulation, factor): (Accum, T),
    a: Factor<T>,
    b: Factor<T>,
    pool: &dyn Pool,
) -> Result {
    let terms = out.nrows() as f64 * out.ncols() as f64 * a.0.ncols() as f64;
    if terms <= MOST_PLAIN_TERMS {
        plain_loops(out, how, a, b);
        return Ok(());
    } else if out.nrows() > out.ncols() {
        let (a, b) = ((b.0.transpose(), b.1), (a.0.transpose(), a.1));
        return product(out.transpose_mut(), how, a, b, pool);
    }
    for_column_blocks(pool, terms, out, &|start, mut out, _| {
        let (mut a, mut b) = (a, (b.0.subcols(start, out.ncols()), b.1));
        // The kernel for small products is fast only if the columns have no gaps.
        if out.row_stride() != 1 {
            (out, a, b) = (out.transpose_mut(), (b.0.transpose(), b.1), (a.0.transpose(), a.1));
        }
        matmul_with_conj(out, accumulation, a.0, a.1, b.0, b.1, factor, Par::Seq);
        Ok(())
    })
}

fn plain_loops<T: Field>(
    mut out: MatMut<T>,
    (accumulation, factor): (Accum, T),
    a: Factor<T>,
    b: Factor<T>,
) {
    for column in 0..out.ncols() {
        for row in 0..out.nrows() {
            let term = |at| element(a, row, at) * element(b, at, column);
            let sum = factor * (0..a.0.ncols()).map(term).fold(T::zero(), T::add);
            let own = &mut out[(row, column)];
            *own = if accumulation == Accum::Add { *own + sum } else { sum };
        }
    }
}

#[inline(always)]
pub(crate) fn element<T: Field>((matrix, conj): Factor<T>, row: usize, column: usize) -> T {
    if conj == Conj::Yes { matrix[(row, column)].conjugate() } else { matrix[(row, column)] }
}
