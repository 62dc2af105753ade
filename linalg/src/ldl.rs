//! Bunch and Kaufman's factorization of a symmetric or a Hermitian matrix, as LAPACK's `sytrf` stores it.

use crate::field::{Field, subtract_multiple, vectorized};
use crate::{Error, Result, scratch};
use itertools::izip;

/// `(1 + √17) / 8`, with which the elements grow least.
const THRESHOLD: f64 = 0.640_388_203_202_207_6;

/// The lower triangle of a matrix, by columns.
#[derive(Clone, Copy)]
struct Form {
    size: usize,
    is_hermitian: bool,
}

impl Form {
    fn new(length: usize, size: usize, is_hermitian: bool) -> Result<Self> {
        let fits = size.checked_mul(size) == Some(length);
        if fits { Ok(Self { size, is_hermitian }) } else { Err(Error::Sizes) }
    }

    #[inline(always)]
    fn at(self, row: usize, column: usize) -> usize {
        column * self.size + row
    }

    /// The element across the diagonal from `x`.
    #[inline(always)]
    fn mirrored<T: Field>(self, x: T) -> T {
        if self.is_hermitian { x.conjugate() } else { x }
    }

    #[inline(always)]
    fn diagonal<T: Field>(self, a: &[T], step: usize) -> T {
        let x = a[self.at(step, step)];
        if self.is_hermitian { T::from_real(x.parts()[0]) } else { x }
    }

    /// The block of two rows at `step`, by rows.
    #[inline(always)]
    fn block<T: Field>(self, a: &[T], step: usize) -> [T; 4] {
        let below = a[self.at(step + 1, step)];
        [a[self.at(step, step)], self.mirrored(below), below, a[self.at(step + 1, step + 1)]]
    }

    /// The rows of the next block, and the row that takes the place of its last. A zero column has none.
    fn pivot<T: Field>(self, a: &[T], step: usize) -> Option<(usize, usize)> {
        let size = |x: T| f64::from_bits(x.size_key());
        let below = (step + 1..self.size).rev().map(|row| (size(a[self.at(row, step)]), row));
        let (most, row) = below.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or((0.0, step));
        let own = size(self.diagonal(a, step));
        if own.is_nan() || own + most == 0.0 {
            return None;
        } else if own >= THRESHOLD * most {
            return Some((1, step));
        }
        let others = (step..self.size).filter(|&other| other != row);
        let rival = others
            .map(|other| size(a[self.at(other.max(row), other.min(row))]))
            .fold(0.0, f64::max);
        Some(match size(self.diagonal(a, row)) {
            _ if own >= THRESHOLD * most * (most / rival) => (1, step),
            other if other >= THRESHOLD * rival => (1, row),
            _ => (2, row),
        })
    }

    /// Exchanges two rows and their columns, within the columns from `step` on.
    fn exchange<T: Field>(self, a: &mut [T], step: usize, [early, late]: [usize; 2]) {
        (step..early).for_each(|column| a.swap(self.at(early, column), self.at(late, column)));
        (late + 1..self.size).for_each(|row| a.swap(self.at(row, early), self.at(row, late)));
        a.swap(self.at(early, early), self.at(late, late));
        a[self.at(late, early)] = self.mirrored(a[self.at(late, early)]);
        for between in early + 1..late {
            let (down, across) = (self.at(between, early), self.at(late, between));
            (a[down], a[across]) = (self.mirrored(a[across]), self.mirrored(a[down]));
        }
    }

