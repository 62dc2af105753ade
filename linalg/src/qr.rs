//! The QR factorization, by blocks of reflectors.

use crate::field::{Field, elements, vectorized};
use crate::householder::{FEW, apply_all, apply_block, block_size, make_reflector, reflect};
use crate::pool::for_each_matrix;
use crate::{Batch, Error, Pool, Result};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{MatMut, MatRef};
use itertools::izip;

pub(crate) fn factor_each<T: Field>(
    batch: Batch,
    a: &[T],
    packed: &mut [T],
    tau: &mut [T],
    pool: &dyn Pool,
) -> Result {
    let Batch { count, rows, columns } = batch;
    let (sizes, steps) = ([rows, columns], rows.min(columns));
    batch.check(&[(a.len(), sizes), (packed.len(), sizes), (tau.len(), [steps, 1])])?;
    let matrices =
        izip!(a.chunks(rows * columns), packed.chunks_mut(rows * columns), tau.chunks_mut(steps));
    for_each_matrix(
        pool,
        (count, batch.terms()),
        matrices,
        || Ok(()),
        |(a, packed, tau), (), pool| {
            packed.copy_from_slice(a);
            factor(MatMut::from_column_major_slice_mut(packed, rows, columns), tau, pool)
        },
    )
}

pub(crate) fn multiply_each<T: Field>(
    batch: Batch,
    vectors: &[T],
    tau: &[T],
    q: &mut [T],
    pool: &dyn Pool,
) -> Result {
    let Batch { count, rows, columns } = batch;
    let (sizes, steps) = ([rows, columns], tau.len().checked_div(count).unwrap_or(0));
    batch.check(&[(vectors.len(), sizes), (q.len(), sizes), (tau.len(), [steps, 1])])?;
    if steps > columns || columns > rows {
        return Err(Error::Sizes);
    }
    let matrices =
        izip!(vectors.chunks(rows * columns), tau.chunks(steps), q.chunks_mut(rows * columns));
    for_each_matrix(
        pool,
        (count, batch.terms()),
        matrices,
        || Ok(()),
        |(vectors, tau, q), (), pool| {
            q.fill(T::zero());
            q.iter_mut().step_by(rows + 1).for_each(|diagonal| *diagonal = T::one());
            let vectors = MatRef::from_column_major_slice(vectors, rows, columns);
            apply_all(
                vectors,
                tau,
                MatMut::from_column_major_slice_mut(q, rows, columns),
                true,
                pool,
            )
        },
    )
}

/// Replaces `a`, whose columns have no gaps, by R and the reflectors.
pub(crate) fn factor<T: Field>(mut a: MatMut<T>, tau: &mut [T], pool: &dyn Pool) -> Result {
    if a.ncols() <= FEW {
        vectorized(
            #[inline(always)]
            || by_columns(a, tau),
        );
        return Ok(());
    }
    let size = block_size(tau.len());
    for (block, tau) in tau.chunks_mut(size).enumerate() {
        let start = block * size;
        let (mut panel, rest) = a.rb_mut().get_mut(start.., start..).split_at_col_mut(tau.len());
        factor(panel.rb_mut(), tau, pool)?;
        apply_block(panel.rb(), tau, true, rest, pool)?;
    }
    Ok(())
}

#[inline(always)]
fn by_columns<T: Field>(mut a: MatMut<T>, tau: &mut [T]) {
    for (step, tau) in tau.iter_mut().enumerate() {
        let (own, rest) = a.rb_mut().get_mut(step.., step..).split_at_col_mut(1);
        let own = elements(own.col_mut(0));
        *tau = make_reflector(own);
        reflect(&own[1..], tau.conjugate(), rest);
    }
}
