//! The costly part of a merge: the secular equation, and the products with its vectors.

use super::merge::{Solver, Support};
use super::secular::{Equation, Poles};
use crate::field::{inner_product, vectorized};
use crate::product::{multiply, plain};
use crate::{Pool, Result};
use faer::reborrow::ReborrowMut;
use faer::{MatMut, MatRef};
use itertools::izip;
use std::ops::Range;

impl Solver {
    /// Solves the secular equation of `columns`, and multiplies those by its vectors. The lower half
    /// starts at row `split`.
    pub fn update(&mut self, part: Range<usize>, split: usize, pool: &dyn Pool) -> Result {
        let count = self.columns.len();
        if let [column] = self.columns[..] {
            self.solve_single(column, part.clone());
        }
        if count <= 1 {
            return Ok(());
        }
        self.order.clear();
        self.order.extend(0..count);
        self.order.sort_unstable_by_key(|&place| (self.supports[self.columns[place]], place));
        let mut room = std::mem::take(&mut self.room);
        let (lines, rest) = room.split_at_mut(6 * count);
        let (vectors, rest) =
            rest.split_at_mut(if self.bases.is_empty() { 0 } else { count * count });
        let mut lines = lines.chunks_mut(count);
        let lines = &mut std::array::from_fn(|_| lines.next().unwrap_or_default());
        vectorized(
            #[inline(always)]
            || self.solve_secular(lines, vectors),
        );
        for basis in 0..self.bases.len() {
            if basis == 1 {
                let zero = self.order.iter().position(|&place| place == 0).unwrap_or(0);
                vectorized(
                    #[inline(always)]
                    || to_left_vectors(vectors, lines[0], zero, lines[2]),
                );
            }
            let vectors = MatRef::from_column_major_slice(vectors, count, count);
            self.multiply(basis, (self.rows(basis, &part), split), vectors, rest, pool)?;
        }
        self.room = room;
        Ok(())
    }

    fn solve_single(&mut self, column: usize, part: Range<usize>) {
        let z = self.z[column];
        self.d[column] = if self.poles == Poles::Plain { self.d[column] + z * z } else { z.abs() };
        if let Some(u) = self.bases.get_mut(1) {
            u.col_as_slice_mut(column)[part].iter_mut().for_each(|x| *x *= z.signum());
        }
    }

    /// Gives `columns` their values and their edges. The rows of `vectors`, if there is room for them,
    /// are in `order`. It leaves the diagonal in that order, and each vector's length before it was made 1.
    #[inline(always)]
    fn solve_secular(&mut self, lines: &mut [&mut [f64]; 6], vectors: &mut [f64]) {
        let ([d, z, lengths, first, last, vector], count) = (lines, self.columns.len());
        for (d, z, &column) in izip!(d.iter_mut(), z.iter_mut(), &self.columns) {
            (*d, *z) = (self.d[column], self.z[column]);
        }
        let (equation, weight) = (Equation { poles: self.poles, d, z }, inner_product(z, z));
        for index in 0..count {
            self.roots[index] = equation.root(index, weight);
        }
        equation.exact_weights(&self.roots[..count], vector);
        for (row, &place) in self.order.iter().enumerate() {
            let column = self.columns[place];
            (d[row], z[row]) = (self.d[column], vector[place]);
            (first[row], last[row]) = (self.edges[0][column], self.edges[1][column]);
        }
        let mut vectors = vectors.chunks_mut(count);
        for (&column, &root, length) in izip!(&self.columns, &self.roots, lengths.iter_mut()) {
            let vector = vectors.next().unwrap_or(vector);
            for (x, &d, &z) in izip!(vector.iter_mut(), d.iter(), z.iter()) {
                *x = z / self.poles.distance(d, root);
            }
            *length = make_unit(vector);
            self.d[column] = self.poles.value(root);
            self.edges[0][column] = inner_product(first, vector);
            self.edges[1][column] = inner_product(last, vector);
        }
    }

    /// Multiplies each half of the rows by itself, and so skips the columns that are zero there.
    fn multiply(
        &mut self,
        basis: usize,
        (rows, split): (Range<usize>, usize),
        vectors: MatRef<f64>,
        room: &mut [f64],
        pool: &dyn Pool,
    ) -> Result {
        let before = |support| {
            self.order.partition_point(|&place| self.supports[self.columns[place]] < support)
        };
        let (count, basis) = (self.columns.len(), &mut self.bases[basis]);
        let halves = [
            (rows.start..split, 0..before(Support::Lower)),
            (split..rows.end, before(Support::Both)..count),
        ];
        for (rows, terms) in halves.into_iter().filter(|(rows, _)| !rows.is_empty()) {
            let (old, new) = room.split_at_mut(rows.len() * terms.len());
            for (old, &place) in old.chunks_mut(rows.len()).zip(&self.order[terms.clone()]) {
                old.copy_from_slice(&basis.col_as_slice(self.columns[place])[rows.clone()]);
            }
            let old = MatRef::from_column_major_slice(old, rows.len(), terms.len());
            let mut out = MatMut::from_column_major_slice_mut(
                &mut new[..rows.len() * count],
                rows.len(),
                count,
            );
            multiply(out.rb_mut(), plain(old), plain(vectors.get(terms, ..)), pool)?;
            for (new, &column) in new.chunks(rows.len()).zip(&self.columns) {
                basis.col_as_slice_mut(column)[rows.clone()].copy_from_slice(new);
            }
        }
        Ok(())
    }
}

/// Divides `vector` by its length, and gives that.
#[inline(always)]
fn make_unit(vector: &mut [f64]) -> f64 {
    let length = inner_product(vector, vector).sqrt();
    let factor = 1.0 / length;
    vector.iter_mut().for_each(|x| *x *= factor);
    length
}

/// Multiplies the right singular vectors by the matrix. In the row `at_zero`, the secular equation gives the product.
#[inline(always)]
fn to_left_vectors(vectors: &mut [f64], d: &[f64], at_zero: usize, lengths: &[f64]) {
    for (vector, length) in vectors.chunks_mut(d.len()).zip(lengths) {
        vector.iter_mut().zip(d).for_each(|(x, d)| *x *= d);
        vector[at_zero] = -1.0 / length;
        make_unit(vector);
    }
}