    /// Replaces the columns of a block by their multipliers, and updates the later ones.
    #[inline(always)]
    fn eliminate<T: Field>(self, a: &mut [T], step: usize, width: usize) {
        for later in step + width..self.size {
            let multipliers = if width == 1 {
                [a[self.at(later, step)].over(self.diagonal(a, step)); 2]
            } else {
                let [first, above, below, last] = self.block(a, step);
                solve_block(
                    [first, below, above, last],
                    [0, 1].map(|by| a[self.at(later, step + by)]),
                )
            };
            let (done, rest) = a.split_at_mut(self.at(0, later));
            for (column, multiplier) in
                done[self.at(0, step)..].chunks_mut(self.size).zip(multipliers).take(width)
            {
                subtract_multiple(
                    &mut rest[later..self.size],
                    self.mirrored(multiplier),
                    &column[later..],
                );
                column[later] = multiplier;
            }
        }
    }
}

/// Solves two equations, in units of the elements beside the diagonal, which are the largest.
#[inline(always)]
fn solve_block<T: Field>([first, above, below, last]: [T; 4], [x, y]: [T; 2]) -> [T; 2] {
    let (first, x, last, y) = (first.over(above), x.over(above), last.over(below), y.over(below));
    [last * x - y, first * y - x].map(|top| top.over(first * last - T::one()))
}

pub(crate) fn factor<T: Field>(
    a: &mut [T],
    is_hermitian: bool,
    pivots: &mut [i32],
) -> Result<usize> {
    let (form, mut step, mut info) = (Form::new(a.len(), pivots.len(), is_hermitian)?, 0, 0);
    while step < form.size {
        let pivot = form.pivot(a, step);
        let (width, row) = pivot.unwrap_or((1, step));
        if row >= step + width {
            form.exchange(a, step, [step + width - 1, row]);
        }
        (step..step + width).for_each(|row| a[form.at(row, row)] = form.diagonal(a, row));
        if pivot.is_some() {
            vectorized(
                #[inline(always)]
                || form.eliminate(a, step, width),
            );
        } else if info == 0 {
            info = step + 1;
        }
        pivots[step..step + width].fill((row as i32 + 1) * if width == 1 { 1 } else { -1 });
        step += width;
    }
    for step in 0..form.size {
        a[form.at(0, step)..][..step].fill(T::zero());
    }
    Ok(info)
}

pub(crate) fn solve<T: Field>(a: &[T], is_hermitian: bool, pivots: &[i32], x: &mut [T]) -> Result {
    let form = Form::new(a.len(), pivots.len(), is_hermitian)?;
    let blocks = blocks_of(pivots)?;
    if form.size == 0 || !x.len().is_multiple_of(form.size) {
        return Err(Error::Sizes);
    }
    let below = |column, end| &a[form.at(end, column)..form.at(0, column + 1)];
    for x in x.chunks_mut(form.size) {
        for &[step, end, row] in &blocks {
            x.swap(end - 1, row);
            let (own, rest) = x[step..].split_at_mut(end - step);
            izip!(step.., own.iter())
                .for_each(|(column, &x)| subtract_multiple(rest, x, below(column, end)));
            match own {
                [first, second] => {
                    [*first, *second] = solve_block(form.block(a, step), [*first, *second])
                }
                own => own[0] = own[0].over(form.diagonal(a, step)),
            }
        }
        for &[step, end, row] in blocks.iter().rev() {
            for column in step..end {
                let terms =
                    izip!(below(column, end), &x[end..]).map(|(&l, &x)| form.mirrored(l) * x);
                x[column] = terms.fold(x[column], T::sub);
            }
            x.swap(end - 1, row);
        }
    }
    Ok(())
}

/// Each block's first row, its end, and the row that took the place of its last.
fn blocks_of(pivots: &[i32]) -> Result<Vec<[usize; 3]>> {
    let (mut blocks, mut step) = (scratch::vector(pivots.len())?, 0);
    blocks.clear();
    while let Some(&pivot) = pivots.get(step) {
        let (end, row) = (step + if pivot < 0 { 2 } else { 1 }, pivot.unsigned_abs() as usize);
        if end > pivots.len() || !(1..=pivots.len()).contains(&row) {
            return Err(Error::Pivots);
        }
        blocks.push([step, end, row - 1]);
        step = end;
    }
    Ok(blocks)
}
