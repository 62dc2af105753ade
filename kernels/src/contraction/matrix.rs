//! Copies a matrix between any two layouts: by rows, by transposed squares, or one by one.

use super::lookahead::prefetch;
use super::tile::{load, store};
use pulp::{Simd, WithSimd};

/// The side of the squares that are transposed in registers.
pub(super) const SIDE: usize = 8;
/// How many rows ahead a copy prefetches.
pub(super) const ROWS_AHEAD: usize = 6;

/// The layout of a matrix: an element lies at the sum of its row's and its column's offsets.
#[derive(Clone, Copy)]
pub struct MatrixLayout<'a> {
    pub rows: &'a [isize],
    pub columns: &'a [isize],
}

impl MatrixLayout<'_> {
    fn transposed(self) -> Self {
        Self { rows: self.columns, columns: self.rows }
    }
}

/// Whether the offsets are consecutive.
#[inline(always)]
fn is_run(offsets: &[isize]) -> bool {
    offsets.array_windows().fold(true, |is_run, [a, b]| is_run & (b - a == 1))
}

fn begins_with_run(offsets: &[isize]) -> bool {
    is_run(&offsets[..offsets.len().min(SIDE)])
}

/// # Safety
/// The layouts must have the same sizes. `from` must be readable at `source`, and `to` writable at
/// `target` by this thread alone.
pub(super) unsafe fn copy<S: Simd>(
    simd: S,
    source: *const f32,
    from: MatrixLayout,
    target: *mut f32,
    to: MatrixLayout,
) {
    // SAFETY: each of these copies the same elements.
    unsafe {
        match [from.columns, to.columns].map(begins_with_run) {
            [true, true] if from.columns.len() > 1 => {
                simd.vectorize(RowCopy { source, from, target, to })
            }
            [true, _] => copy_squares(source, from.transposed(), target, to.transposed()),
            _ => copy_squares(source, from, target, to),
        }
    }
}

/// Copies a matrix of any four-byte elements, whose offsets count elements.
///
/// # Safety
/// The layouts must have the same sizes, and lie within memory that this thread may read and write.
pub unsafe fn copy_matrix(
    source: *const f32,
    from: MatrixLayout,
    target: *mut f32,
    to: MatrixLayout,
) {
    // SAFETY: the caller's promise.
    unsafe { copy_squares(source, from, target, to) }
}

/// The arguments of a [`copy`] whose columns are mostly contiguous on both sides.
struct RowCopy<'a> {
    source: *const f32,
    from: MatrixLayout<'a>,
    target: *mut f32,
    to: MatrixLayout<'a>,
}

impl WithSimd for RowCopy<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { source, from, target, to } = self;
        // Where each vector starts on both sides, and its width.
        let mut vectors: Vec<(isize, isize, usize)> = Vec::new();
        for (&from, &to) in from.columns.iter().zip(to.columns) {
            match vectors.last_mut() {
                Some((a, b, width))
                    if *width < S::F32_LANES && [from - *a, to - *b] == [*width as isize; 2] =>
                {
                    *width += 1
                }
                _ => vectors.push((from, to, 1)),
            }
        }
        for (index, (&from_row, &to_row)) in from.rows.iter().zip(to.rows).enumerate() {
            let ahead = *from.rows.get(index + ROWS_AHEAD).unwrap_or(&from_row);
            for &(from, to, width) in &vectors {
                prefetch(source.wrapping_offset(ahead + from));
                // SAFETY: the vector is a part of a row of each layout.
                unsafe {
                    let vector = load(simd, source.offset(from_row + from), width);
                    store(simd, target.offset(to_row + to), width, vector);
                }
            }
        }
    }
}

/// Fast where the row offsets of `from` and the column offsets of `to` are consecutive.
///
/// # Safety
/// As for [`copy`].
unsafe fn copy_squares(source: *const f32, from: MatrixLayout, target: *mut f32, to: MatrixLayout) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has the instructions.
        return unsafe { avx::copy_squares(source, from, target, to) };
    }
    // SAFETY: the caller's promise.
    unsafe { copy_each(source, from, target, to) }
}

