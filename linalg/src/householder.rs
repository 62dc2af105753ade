//! Householder's reflectors `1 - tau v vᴴ`. As in LAPACK, each `v` lies below the diagonal of a column,
//! and its first element is a 1 that is not stored.

use crate::field::{Field, divide, elements, inner_product, length, subtract_multiple, vectorized};
use crate::pool::for_column_blocks;
use crate::product::{adjoint, multiply, plain, subtract_product};
use crate::{Pool, Result, Serial, scratch};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Mat, MatMut, MatRef};

/// So few reflectors, or columns to apply them to, do not repay their block form.
pub(crate) const FEW: usize = 8;

/// How many of `count` reflectors are applied at a time.
pub(crate) fn block_size(count: usize) -> usize {
    match count {
        ..=64 => FEW,
        65..=256 => 32,
        _ => 64,
    }
}

/// Replaces `column` by its element of R and then its reflector, and gives that one's `tau`.
#[inline(always)]
pub(crate) fn make_reflector<T: Field>(column: &mut [T]) -> T {
    let (mut below, mut unit) = (length(&column[1..]), 1.0);
    let [real, imaginary] = column[0].parts();
    if below == 0.0 && imaginary == 0.0 {
        return T::zero();
    }
    // Denormal numbers have too few digits for the reflector to be unitary.
    if below + real.abs() + imaginary.abs() < T::TINY * T::TINY {
        unit = T::TINY * T::TINY;
        divide(column, T::from_real(unit));
        below = length(&column[1..]);
    }
    let head = column[0];
    let whole = length(&[head, T::from_real(below)]);
    let diagonal = T::from_real(if real < 0.0 { whole } else { -whole });
    divide(&mut column[1..], head - diagonal);
    column[0] = diagonal * T::from_real(unit);
    (diagonal - head).over(diagonal)
}

/// Multiplies `x` by one reflector, of which `below` is the stored part.
#[inline(always)]
pub(crate) fn reflect<T: Field>(below: &[T], tau: T, x: MatMut<T>) {
    if tau.is_zero() {
        return;
    }
    for column in x.col_iter_mut() {
        let column = elements(column);
        let factor = tau * (column[0] + inner_product(below, &column[1..]));
        column[0] -= factor;
        subtract_multiple(&mut column[1..], factor, below);
    }
}

/// Multiplies `x` by the product of all the reflectors. If it `is_identity`, its zeros are skipped.
pub(crate) fn apply_all<T: Field>(
    vectors: MatRef<T>,
    tau: &[T],
    mut x: MatMut<T>,
    is_identity: bool,
    pool: &dyn Pool,
) -> Result {
    let size = block_size(tau.len());
    for (block, tau) in tau.chunks(size).enumerate().rev() {
        let start = block * size;
        let x = x.rb_mut().get_mut(start.., if is_identity { start } else { 0 }..);
        apply_block(vectors.get(start.., start..start + tau.len()), tau, false, x, pool)?;
    }
    Ok(())
}

/// Multiplies `x` by the product of a block of reflectors, or by its adjoint.
pub(crate) fn apply_block<T: Field>(
    vectors: MatRef<T>,
    tau: &[T],
    is_adjoint: bool,
    x: MatMut<T>,
    pool: &dyn Pool,
) -> Result {
    if x.ncols() <= FEW || x.nrows() <= 2 * FEW {
        apply_one_by_one(vectors, tau, is_adjoint, x);
        return Ok(());
    }
    let (v, t) = block_form(vectors, tau)?;
    let (v, t) = (v.as_ref(), if is_adjoint { adjoint(t.as_ref()) } else { plain(t.as_ref()) });
    let terms = (2 * tau.len()) as f64 * (x.nrows() * x.ncols()) as f64;
    for_column_blocks(pool, terms, x, &|_, x, pool| {
        let mut room = scratch::matrix(tau.len(), 2 * x.ncols())?;
        let (mut overlaps, mut factors) = room.split_at_col_mut(x.ncols());
        multiply(overlaps.rb_mut(), adjoint(v), plain(x.rb()), pool)?;
        multiply(factors.rb_mut(), t, plain(overlaps.rb()), pool)?;
        subtract_product(x, plain(v), plain(factors.rb()), pool)
    })
}

fn apply_one_by_one<T: Field>(vectors: MatRef<T>, tau: &[T], is_adjoint: bool, mut x: MatMut<T>) {
    vectorized(
        #[inline(always)]
        || {
            for turn in 0..tau.len() {
                let step = if is_adjoint { turn } else { tau.len() - 1 - turn };
                let tau = if is_adjoint { tau[step].conjugate() } else { tau[step] };
                let column = vectors.col(step).try_as_col_major().expect("it has no gaps");
                reflect(&column.as_slice()[step + 1..], tau, x.rb_mut().get_mut(step.., ..));
            }
        },
    );
}

/// V and the triangle T, for which the product of the reflectors is `1 - V T Vᴴ`.
fn block_form<T: Field>(vectors: MatRef<T>, tau: &[T]) -> Result<(Mat<T>, Mat<T>)> {
    let count = tau.len();
    let (mut v, mut t) = (scratch::matrix(vectors.nrows(), count)?, scratch::matrix(count, count)?);
    for step in 0..count {
        v[(step, step)] = T::one();
        v.as_mut().get_mut(step + 1.., step).copy_from(vectors.get(step + 1.., step));
    }
    let mut overlaps = scratch::matrix(count, count)?;
    multiply(overlaps.as_mut(), adjoint(v.as_ref()), plain(v.as_ref()), &Serial)?;
    for (step, &tau) in tau.iter().enumerate() {
        let (mut done, rest) = t.split_at_col_mut(step);
        let own = elements(rest.col_mut(0));
        for earlier in 0..step {
            let column = &elements(done.rb_mut().col_mut(earlier))[..=earlier];
            subtract_multiple(own, tau * overlaps[(earlier, step)], column);
        }
        own[step] = tau;
    }
    Ok((v, t))
}
