//! Divides a real tridiagonal or bidiagonal matrix in halves, and merges their solutions.
//!
//! With the halves diagonalized, what joins them is one vector `z`, which comes from the last row of
//! one's vectors and the first row of the other's. So values alone need only those two rows.

use super::secular::{Poles, Root};
use crate::field::{Field, elements, unit_of};
use crate::{Pool, Result, scratch};
use faer::{Mat, MatMut};
use itertools::izip;
use std::ops::Range;

/// What a merge ignores, beside a largest element of about 1.
pub(super) const TOLERANCE: f64 = f64::EPSILON;
/// The least `z` of the pole at zero. A smaller one's square could underflow.
const LEAST_WEIGHT: f64 = 1e-60;
/// The most rows of a tridiagonal matrix that is not divided.
const MOST_ITERATED: usize = 12;

/// The halves in which a column of the vectors is not zero.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Support {
    #[default]
    Upper,
    Both,
    Lower,
}

/// A matrix of two diagonals, and room to solve it. A bidiagonal one gets a last column of zeros.
pub(super) struct Solver {
    pub poles: Poles,
    /// The diagonal, and then the values, in no order.
    pub d: Vec<f64>,
    /// The elements beside it. Those of a tridiagonal matrix are not negative.
    pub e: Vec<f64>,
    /// The eigenvectors, or V and U, or nothing.
    pub bases: Vec<Mat<f64>>,
    /// The first and the last row of each part's eigenvectors, or of its V.
    pub edges: [Vec<f64>; 2],
    pub z: Vec<f64>,
    pub supports: Vec<Support>,
    /// The columns that deflation leaves to the secular equation.
    pub columns: Vec<usize>,
    /// Indices of `columns`, in the order of their supports.
    pub order: Vec<usize>,
    pub roots: Vec<Root>,
    /// For `update`: six lines, the vectors of the secular equation, and half of a basis twice.
    pub room: Vec<f64>,
}

impl Solver {
    pub fn new(poles: Poles, size: usize, has_vectors: bool) -> Result<Self> {
        let sides: &[usize] = if poles == Poles::Squared { &[size + 1, size] } else { &[size] };
        let sides = if has_vectors { sides } else { &[] };
        let squares = if has_vectors { (2 * size + 4) * size } else { 0 };
        Ok(Self {
            poles,
            d: scratch::vector(size)?,
            e: scratch::vector(size)?,
            bases: sides.iter().map(|&side| scratch::matrix(side, side)).collect::<Result<_>>()?,
            edges: [scratch::vector(size + 1)?, scratch::vector(size + 1)?],
            z: scratch::vector(size + 1)?,
            supports: scratch::vector(size + 1)?,
            columns: scratch::vector(size)?,
            order: scratch::vector(size)?,
            roots: scratch::vector(size)?,
            room: scratch::vector(6 * size + squares)?,
        })
    }

    /// Solves it. Then `columns` has them all, by rising eigenvalue, or by falling singular value.
    pub fn solve(&mut self, pool: &dyn Pool) -> Result {
        self.edges.iter_mut().for_each(|edge| edge.fill(1.0));
        for basis in &mut self.bases {
            basis.fill(0.0);
            basis.diagonal_mut().fill(1.0);
        }
        match self.poles {
            Poles::Plain => self.tridiagonal(0..self.d.len(), pool)?,
            Poles::Squared => self.bidiagonal(0..self.d.len(), pool)?,
        }
        self.sort(0..self.d.len());
        if self.poles == Poles::Squared {
            self.columns.reverse();
        }
        Ok(())
    }

    pub fn write_values(&self, out: &mut [f64], unit: f64) {
        izip!(out, &self.columns).for_each(|(out, &column)| *out = self.d[column] * unit);
    }

    pub fn write_vectors<T: Field>(&self, basis: usize, out: MatMut<T>) {
        for (out, &column) in out.col_iter_mut().zip(&self.columns) {
            let vector = self.bases[basis].col_as_slice(column);
            izip!(elements(out), vector).for_each(|(out, &x)| *out = T::from_real(x));
        }
    }

    fn sort(&mut self, part: Range<usize>) {
        self.columns.clear();
        self.columns.extend(part);
        self.columns.sort_unstable_by(|&a, &b| self.d[a].total_cmp(&self.d[b]).then(a.cmp(&b)));
    }

    /// Without a matrix of rank one, it is two tridiagonal ones.
    fn tridiagonal(&mut self, part: Range<usize>, pool: &dyn Pool) -> Result {
        if part.len() <= MOST_ITERATED {
            return self.iterate(part);
        }
        let middle = part.start + part.len() / 2;
        let link = self.e[middle - 1];
        self.d[middle - 1..=middle].iter_mut().for_each(|d| *d -= link);
        self.tridiagonal(part.start..middle, pool)?;
        self.tridiagonal(middle..part.end, pool)?;
        let unit = self.normalize(part.clone(), [link, 0.0]);
        self.join(part.clone(), middle, [(link / unit).sqrt(); 2]);
        self.deflate(part.clone(), None, (2.0 * link / unit).sqrt());
        self.update(part.clone(), middle, pool)?;
        self.d[part].iter_mut().for_each(|d| *d *= unit);
        Ok(())
    }

