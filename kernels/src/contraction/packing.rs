//! Copies blocks of a contraction's operands to where tiles read them fastest, and staged blocks to the output.
//!
//! Each unsafe function needs its ranges to be the mapping's, and the mapping to stay within its buffers.

use super::blocking::{LINE, OutputBlock};
use super::destination::Destination;
use super::factor::{Factor, Widen};
use super::lookahead::prefetch;
use super::mapping::GemmMapping;
use super::matrix::{self, MatrixLayout, ROWS_AHEAD};
use super::{A, B, OUT};
use crate::KernelError;
use crate::scratch::AlignedBuffer;
use pulp::Simd;
use std::ops::Range;

#[derive(Default)]
pub(super) struct Packer {
    a: AlignedBuffer,
    b: AlignedBuffer,
    /// Identifies the block that `b` holds: its start in `B`, first column and first term.
    packed: Option<(*const u8, usize, usize)>,
    /// The row and column offsets of a copy's source and destination.
    tables: [Vec<isize>; 4],
}

impl Packer {
    pub fn forget(&mut self) {
        self.packed = None;
    }

    /// Packs a block of `A` term by term, and fills in where its rows and its terms then are.
    pub unsafe fn pack_a<S: Simd>(
        &mut self,
        simd: S,
        mapping: &GemmMapping,
        a: *const f32,
        [rows, terms]: [&Range<usize>; 2],
        [a_rows, a_depth]: [&mut Vec<isize>; 2],
    ) -> Result<*const f32, KernelError> {
        let (step, [from_rows, from_columns, ..]) = (odd_lines(rows.len()), &mut self.tables);
        mapping.depth.tabulate(A, terms.clone(), from_rows);
        mapping.rows.tabulate(A, rows.clone(), from_columns);
        spaced(a_depth, terms.len(), step);
        spaced(a_rows, rows.len(), 1);
        let from = MatrixLayout { rows: from_rows, columns: from_columns };
        let to = MatrixLayout { rows: a_depth, columns: a_rows };
        let packed = self.a.room(terms.len() * step)?.as_mut_ptr();
        // SAFETY: one layout is the mapping's, and the other lies within the room made above.
        unsafe { matrix::copy(simd, a, from, packed, to) };
        Ok(packed)
    }

    /// Widens `length` elements at each of `rows`, and gives where they then are.
    pub unsafe fn widen_rows(
        &mut self,
        widen: Widen,
        a: Factor,
        rows: &[isize],
        length: usize,
    ) -> Result<(*const f32, &[isize]), KernelError> {
        let step = odd_lines(length);
        let wide = self.a.room(rows.len() * step)?;
        for (wide, &row) in wide.chunks_mut(step).zip(rows) {
            // SAFETY: the caller vouches for the row.
            unsafe { widen(&mut wide[..length], a.at(row)) }
        }
        spaced(&mut self.tables[0], rows.len(), step);
        Ok((wide.as_ptr(), &self.tables[0]))
    }

    /// Widens a block of `B`, whose columns are contiguous. It gives where that then is, and the stride of its terms.
    pub unsafe fn widen_b(
        &mut self,
        widen: Widen,
        mapping: &GemmMapping,
        b: Factor,
        [columns, terms]: [&Range<usize>; 2],
    ) -> Result<(*const f32, usize), KernelError> {
        let (step, [rows, ..], b) =
            (odd_lines(columns.len()), &mut self.tables, b.moved(columns.start as isize));
        let (wide, wanted) =
            (self.b.room(terms.len() * step)?, (b.start, columns.start, terms.start));
        if self.packed.replace(wanted) != Some(wanted) {
            mapping.depth.tabulate(B, terms.clone(), rows);
            for (term, wide) in wide.chunks_mut(step).enumerate() {
                let ahead = b.moved(rows[(rows.len() - 1).min(term + ROWS_AHEAD)]);
                (0..columns.len())
                    .step_by(LINE)
                    .for_each(|column| prefetch(ahead.at(column as isize)));
                // SAFETY: the row is a part of the block.
                unsafe { widen(&mut wide[..columns.len()], b.at(rows[term])) }
            }
        }
        Ok((wide.as_ptr(), step))
    }

    /// Packs a block of `B` into panels. The lanes past its last column are undefined.
    pub unsafe fn pack_b<S: Simd>(
        &mut self,
        simd: S,
        mapping: &GemmMapping,
        b: *const f32,
        [columns, terms]: [&Range<usize>; 2],
        panel: usize,
    ) -> Result<*const f32, KernelError> {
        let (panels, step) = (columns.len().div_ceil(panel), panel * terms.len());
        let (packed, wanted) =
            (self.b.room(panels * step)?, (b.cast(), columns.start, terms.start));
        if self.packed.replace(wanted) == Some(wanted) {
            return Ok(packed.as_ptr());
        }
        let [from_rows, from_columns, to_rows, to_columns] = &mut self.tables;
        mapping.depth.tabulate(B, terms.clone(), from_rows);
        mapping.columns.tabulate(B, columns.clone(), from_columns);
        spaced(to_rows, terms.len(), panel);
        if mapping.depth.group > 1 {
            sort_together(from_rows, to_rows);
        }
        to_columns.clear();
        for start in (0..panels).map(|index| (index * step) as isize) {
            to_columns.extend(start..start + panel as isize);
        }
        let from = MatrixLayout { rows: from_rows, columns: from_columns };
        let to = MatrixLayout { rows: to_rows, columns: &to_columns[..columns.len()] };
        // SAFETY: one layout is the mapping's, and the other lies within the room made above.
        unsafe { matrix::copy(simd, b, from, packed.as_mut_ptr(), to) };
        Ok(packed.as_ptr())
    }

    /// Copies the task's block from `staged`, which has its rows at these offsets, and finishes it.
    pub unsafe fn unstage<S: Simd>(
        &mut self,
        simd: S,
        mapping: &GemmMapping,
        task: &OutputBlock,
        (staged, rows): (*const f32, &mut [isize]),
        out: Destination,
    ) {
        let [columns, to_rows, to_columns, _] = &mut self.tables;
        spaced(columns, task.columns.len(), 1);
        mapping.rows.tabulate(OUT, task.rows.clone(), to_rows);
        mapping.columns.tabulate(OUT, task.columns.clone(), to_columns);
        if mapping.rows.group > 1 {
            sort_together(to_rows, rows);
        }
        let to = MatrixLayout { rows: to_rows, columns: to_columns };
        // SAFETY: one layout is the staged block, and the other is the task's own part of the output.
        unsafe {
            matrix::copy(simd, staged, MatrixLayout { rows, columns }, out.start, to);
            match mapping.columns.run(OUT) {
                1 => out.finish_block(simd, to.columns, to.rows),
                _ => out.finish_block(simd, to.rows, to.columns),
            }
        }
    }
}

/// Room for `length` elements. A stride of an odd number of lines spreads rows over all the cache's sets.
fn odd_lines(length: usize) -> usize {
    (length.div_ceil(LINE) | 1) * LINE
}

/// Sorts the row offsets of one side of a copy, so that adjacent rows come together, and permutes
/// the other side's alike.
fn sort_together(leader: &mut [isize], follower: &mut [isize]) {
    let mut pairs: Vec<_> = leader.iter().copied().zip(follower.iter().copied()).collect();
    pairs.sort_unstable();
    for (place, pair) in pairs.into_iter().enumerate() {
        (leader[place], follower[place]) = pair;
    }
}

pub(super) fn spaced(table: &mut Vec<isize>, count: usize, step: usize) {
    table.clear();
    table.extend((0..count).map(|index| (index * step) as isize));
}