/// # Safety
/// As for [`copy`].
#[inline(always)]
unsafe fn copy_each(source: *const f32, from: MatrixLayout, target: *mut f32, to: MatrixLayout) {
    for (from_columns, to_columns) in from.columns.chunks(SIDE).zip(to.columns.chunks(SIDE)) {
        for (from_row, to_row) in from.rows.iter().zip(to.rows) {
            for (from_column, to_column) in from_columns.iter().zip(to_columns) {
                // SAFETY: the element is in both layouts.
                unsafe {
                    *target.offset(to_row + to_column) = *source.offset(from_row + from_column)
                }
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod avx {
    use super::{MatrixLayout, SIDE, copy_each, is_run};
    use std::arch::x86_64::*;

    /// # Safety
    /// As for [`copy`](super::copy).
    #[target_feature(enable = "avx2")]
    pub unsafe fn copy_squares(
        source: *const f32,
        from: MatrixLayout,
        target: *mut f32,
        to: MatrixLayout,
    ) {
        // Two squares side by side fill the lines of the cache that they write to.
        for (from_pair, to_pair) in from.columns.chunks(2 * SIDE).zip(to.columns.chunks(2 * SIDE)) {
            let squares = to_pair.chunks_exact(SIDE).take_while(|columns| is_run(columns)).count();
            let mut row = 0;
            while row < from.rows.len() {
                let is_square = from.rows.get(row..row + SIDE).is_some_and(is_run);
                let (rows, squared) =
                    if is_square { (row..row + SIDE, squares * SIDE) } else { (row..row + 1, 0) };
                let (from_rows, to_rows) = (&from.rows[rows.clone()], &to.rows[rows.clone()]);
                // SAFETY: the squares and the rest are parts of both layouts.
                unsafe {
                    for first in (0..squared).step_by(SIDE) {
                        let source = source.wrapping_offset(from_rows[0]);
                        let target = target.wrapping_offset(to_pair[first]);
                        transpose(
                            source,
                            &from_pair[first..first + SIDE],
                            target,
                            &to_rows[..SIDE],
                        );
                    }
                    let from = MatrixLayout { rows: from_rows, columns: &from_pair[squared..] };
                    copy_each(
                        source,
                        from,
                        target,
                        MatrixLayout { rows: to_rows, columns: &to_pair[squared..] },
                    );
                }
                row = rows.end;
            }
        }
    }

    /// Reads a vector at each of eight offsets, and writes the transpose likewise.
    ///
    /// # Safety
    /// All those elements must be readable or writable.
    #[target_feature(enable = "avx2")]
    #[inline]
    unsafe fn transpose(source: *const f32, from: &[isize], target: *mut f32, to: &[isize]) {
        for half in 0..2 {
            // Each vector joins four elements of one line with those of the line four further.
            // SAFETY: the caller vouches for the elements.
            let joined = |line: usize| unsafe {
                let at = |line: usize| source.offset(from[line]).add(4 * half);
                _mm256_loadu2_m128(at(line + 4), at(line))
            };
            let (a, b, c, d) = (joined(0), joined(1), joined(2), joined(3));
            let (low_ab, low_cd) = (_mm256_unpacklo_ps(a, b), _mm256_unpacklo_ps(c, d));
            let (high_ab, high_cd) = (_mm256_unpackhi_ps(a, b), _mm256_unpackhi_ps(c, d));
            let lines = [
                _mm256_shuffle_ps::<0x44>(low_ab, low_cd),
                _mm256_shuffle_ps::<0xEE>(low_ab, low_cd),
                _mm256_shuffle_ps::<0x44>(high_ab, high_cd),
                _mm256_shuffle_ps::<0xEE>(high_ab, high_cd),
            ];
            for (offset, line) in to[4 * half..].iter().zip(lines) {
                // SAFETY: the caller vouches for the elements.
                unsafe { _mm256_storeu_ps(target.offset(*offset), line) }
            }
        }
    }
}