    /// These rows have one more column, so the last column of their V is a null vector. Without the
    /// middle row, they are two such parts.
    fn bidiagonal(&mut self, part: Range<usize>, pool: &dyn Pool) -> Result {
        if part.is_empty() {
            return Ok(());
        }
        let middle = part.start + part.len() / 2;
        self.bidiagonal(part.start..middle, pool)?;
        self.bidiagonal(middle + 1..part.end, pool)?;
        let links = [std::mem::take(&mut self.d[middle]), self.e[middle]];
        let unit = self.normalize(part.clone(), links);
        self.join(part.start..part.end + 1, middle + 1, links.map(|link| link / unit));
        self.gather_weight([middle, part.end], &part, 1);
        self.supports[middle] = Support::Both;
        self.deflate(part.clone(), Some(middle), 1.0);
        // The least singular value is in proportion to a tiny weight.
        let (weight, share) = (self.z[middle], (self.z[middle].abs() / LEAST_WEIGHT).min(1.0));
        self.z[middle] = weight.abs().max(LEAST_WEIGHT).copysign(weight);
        self.update(part.clone(), middle + 1, pool)?;
        self.d[middle] *= share;
        self.d[part].iter_mut().for_each(|d| *d *= unit);
        Ok(())
    }

    /// Divides the values of `part` by a power of two that is near the largest of them and the `links`.
    pub fn normalize(&mut self, part: Range<usize>, links: [f64; 2]) -> f64 {
        let unit = unit_of([&self.d[part.clone()], &links].into_iter()).unwrap_or(1.0);
        self.d[part].iter_mut().for_each(|d| *d /= unit);
        unit
    }

    /// Makes `z` from the edges where the halves meet, and leaves the edges of the whole.
    fn join(&mut self, columns: Range<usize>, split: usize, links: [f64; 2]) {
        for column in columns {
            let half = usize::from(column >= split);
            self.z[column] = links[half] * std::mem::take(&mut self.edges[1 - half][column]);
            self.supports[column] = [Support::Upper, Support::Lower][half];
        }
    }

    /// The rows of a basis in which the columns of `part` are not zero.
    pub fn rows(&self, basis: usize, part: &Range<usize>) -> Range<usize> {
        part.start..part.end + self.bases[basis].nrows() - self.d.len()
    }

    /// Moves all the weight of two columns of the first `bases` to the first, and gives that rotation.
    fn gather_weight(
        &mut self,
        pair @ [kept, freed]: [usize; 2],
        part: &Range<usize>,
        bases: usize,
    ) -> [f64; 2] {
        let rotation @ [cosine, sine] = givens(self.z[kept], self.z[freed]);
        self.z[kept] = cosine * self.z[kept] + sine * self.z[freed];
        self.rotate(pair, rotation, part, bases);
        rotation
    }

    pub fn rotate(
        &mut self,
        [left, right]: [usize; 2],
        [cosine, sine]: [f64; 2],
        part: &Range<usize>,
        bases: usize,
    ) {
        let rotated = |a: f64, b: f64| (cosine * a + sine * b, cosine * b - sine * a);
        for row in &mut self.edges {
            (row[left], row[right]) = rotated(row[left], row[right]);
        }
        for basis in 0..bases.min(self.bases.len()) {
            let rows = self.rows(basis, part);
            let (a, b) = self.bases[basis].get_mut(rows, ..).two_cols_mut(left, right);
            izip!(elements(a), elements(b)).for_each(|(a, b)| (*a, *b) = rotated(*a, *b));
        }
    }

    /// Leaves in `columns`, by rising pole, those that are not yet solved. A column is solved if its `z`
    /// times `reach` is negligible, or if a rotation with a close pole can make it so. The pole `at_zero`
    /// always stays, and its row of the matrix is `z` itself.
    fn deflate(&mut self, part: Range<usize>, at_zero: Option<usize>, reach: f64) {
        self.sort(part.clone());
        if let Some(zero) = at_zero {
            self.columns.retain(|&column| column != zero);
            self.columns.insert(0, zero);
        }
        let fixed = usize::from(at_zero.is_some());
        let mut count = fixed;
        for place in fixed..part.len() {
            let column = self.columns[place];
            if self.z[column].abs() * reach <= TOLERANCE {
                continue;
            } else if let Some(zero) = at_zero.filter(|_| self.d[column] <= TOLERANCE) {
                self.d[column] *= self.gather_weight([zero, column], &part, 1)[0];
                continue;
            } else if count > fixed && self.absorbs([column, self.columns[count - 1]], &part) {
                count -= 1;
            }
            self.columns[count] = column;
            count += 1;
        }
        self.columns.truncate(count);
    }

    /// Moves all the weight of two columns to the first, if what that puts beside the diagonal is negligible.
    fn absorbs(&mut self, pair @ [kept, freed]: [usize; 2], part: &Range<usize>) -> bool {
        let ([a, b], gap) = (pair.map(|column| self.z[column]), self.d[kept] - self.d[freed]);
        if (gap * a * b).abs() > TOLERANCE * (a * a + b * b) {
            return false;
        }
        let shift = gap * self.gather_weight(pair, part, 2)[1].powi(2);
        (self.d[kept], self.d[freed]) =
            ((self.d[kept] - shift).max(self.d[freed]), self.d[freed] + shift);
        if self.supports[kept] != self.supports[freed] {
            self.supports[kept] = Support::Both;
        }
        true
    }
}

/// The cosine, which is not negative, and the sine of the rotation that makes `b` zero.
pub(super) fn givens(a: f64, b: f64) -> [f64; 2] {
    let length = (a * a + b * b).sqrt();
    if b == 0.0 {
        [1.0, 0.0]
    } else if length < f64::TINY {
        givens(a / f64::TINY, b / f64::TINY)
    } else {
        [a / length.copysign(a), b / length.copysign(a)]
    }
}
