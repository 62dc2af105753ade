//! The eigenvalues of a Hermitian matrix, by way of a tridiagonal one.

use super::merge::Solver;
use super::secular::Poles;
use crate::field::{Field, elements, unit_of};
use crate::householder::apply_all;
use crate::pool::for_each_matrix;
use crate::{Batch, Pool, Result, scratch};
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::tridiag::{tridiag_in_place, tridiag_in_place_scratch};
use faer::reborrow::ReborrowMut;
use faer::{Mat, MatMut, Par, Spec, c64};
use itertools::izip;

pub(crate) fn factor_each<T: Field>(
    batch: Batch,
    a: &[T],
    values: &mut [f64],
    vectors: Option<&mut [T]>,
    pool: &dyn Pool,
) -> Result {
    let (size, has_vectors) = (batch.rows, vectors.is_some());
    let length = vectors.as_ref().map_or(a.len(), |vectors| vectors.len());
    batch.check(&[(a.len(), [size; 2]), (values.len(), [size, 1]), (length, [size; 2])])?;
    let mut vectors = vectors.unwrap_or_default().chunks_mut(size * size);
    let vectors = std::iter::repeat_with(|| vectors.next());
    let matrices = izip!(a.chunks(size * size), values.chunks_mut(size), vectors);
    let (work, workspace) =
        ((batch.count, 20.0 * batch.terms()), || Workspace::new(size, has_vectors));
    for_each_matrix(pool, work, matrices, workspace, |(a, values, vectors), workspace, pool| {
        let vectors = vectors.map(|all| MatMut::from_column_major_slice_mut(all, size, size));
        workspace.solve(a, values, vectors, pool)
    })
}

struct Workspace<T> {
    /// The tridiagonal matrix, with its reflectors below.
    reduced: Mat<T>,
    tau: Vec<T>,
    /// The diagonal of the unitary matrix that makes it real.
    phases: Vec<T>,
    solver: Solver,
    stack: MemBuffer,
}

impl<T: Field> Workspace<T> {
    fn new(size: usize, has_vectors: bool) -> Result<Self> {
        Ok(Self {
            reduced: scratch::matrix(size, size)?,
            tau: scratch::vector(size - 1)?,
            phases: scratch::vector(size)?,
            solver: Solver::new(Poles::Plain, size, has_vectors)?,
            stack: scratch::stack(tridiag_in_place_scratch::<T>(size, Par::Seq, Spec::default()))?,
        })
    }

    fn solve(
        &mut self,
        a: &[T],
        values: &mut [f64],
        mut vectors: Option<MatMut<T>>,
        pool: &dyn Pool,
    ) -> Result {
        let Some(unit) = self.load(a) else {
            values.fill(f64::NAN);
            vectors.iter_mut().for_each(|vectors| vectors.fill(T::from_real(f64::NAN)));
            return Ok(());
        };
        self.reduce();
        self.solver.solve(pool)?;
        self.solver.write_values(values, unit);
        let Some(mut vectors) = vectors else { return Ok(()) };
        self.solver.write_vectors(0, vectors.rb_mut());
        for vector in vectors.rb_mut().col_iter_mut() {
            izip!(elements(vector), &self.phases).for_each(|(x, &phase)| *x *= phase);
        }
        apply_all(self.reduced.get(1.., ..), &self.tau, vectors.get_mut(1.., ..), false, pool)
    }

    fn reduce(&mut self) {
        let (stack, steps) = (MemStack::new(&mut self.stack), self.tau.len());
        let tau = MatMut::from_column_major_slice_mut(&mut self.tau, 1, steps);
        tridiag_in_place(self.reduced.as_mut(), tau, Par::Seq, stack, Spec::default());
        // `faer` gives their inverses.
        self.tau.iter_mut().for_each(|tau| *tau = T::from_real(1.0 / tau.parts()[0]));
        let mut phase = c64::ONE;
        for step in 0..=steps {
            let column = &self.reduced.col_as_slice(step)[step..];
            (self.solver.d[step], self.phases[step]) =
                (column[0].parts()[0], T::from_complex(phase));
            let [real, imaginary] = column.get(1).map_or([0.0; 2], |below| below.parts());
            (self.solver.e[step], phase) = polar(c64::new(real, imaginary) * phase);
        }
    }

    /// Copies the lower triangle, in the unit that it gives, so that no square overflows.
    fn load(&mut self, a: &[T]) -> Option<f64> {
        let size = self.phases.len();
        for (step, column) in a.chunks(size).enumerate() {
            let own = self.reduced.col_as_slice_mut(step);
            own[step..].copy_from_slice(&column[step..]);
            own[step] = T::from_real(own[step].parts()[0]);
        }
        let unit = unit_of((0..size).map(|step| &self.reduced.col_as_slice(step)[step..]))?;
        let factor = T::from_real(1.0 / unit);
        for step in 0..size {
            self.reduced.col_as_slice_mut(step)[step..].iter_mut().for_each(|x| *x *= factor);
        }
        Some(unit)
    }
}

/// The magnitude of `x`, and the number of magnitude 1 that has its direction.
fn polar(x: c64) -> (f64, c64) {
    if x.im == 0.0 {
        return (x.re.abs(), 1f64.copysign(x.re).into());
    }
    // A denormal number's magnitude has too few digits to divide by.
    let largest = x.re.abs().max(x.im.abs());
    let length = (x / largest).norm_sqr().sqrt();
    (largest * length, x / largest / length)
}
