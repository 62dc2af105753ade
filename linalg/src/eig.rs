//! The eigenvalues of any square matrix. `faer` solves it, once it is balanced as LAPACK would.

use crate::field::{Field, length, unit_of};
use crate::{Error, Result, scratch};
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{ComputeEigenvectors, evd_cplx, evd_real, evd_scratch};
use faer::{ColMut, MatMut, MatRef, Par, Spec, c64};
use itertools::izip;
use std::ops::Range;

/// The size of the elements that `faer` gets. It takes a determinant for zero if that is less than
/// `EPSILON` times their norm, which is right only at this size.
const LARGEST: f64 = 1.0 / f64::EPSILON;

/// A real or a complex number.
pub(crate) trait Schur: Field {
    /// The vectors can have any length.
    fn solve(a: MatRef<Self>, values: &mut [c64], vectors: Option<&mut [c64]>) -> Result;
}

impl Schur for c64 {
    fn solve(a: MatRef<Self>, values: &mut [c64], vectors: Option<&mut [c64]>) -> Result {
        let (size, mut stack) = (a.nrows(), stack::<Self>(a.nrows(), vectors.is_some())?);
        let vectors = vectors.map(|all| MatMut::from_column_major_slice_mut(all, size, size));
        let (values, stack) =
            (ColMut::from_slice_mut(values).as_diagonal_mut(), MemStack::new(&mut stack));
        evd_cplx(a, values, None, vectors, Par::Seq, stack, Spec::default())
            .map_err(|_| Error::NoConvergence)
    }
}

impl Schur for f64 {
    /// A conjugate pair's two columns hold the real and the imaginary part of its first vector.
    fn solve(a: MatRef<Self>, values: &mut [c64], vectors: Option<&mut [c64]>) -> Result {
        let (size, mut stack) = (a.nrows(), stack::<Self>(a.nrows(), vectors.is_some())?);
        let mut found = scratch::matrix(size, 2 + if vectors.is_some() { size } else { 0 })?;
        found.fill(f64::NAN);
        let (parts, columns) = found.split_at_col_mut(2);
        let ((real, imaginary), stack) = (parts.two_cols_mut(0, 1), MemStack::new(&mut stack));
        let [real, imaginary] = [real, imaginary].map(ColMut::as_diagonal_mut);
        let columns = vectors.is_some().then_some(columns);
        evd_real(a, real, imaginary, None, columns, Par::Seq, stack, Spec::default())
            .map_err(|_| Error::NoConvergence)?;
        izip!(0.., values.iter_mut())
            .for_each(|(at, value)| *value = c64::new(found[(at, 0)], found[(at, 1)]));
        let mut is_first = false;
        for (column, value, vector) in
            izip!(2.., values, vectors.unwrap_or_default().chunks_mut(size))
        {
            is_first = value.im != 0.0 && !is_first;
            for (row, x) in vector.iter_mut().enumerate() {
                *x = match value.im != 0.0 {
                    true if is_first => c64::new(found[(row, column)], found[(row, column + 1)]),
                    true => c64::new(found[(row, column - 1)], -found[(row, column)]),
                    false => found[(row, column)].into(),
                };
            }
        }
        Ok(())
    }
}

fn stack<T: Field>(size: usize, has_vectors: bool) -> Result<MemBuffer> {
    let right = if has_vectors { ComputeEigenvectors::Yes } else { ComputeEigenvectors::No };
    scratch::stack(evd_scratch::<T>(
        size,
        ComputeEigenvectors::No,
        right,
        Par::Seq,
        Spec::default(),
    ))
}

pub(crate) fn factor<T: Schur>(
    a: &mut [T],
    values: &mut [c64],
    mut vectors: Option<&mut [c64]>,
) -> Result {
    let size = values.len();
    let fits = |length| size > 0 && size.checked_mul(size) == Some(length);
    if !fits(a.len()) || vectors.as_ref().is_some_and(|vectors| !fits(vectors.len())) {
        return Err(Error::Sizes);
    }
    unit_of([&*a].into_iter()).ok_or(Error::NotFinite)?;
    let rows = Balancing::of(a, size)?;
    let unit = unit_of([&*a].into_iter()).ok_or(Error::NotFinite)?;
    a.iter_mut().for_each(|x| *x = *x * T::from_real(1.0 / unit) * T::from_real(LARGEST));
    // `faer` divides by the norm, and does not say if its iteration stopped early.
    let is_zero = a.iter().all(T::is_zero);
    a.iter_mut().step_by(size + 1).filter(|_| is_zero).for_each(|x| *x = T::one());
    values.fill(f64::NAN.into());
    T::solve(MatRef::from_column_major_slice(a, size, size), values, vectors.as_deref_mut())?;
    let (vectors, mut copy) = (vectors.unwrap_or_default(), scratch::vector(size)?);
    for vector in vectors.chunks_mut(size) {
        izip!(vector.iter(), &rows).for_each(|(x, &(source, scale))| copy[source] = x * scale);
        vector.copy_from_slice(&copy);
        normalize(vector, T::IS_REAL);
    }
    replace_overflows(values, vectors);
    let is_finite = values.iter().chain(&*vectors).all(|x| x.is_finite());
    values
        .iter_mut()
        .for_each(|value| *value = if is_zero { c64::ZERO } else { *value / LARGEST * unit });
    if is_finite { Ok(()) } else { Err(Error::NoConvergence) }
}

