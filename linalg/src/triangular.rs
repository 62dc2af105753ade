//! Triangular systems, by substitution in small blocks and products between them.

use crate::field::{Field, divide, elements, subtract_multiple, vectorized};
use crate::pool::{for_column_blocks, for_each_matrix};
use crate::product::{Factor, element, plain, subtract_product};
use crate::{Batch, Pool, Result};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{MatMut, MatRef};
use itertools::izip;

/// The most rows that are found by substitution.
const LEAF: usize = 16;
/// Up to this size, a system takes less time than starting the vector code does.
const TINY: usize = 6;

/// The part of a square matrix that is read.
#[derive(Clone, Copy, Debug)]
pub struct Triangle {
    /// Otherwise it is the lower one.
    pub is_upper: bool,
    /// Whether ones stand for the diagonal.
    pub has_unit_diagonal: bool,
}

pub(crate) fn solve_each<T: Field>(
    batch: Batch,
    triangle @ Triangle { is_upper, has_unit_diagonal }: Triangle,
    a: &[T],
    b: &[T],
    x: &mut [T],
    pool: &dyn Pool,
) -> Result {
    let Batch { count, rows, columns } = batch;
    batch.check(&[(a.len(), [rows; 2]), (b.len(), [rows, columns]), (x.len(), [rows, columns])])?;
    let systems =
        izip!(a.chunks(rows * rows), b.chunks(rows * columns), x.chunks_mut(rows * columns));
    let work = (count, (rows * rows) as f64 * columns as f64);
    for_each_matrix(
        pool,
        work,
        systems,
        || Ok(()),
        |(a, b, x), (), pool| {
            x.copy_from_slice(b);
            if rows <= TINY && columns <= TINY {
                solve_tiny(a, triangle, x, [rows, columns]);
                return Ok(());
            }
            let mut a = MatRef::from_row_major_slice(a, rows, rows);
            let mut x = MatMut::from_row_major_slice_mut(x, rows, columns);
            if is_upper {
                (a, x) = (a.reverse_rows_and_cols(), x.reverse_rows_mut());
            }
            solve_lower(plain(a), has_unit_diagonal, x, pool)
        },
    )
}

fn solve_tiny<T: Field>(a: &[T], triangle: Triangle, x: &mut [T], [rows, columns]: [usize; 2]) {
    let nth = |step| if triangle.is_upper { rows - 1 - step } else { step };
    for step in 0..rows {
        let (row, own) = (nth(step), &a[nth(step) * rows..][..rows]);
        for column in 0..columns {
            let terms =
                (0..step).map(|earlier| own[nth(earlier)] * x[nth(earlier) * columns + column]);
            let sum = terms.fold(x[row * columns + column], T::sub);
            x[row * columns + column] =
                if triangle.has_unit_diagonal { sum } else { sum.over(own[row]) };
        }
    }
}

/// Replaces `x`, whose rows have no gaps, by `lower⁻¹ @ x`.
pub(crate) fn solve_lower<T: Field>(
    lower: Factor<T>,
    has_unit_diagonal: bool,
    x: MatMut<T>,
    pool: &dyn Pool,
) -> Result {
    let terms = (x.nrows() * (x.nrows() / 2 + 4 * LEAF)) as f64 * x.ncols() as f64;
    for_column_blocks(pool, terms, x, &|_, x, pool| by_halves(lower, has_unit_diagonal, x, pool))
}

/// Where to halve `size` rows, so that all but the last of the smallest blocks have `leaf` rows.
pub(crate) fn middle(size: usize, leaf: usize) -> usize {
    (size / 2).next_multiple_of(leaf)
}

fn by_halves<T: Field>(
    (lower, conj): Factor<T>,
    has_unit_diagonal: bool,
    x: MatMut<T>,
    pool: &dyn Pool,
) -> Result {
    if x.nrows() <= LEAF {
        let (lower, is_unit) = ((lower, conj), has_unit_diagonal);
        vectorized(
            #[inline(always)]
            || {
                let rest = substitute::<T, 32>(lower, is_unit, x);
                let rest = substitute::<T, 8>(lower, is_unit, rest);
                substitute::<T, 1>(lower, is_unit, rest);
            },
        );
        return Ok(());
    }
    let half = middle(x.nrows(), LEAF);
    let (corner, _, below, rest) = lower.split_at(half, half);
    let (mut top, mut bottom) = x.split_at_row_mut(half);
    by_halves((corner, conj), has_unit_diagonal, top.rb_mut(), pool)?;
    subtract_product(bottom.rb_mut(), (below, conj), plain(top.rb()), pool)?;
    by_halves((rest, conj), has_unit_diagonal, bottom, pool)
}

/// Solves for `WIDTH` columns at a time, and gives those that are left over.
#[inline(always)]
fn substitute<'a, T: Field, const WIDTH: usize>(
    lower: Factor<T>,
    has_unit_diagonal: bool,
    mut x: MatMut<'a, T>,
) -> MatMut<'a, T> {
    while x.ncols() >= WIDTH {
        let (mut block, rest) = x.split_at_col_mut(WIDTH);
        let mut found = [[T::zero(); WIDTH]; LEAF];
        for row in 0..block.nrows() {
            let own = elements(block.rb_mut().row_mut(row).transpose_mut());
            let mut sums = [T::zero(); WIDTH];
            sums.copy_from_slice(own);
            for (column, earlier) in found[..row].iter().enumerate() {
                subtract_multiple(&mut sums, element(lower, row, column), earlier);
            }
            if !has_unit_diagonal {
                divide(&mut sums, element(lower, row, row));
            }
            own.copy_from_slice(&sums);
            found[row] = sums;
        }
        x = rest;
    }
    x
}
