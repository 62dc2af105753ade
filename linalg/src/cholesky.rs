//! The Cholesky factorization, by halves.

use crate::field::{Field, divide, elements, subtract_multiple, vectorized};
use crate::pool::for_each_matrix;
use crate::product::{adjoint, plain, subtract_product};
use crate::triangular::{middle, solve_lower};
use crate::{Batch, Pool, Result};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Conj, MatMut, MatRef};
use itertools::izip;

/// The most columns that are factored one by one.
const LEAF: usize = 16;
/// Up to this size, a whole square is updated where only its lower triangle is needed.
const WHOLE_SQUARE: usize = 128;

pub(crate) fn factor_each<T: Field>(
    batch: Batch,
    a: &[T],
    lower: &mut [T],
    info: &mut [i64],
    pool: &dyn Pool,
) -> Result {
    let size = batch.rows;
    batch.check(&[(a.len(), [size; 2]), (lower.len(), [size; 2]), (info.len(), [1; 2])])?;
    let matrices = izip!(a.chunks(size * size), lower.chunks_mut(size * size), info);
    let work = (batch.count, batch.terms() / 3.0);
    for_each_matrix(
        pool,
        work,
        matrices,
        || Ok(()),
        |(a, lower, info), (), pool| {
            lower.copy_from_slice(a);
            let failed = by_halves(MatMut::from_column_major_slice_mut(lower, size, size), pool)?;
            *info = failed.map_or(0, |column| column as i64 + 1);
            (0..size).for_each(|column| lower[column * size..][..column].fill(T::zero()));
            Ok(())
        },
    )
}

/// Gives the column whose pivot is not positive, if there is one. It spoils the upper triangle.
fn by_halves<T: Field>(a: MatMut<T>, pool: &dyn Pool) -> Result<Option<usize>> {
    if a.nrows() <= LEAF {
        return Ok(vectorized(
            #[inline(always)]
            || by_columns(a),
        ));
    }
    let half = middle(a.nrows(), LEAF);
    let (mut corner, _, mut below, mut rest) = a.split_at_mut(half, half);
    if let Some(failed) = by_halves(corner.rb_mut(), pool)? {
        return Ok(Some(failed));
    }
    solve_lower((corner.rb(), Conj::Yes), false, below.rb_mut().transpose_mut(), pool)?;
    subtract_square(rest.rb_mut(), below.rb(), pool)?;
    Ok(by_halves(rest, pool)?.map(|failed| half + failed))
}

/// `out -= x @ xᴴ`, at least in the lower triangle.
fn subtract_square<T: Field>(out: MatMut<T>, x: MatRef<T>, pool: &dyn Pool) -> Result {
    if out.nrows() <= WHOLE_SQUARE {
        return subtract_product(out, plain(x), adjoint(x), pool);
    }
    let half = middle(out.nrows(), LEAF);
    let ((corner, _, below, rest), (top, bottom)) =
        (out.split_at_mut(half, half), x.split_at_row(half));
    subtract_square(corner, top, pool)?;
    subtract_product(below, plain(bottom), adjoint(top), pool)?;
    subtract_square(rest, bottom, pool)
}

/// As LAPACK does, it leaves a pivot that is not positive on the diagonal, and the rest as it was.
#[inline(always)]
fn by_columns<T: Field>(mut a: MatMut<T>) -> Option<usize> {
    for step in 0..a.ncols() {
        let (mut done, rest) = a.rb_mut().get_mut(step.., ..).split_at_col_mut(step);
        let (diagonal, below) = elements(rest.col_mut(0)).split_first_mut()?;
        let less_square = |rest: T, &x: &T| rest - x * x.conjugate();
        let [pivot, _] = done.rb().row(0).iter().fold(*diagonal, less_square).parts();
        if pivot <= 0.0 || pivot.is_nan() {
            *diagonal = T::from_real(pivot);
            return Some(step);
        }
        *diagonal = T::from_real(pivot.sqrt());
        for column in 0..step {
            let earlier = elements(done.rb_mut().col_mut(column));
            subtract_multiple(below, earlier[0].conjugate(), &earlier[1..]);
        }
        divide(below, *diagonal);
    }
    None
}