/// In a long Jordan block, the later vectors overflow. They are all parallel to the first.
fn replace_overflows(values: &[c64], vectors: &mut [c64]) {
    let (size, close) = (values.len(), LARGEST * f64::EPSILON * values.len() as f64);
    for column in 0..vectors.len() / size {
        let (earlier, rest) = vectors.split_at_mut(column * size);
        if !rest[..size].iter().all(|x| x.is_finite())
            && let Some(twin) =
                (0..column).rfind(|&at| (values[at] - values[column]).norm() <= close)
        {
            rest[..size].copy_from_slice(&earlier[twin * size..][..size]);
        }
    }
}

/// Makes the length 1, and the largest element real. It is positive unless it `keeps_sign`.
fn normalize(vector: &mut [c64], keeps_sign: bool) {
    let unit = unit_of([&*vector].into_iter()).unwrap_or(f64::NAN);
    vector.iter_mut().for_each(|x| *x /= unit);
    let whole = length(vector);
    vector.iter_mut().for_each(|x| *x /= whole);
    let sizes = vector.iter().map(c64::norm_sqr).enumerate().rev();
    let Some((place, _)) = sizes.max_by(|a, b| a.1.total_cmp(&b.1)) else { return };
    let sign = if keeps_sign && vector[place].re < 0.0 { -1.0 } else { 1.0 };
    let phase = vector[place].conj() * sign / vector[place].norm();
    vector.iter_mut().for_each(|x| *x *= phase);
    vector[place].im = 0.0;
}

/// LAPACK's `gebal`. It makes as much of a matrix triangular as a permutation can, which leaves those
/// eigenvalues exact. Then it scales the rest, so that each row is about as long as its column.
struct Balancing<'a, T> {
    a: MatMut<'a, T>,
    /// Where each row comes from, and what it was divided by.
    rows: Vec<(usize, f64)>,
    /// The rows that are not triangular.
    open: Range<usize>,
}

impl<'a, T: Field> Balancing<'a, T> {
    fn of(a: &'a mut [T], size: usize) -> Result<Vec<(usize, f64)>> {
        let a = MatMut::from_column_major_slice_mut(a, size, size);
        let mut own = Self { a, rows: scratch::vector(size)?, open: 0..size };
        own.rows.iter_mut().enumerate().for_each(|(source, row)| *row = (source, 1.0));
        while let Some(row) = own.open.clone().rfind(|&row| own.is_isolated(own.a.as_ref(), row)) {
            own.open.end -= 1;
            own.exchange(row, own.open.end);
        }
        while let Some(column) =
            own.open.clone().find(|&at| own.is_isolated(own.a.as_ref().transpose(), at))
        {
            own.exchange(column, own.open.start);
            own.open.start += 1;
        }
        while own.open.clone().filter(|&row| own.scale(row)).count() > 0 {}
        Ok(own.rows)
    }

    fn is_isolated(&self, a: MatRef<T>, row: usize) -> bool {
        self.open.clone().all(|column| column == row || a[(row, column)].is_zero())
    }

    fn exchange(&mut self, one: usize, other: usize) {
        faer::perm::swap_rows_idx(self.a.as_mut(), one, other);
        faer::perm::swap_cols_idx(self.a.as_mut(), one, other);
        self.rows.swap(one, other);
    }

    /// Says whether it changed anything.
    fn scale(&mut self, step: usize) -> bool {
        let size = |a: MatRef<T>| {
            faer::traits::math_utils::from_real::<T>(&a.get(self.open.clone(), step).norm_l2())
                .parts()[0]
        };
        let (column, row) = (size(self.a.as_ref()), size(self.a.as_ref().transpose()));
        let factor = ((row.log2() - column.log2()) / 2.0).round_ties_even().exp2();
        let scale = self.rows[step].1 * factor;
        let helps = column * factor + row / factor < 0.95 * (column + row)
            && (f64::TINY..1.0 / f64::TINY).contains(&scale);
        if helps {
            self.rows[step].1 = scale;
            for other in (0..self.rows.len()).filter(|&other| other != step) {
                self.a[(step, other)] *= T::from_real(1.0 / factor);
                self.a[(other, step)] *= T::from_real(factor);
            }
        }
        helps
    }
}
