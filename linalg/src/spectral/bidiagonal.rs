//! LAPACK's `gebrd` for a square matrix, with one pass over the matrix for each pair of reflectors.

use crate::field::{Field, LANES, subtract_multiple, total, vectorized};
use crate::householder::make_reflector;
use crate::{Result, scratch};
use faer::Mat;
use itertools::izip;

pub(super) struct Reduction<T> {
    /// The matrix, and then the reflectors of U. Zeros fill its columns to whole vectors.
    pub left: Mat<T>,
    /// The reflectors of V, from the second row on.
    pub right: Mat<T>,
    /// Of U, and of V.
    pub tau: [Vec<T>; 2],
    /// Three columns: the reflector from the left, what the one from the right has yet to subtract,
    /// and the sum from which the next such column comes. They are zero in the rows that are done.
    lines: Vec<T>,
}

impl<T: Field> Reduction<T> {
    pub fn new(size: usize) -> Result<Self> {
        let height = size.next_multiple_of(LANES);
        Ok(Self {
            left: scratch::matrix(height, size)?,
            right: scratch::matrix(size, size)?,
            tau: [scratch::vector(size)?, scratch::vector(size - 1)?],
            lines: scratch::vector(3 * height)?,
        })
    }

    /// Gives the diagonal, and the elements above it. Both are real.
    pub fn run(&mut self, d: &mut [f64], e: &mut [f64]) {
        self.lines.fill(T::zero());
        vectorized(
            #[inline(always)]
            || {
                for (step, (d, e)) in izip!(d, e).enumerate() {
                    *d = self.clear_column(step);
                    self.sweep(step);
                    *e = if step < self.tau[1].len() { self.clear_row(step) } else { 0.0 };
                }
            },
        );
    }

    #[inline(always)]
    fn clear_column(&mut self, step: usize) -> f64 {
        let (size, [u, pending, _]) = (self.right.nrows(), thirds(&mut self.lines));
        let column = self.left.col_as_slice_mut(step);
        subtract_multiple(column, T::one(), pending);
        self.tau[0][step] = make_reflector(&mut column[step..size]);
        u.copy_from_slice(column);
        u[..step].fill(T::zero());
        u[step] = T::one();
        column[step].parts()[0]
    }

    /// Applies the last reflector from the right and this one from the left to each later column. It
    /// collects the row that this completes, and multiplies the matrix by all but its first element.
    #[inline(always)]
    fn sweep(&mut self, step: usize) {
        let (start, tau) = (step / LANES, self.tau[0][step].conjugate());
        let [u, pending, sum] =
            thirds(&mut self.lines).map(|line| &mut line.as_chunks_mut::<LANES>().0[start..]);
        sum.as_flattened_mut().fill(T::zero());
        for later in step + 1..self.right.nrows() {
            let share =
                if step > 0 { self.right[(later, step - 1)].conjugate() } else { T::zero() };
            let column = &mut self.left.col_as_slice_mut(later).as_chunks_mut::<LANES>().0[start..];
            let mut overlaps = [T::zero(); LANES];
            for (x, &u, &pending) in izip!(column.iter_mut(), u.iter(), pending.iter()) {
                let mut own = *x;
                for lane in 0..LANES {
                    own[lane] -= share * pending[lane];
                    overlaps[lane] += u[lane].conjugate() * own[lane];
                }
                *x = own;
            }
            let factor = tau * total(overlaps);
            let element = (column[0][step % LANES] - factor).conjugate();
            self.right[(later, step)] = element;
            let weight = if later > step + 1 { element } else { T::zero() };
            for (x, &u, sum) in izip!(column.iter_mut(), u.iter(), sum.iter_mut()) {
                let (mut own, mut more) = (*x, *sum);
                for lane in 0..LANES {
                    own[lane] -= factor * u[lane];
                    more[lane] += weight * own[lane];
                }
                (*x, *sum) = (own, more);
            }
        }
    }

    #[inline(always)]
    fn clear_row(&mut self, step: usize) -> f64 {
        let (row, [_, pending, sum]) =
            (&mut self.right.col_as_slice_mut(step)[step + 1..], thirds(&mut self.lines));
        let (head, tau) = (row[0], make_reflector(row));
        let (beside, mut scale) = (row[0].parts()[0], T::one());
        if tau.is_zero() {
            sum.fill(T::zero());
        } else if beside.abs() > T::TINY {
            scale = scale.over(head - row[0]);
        } else {
            // Products with so small a row may have underflowed.
            sum.fill(T::zero());
            for (later, &v) in (step + 2..).zip(&row[1..]) {
                subtract_multiple(sum, -v, self.left.col_as_slice(later));
            }
        }
        for (pending, &first, &sum) in
            izip!(pending.iter_mut(), self.left.col_as_slice(step + 1), sum.iter())
        {
            *pending = tau * (first + scale * sum);
        }
        pending[..=step].fill(T::zero());
        self.tau[1][step] = tau;
        beside
    }
}

#[inline(always)]
fn thirds<T>(all: &mut [T]) -> [&mut [T]; 3] {
    let (first, rest) = all.split_at_mut(all.len() / 3);
    let (second, third) = rest.split_at_mut(first.len());
    [first, second, third]
}
