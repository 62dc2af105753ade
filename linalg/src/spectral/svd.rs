//! The singular value decomposition, by way of a bidiagonal matrix. A tall matrix is first reduced
//! to the R of its QR factorization.

use super::bidiagonal::Reduction;
use super::merge::Solver;
use super::secular::Poles;
use crate::field::{Field, unit_of};
use crate::householder::apply_all;
use crate::pool::for_each_matrix;
use crate::{Batch, Error, Pool, Result, qr, scratch};
use faer::reborrow::ReborrowMut;
use faer::{Mat, MatMut};
use itertools::izip;

pub(crate) fn factor_each<T: Field>(
    batch: Batch,
    a: &[T],
    values: &mut [f64],
    vectors: Option<[&mut [T]; 2]>,
    pool: &dyn Pool,
) -> Result {
    let (Batch { count, rows, columns }, has_vectors) = (batch, vectors.is_some());
    batch.check(&[(a.len(), [rows, columns.min(rows)]), (values.len(), [columns, 1])])?;
    let [u, v] = vectors.unwrap_or_default();
    let width = if u.len() > a.len() { rows } else { columns };
    if rows < columns {
        return Err(Error::Sizes);
    } else if has_vectors {
        batch.check(&[(u.len(), [rows, width]), (v.len(), [columns; 2])])?;
    }
    let mut vectors = izip!(u.chunks_mut(rows * width), v.chunks_mut(columns * columns));
    let vectors = std::iter::repeat_with(|| vectors.next());
    let matrices = izip!(a.chunks(rows * columns), values.chunks_mut(columns), vectors);
    let (work, workspace) = ((count, 30.0 * batch.terms()), || Workspace::new(batch, has_vectors));
    for_each_matrix(pool, work, matrices, workspace, |(a, values, vectors), workspace, pool| {
        let vectors = vectors.map(|(u, v)| {
            let u = MatMut::from_column_major_slice_mut(u, rows, width);
            [u, MatMut::from_column_major_slice_mut(v, columns, columns)]
        });
        workspace.solve(a, values, vectors, pool)
    })
}

struct Workspace<T> {
    /// The QR factorization, unless the matrix is square.
    tall: Option<(Mat<T>, Vec<T>)>,
    reduction: Reduction<T>,
    solver: Solver,
}

impl<T: Field> Workspace<T> {
    fn new(Batch { rows, columns: size, .. }: Batch, has_vectors: bool) -> Result<Self> {
        let tall = || Ok((scratch::matrix(rows, size)?, scratch::vector(size)?));
        Ok(Self {
            tall: (rows > size).then(tall).transpose()?,
            reduction: Reduction::new(size)?,
            solver: Solver::new(Poles::Squared, size, has_vectors)?,
        })
    }

    fn solve(
        &mut self,
        a: &[T],
        values: &mut [f64],
        vectors: Option<[MatMut<T>; 2]>,
        pool: &dyn Pool,
    ) -> Result {
        let Some(unit) = unit_of([a].into_iter()) else {
            values.fill(f64::NAN);
            vectors.into_iter().flatten().for_each(|mut x| x.fill(T::from_real(f64::NAN)));
            return Ok(());
        };
        self.load(a, unit, pool)?;
        self.reduction.run(&mut self.solver.d, &mut self.solver.e);
        self.solver.solve(pool)?;
        self.solver.write_values(values, unit);
        let Some([u, mut v]) = vectors else { return Ok(()) };
        self.solver.write_vectors(0, v.rb_mut());
        let Reduction { right, tau: [_, tau], .. } = &self.reduction;
        apply_all(right.get(1.., ..), tau, v.get_mut(1.., ..), false, pool)?;
        self.write_left(u, pool)
    }

    /// Takes `a` in a `unit` in which no square overflows.
    fn load(&mut self, a: &[T], unit: f64, pool: &dyn Pool) -> Result {
        let square = &mut self.reduction.left;
        let (rows, factor) = (a.len() / square.ncols(), T::from_real(1.0 / unit));
        let copy = self.tall.as_mut().map_or(&mut *square, |(packed, _)| packed);
        for (step, column) in a.chunks(rows).enumerate() {
            izip!(copy.col_as_slice_mut(step), column).for_each(|(own, &x)| *own = x * factor);
        }
        let Some((packed, tau)) = &mut self.tall else { return Ok(()) };
        qr::factor(packed.as_mut(), tau, pool)?;
        for step in 0..tau.len() {
            let (upper, lower) = square.col_as_slice_mut(step).split_at_mut(step + 1);
            upper.copy_from_slice(&packed.col_as_slice(step)[..=step]);
            lower.fill(T::zero());
        }
        Ok(())
    }

    fn write_left(&self, mut u: MatMut<T>, pool: &dyn Pool) -> Result {
        if self.tall.is_some() {
            u.fill(T::zero());
            u.rb_mut().diagonal_mut().fill(T::one());
        }
        let Reduction { left, tau: [tau, _], .. } = &self.reduction;
        let mut corner = u.rb_mut().get_mut(..tau.len(), ..tau.len());
        self.solver.write_vectors(1, corner.rb_mut());
        apply_all(left.get(..tau.len(), ..), tau, corner, false, pool)?;
        let Some((packed, tau)) = &self.tall else { return Ok(()) };
        apply_all(packed.as_ref(), tau, u, false, pool)
    }
}
