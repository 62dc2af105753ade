//! Gaussian elimination with partial pivoting, by halves of the columns.

use crate::field::{Field, divide, subtract_multiple, vectorized};
use crate::pool::for_each_matrix;
use crate::product::{plain, subtract_product};
use crate::triangular::{middle, solve_lower};
use crate::{Batch, Pool, Result, scratch};
use faer::MatMut;
use faer::reborrow::{Reborrow, ReborrowMut};
use itertools::izip;
use std::ops::Range;

/// The most columns that are eliminated one by one.
const PANEL: usize = 16;

pub(crate) fn factor_each<T: Field>(
    batch: Batch,
    a: &[T],
    factors: &mut [T],
    [swaps, order]: [&mut [i64]; 2],
    pool: &dyn Pool,
) -> Result {
    let Batch { count, rows, columns } = batch;
    let (sizes, steps) = ([rows, columns], rows.min(columns));
    batch.check(&[(a.len(), sizes), (factors.len(), sizes)])?;
    batch.check(&[(swaps.len(), [steps, 1]), (order.len(), [rows, 1])])?;
    let (a, factors) = (a.chunks(rows * columns), factors.chunks_mut(rows * columns));
    let matrices = izip!(a, factors, swaps.chunks_mut(steps), order.chunks_mut(rows));
    let panel = || scratch::vector(rows * steps.min(PANEL));
    for_each_matrix(pool, (count, batch.terms()), matrices, panel, |matrix, panel, pool| {
        let (a, factors, swaps, order) = matrix;
        factors.copy_from_slice(a);
        let mut elimination = Elimination { factors, columns, swaps, panel, pool };
        elimination.by_halves(0..steps)?;
        elimination.update(0..steps, columns)?;
        order.iter_mut().zip(0..).for_each(|(source, row)| *source = row);
        swaps.iter().enumerate().for_each(|(row, &other)| order.swap(row, other as usize));
        Ok(())
    })
}

struct Elimination<'a, T> {
    factors: &'a mut [T],
    columns: usize,
    swaps: &'a mut [i64],
    /// Room for a panel, by columns.
    panel: &'a mut [T],
    pool: &'a dyn Pool,
}

impl<T: Field> Elimination<'_, T> {
    fn by_halves(&mut self, steps: Range<usize>) -> Result {
        if steps.len() <= PANEL {
            self.by_panel(steps);
            return Ok(());
        }
        let half = steps.start + middle(steps.len(), PANEL);
        self.by_halves(steps.start..half)?;
        self.update(steps.start..half, steps.end)?;
        self.by_halves(half..steps.end)
    }

    /// Applies `steps` to the columns from theirs to `end`.
    fn update(&mut self, steps: Range<usize>, end: usize) -> Result {
        if steps.end == end {
            return Ok(());
        }
        let rows = self.factors.len() / self.columns;
        let all = MatMut::from_row_major_slice_mut(self.factors, rows, self.columns);
        let (corner, mut beside, below, rest) =
            all.get_mut(steps.start.., steps.start..end).split_at_mut(steps.len(), steps.len());
        solve_lower(plain(corner.rb()), true, beside.rb_mut(), self.pool)?;
        subtract_product(rest, plain(below.rb()), plain(beside.rb()), self.pool)
    }

    /// Factors a copy of these columns, and swaps whole rows as that did.
    fn by_panel(&mut self, steps: Range<usize>) {
        let (columns, swaps) = (self.columns, &mut self.swaps[steps.clone()]);
        let rows = &mut self.factors[steps.start * columns..];
        let height = rows.len() / columns;
        let panel = &mut self.panel[..height * steps.len()];
        for (place, row) in rows.chunks(columns).enumerate() {
            for (column, &x) in row[steps.clone()].iter().enumerate() {
                panel[column * height + place] = x;
            }
        }
        vectorized(
            #[inline(always)]
            || eliminate(panel, height, swaps),
        );
        for (own, other) in swaps.iter_mut().enumerate() {
            if *other as usize != own && steps.len() < columns {
                let (upper, lower) = rows.split_at_mut(*other as usize * columns);
                upper[own * columns..][..columns].swap_with_slice(&mut lower[..columns]);
            }
            *other += steps.start as i64;
        }
        for (place, row) in rows.chunks_mut(columns).enumerate() {
            for (column, x) in row[steps.clone()].iter_mut().enumerate() {
                *x = panel[column * height + place];
            }
        }
    }
}

/// A pivot is the first of the largest elements. Below one that is zero, there is nothing to divide.
#[inline(always)]
fn eliminate<T: Field>(panel: &mut [T], height: usize, swaps: &mut [i64]) {
    for step in 0..swaps.len() {
        let candidates = &panel[step * height..][step..height];
        let largest = candidates.iter().fold(0, |most, x| x.size_key().max(most));
        let best = step + candidates.iter().position(|x| x.size_key() == largest).unwrap_or(0);
        swaps[step] = best as i64;
        (0..swaps.len())
            .for_each(|column| panel.swap(column * height + step, column * height + best));
        let (own, later) = panel[step * height..].split_at_mut(height);
        let (pivot, multipliers) = (own[step], &mut own[step + 1..]);
        if largest != 0 {
            divide(multipliers, pivot);
        }
        for column in later.chunks_mut(height) {
            let factor = column[step];
            subtract_multiple(&mut column[step + 1..], factor, multipliers);
        }
    }
}
