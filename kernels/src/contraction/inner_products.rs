//! A contraction whose summed axis is contiguous in both operands, as in a matrix times a vector.
//! Nothing is packed, so `A` is read just once.

use super::factor::Widened;
use super::lookahead::prefetch;
use super::mapping::GemmMapping;
use super::tile::load;
use super::{A, B, BasePointers, OUT};
use crate::loops::block;
use crate::threads::Team;
use crate::{KernelError, scratch};
use pulp::{Simd, WithSimd};
use std::array::from_fn;

const ROWS: usize = 4;
/// How many terms each lane adds up before the lanes are joined, which bounds the error.
const CHUNK: usize = 256;

/// # Safety
/// The mapping's axes must stay within the buffers, and write no element twice.
pub(super) unsafe fn run<S: Simd, T: Widened>(
    simd: S,
    mapping: &GemmMapping,
    buffers: BasePointers<f32, T>,
    team: Team,
) -> Result<(), KernelError> {
    let GemmMapping { batch, rows, columns, depth, .. } = mapping;
    let blocks = (4 * team.size).div_ceil(batch.length);
    let height = rows.length.div_ceil(blocks).next_multiple_of(ROWS).min(1024);
    let down = rows.length.div_ceil(height);
    let mut b_columns = scratch::with_capacity(columns.length)?;
    let mut out_columns = scratch::with_capacity(columns.length)?;
    columns.tabulate(B, 0..columns.length, &mut b_columns);
    columns.tabulate(OUT, 0..columns.length, &mut out_columns);
    let buffers = &buffers;
    team.share(0..batch.length * down, |tasks| {
        let [mut a_rows, mut out_rows] = Default::default();
        for task in tasks {
            let own = block(task % down, height, rows.length);
            rows.tabulate(A, own.clone(), &mut a_rows);
            rows.tabulate(OUT, own, &mut out_rows);
            simd.vectorize(RowBlock {
                buffers: buffers.moved(batch.offsets_at(task / down)),
                rows: [&a_rows, &out_rows],
                columns: [&b_columns, &out_columns],
                depth: depth.length,
            });
        }
    });
    Ok(())
}

/// The inner product of each row of `a` with each of `b`, on this thread. `rows` has the offsets of the
/// former in `a` and in `out`, and `columns` those of the latter.
///
/// # Safety
/// Each row must have `depth` contiguous elements, and each sum of offsets in `out` must be writable.
pub(crate) unsafe fn inner_products_of_rows<S: Simd>(
    simd: S,
    (a, b, out): (*const f32, *const f32, *mut f32),
    rows: [&[isize]; 2],
    columns: [&[isize]; 2],
    depth: usize,
) {
    simd.vectorize(RowBlock { buffers: BasePointers { a, b, out }, rows, columns, depth });
}

/// Some rows of a contraction, within its buffers and in no other block.
struct RowBlock<'a, T> {
    buffers: BasePointers<f32, T>,
    /// The offsets of each row or column: in its operand, and in the output.
    rows: [&'a [isize]; 2],
    columns: [&'a [isize]; 2],
    depth: usize,
}

impl<T: Widened> WithSimd for RowBlock<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        for row in (0..self.rows[0].len()).step_by(ROWS) {
            let (mut column, count) = (0, self.columns[0].len());
            while column < count {
                column += match count - column {
                    4.. if S::REGISTER_COUNT >= 32 => self.tile::<S, 4>(simd, row, column),
                    2.. => self.tile::<S, 2>(simd, row, column),
                    _ => self.tile::<S, 1>(simd, row, column),
                };
            }
        }
    }
}

#[allow(
    clippy::needless_range_loop,
    reason = "the compiler unrolls these, and keeps all in registers"
)]
impl<T: Widened> RowBlock<'_, T> {
    /// Computes one tile, and returns `C`. A tile that overhangs the last row repeats that row.
    #[inline(always)]
    fn tile<S: Simd, const C: usize>(&self, simd: S, row: usize, column: usize) -> usize {
        let BasePointers { a, b, out } = self.buffers;
        let rows: [usize; ROWS] = from_fn(|index| (row + index).min(self.rows[0].len() - 1));
        let a: [_; ROWS] = from_fn(|index| a.wrapping_offset(self.rows[0][rows[index]]));
        let b: [_; C] = from_fn(|index| b.wrapping_offset(self.columns[0][column + index]));
        // The first tile of these rows fetches the next ones.
        let next = self.rows[0].get(row + ROWS).filter(|_| column == 0);
        let ahead = next.map_or(0, |next| next - self.rows[0][row]);
        let mut totals = [[0.0; C]; ROWS];
        for start in (0..self.depth).step_by(CHUNK * S::F32_LANES) {
            let end = self.depth.min(start + CHUNK * S::F32_LANES);
            let (mut sums, mut term) = ([[simd.splat_f32s(0.0); C]; ROWS], start);
            // SAFETY: each row and column has `depth` contiguous elements.
            unsafe {
                while term + S::F32_LANES <= end {
                    if ahead != 0 {
                        a.iter().for_each(|row| {
                            prefetch(row.wrapping_offset(ahead).wrapping_add(term))
                        });
                    }
                    add_terms(simd, &mut sums, a, b, term, S::F32_LANES);
                    term += S::F32_LANES;
                }
                if term < end {
                    add_terms(simd, &mut sums, a, b, term, end - term);
                }
            }
            for row in 0..ROWS {
                for column in 0..C {
                    totals[row][column] += simd.reduce_sum_f32s(sums[row][column]);
                }
            }
        }
        for (row, totals) in rows.into_iter().zip(totals) {
            for (offset, total) in self.columns[1][column..].iter().zip(totals) {
                // SAFETY: the element is in this block.
                unsafe { *out.wrapping_offset(self.rows[1][row] + offset) = total }
            }
        }
        C
    }
}

/// # Safety
/// Each of `a` and `b` must hold `width` elements from `term` on.
#[inline(always)]
#[allow(
    clippy::needless_range_loop,
    reason = "the compiler unrolls these, and keeps all in registers"
)]
unsafe fn add_terms<S: Simd, T: Widened, const C: usize>(
    simd: S,
    sums: &mut [[S::f32s; C]; ROWS],
    a: [*const T; ROWS],
    b: [*const f32; C],
    term: usize,
    width: usize,
) {
    for row in 0..ROWS {
        for column in 0..C {
            // SAFETY: the caller vouches for them.
            let (a, b) = unsafe {
                (T::load(simd, a[row].add(term), width), load(simd, b[column].add(term), width))
            };
            sums[row][column] = simd.mul_add_e_f32s(a, b, sums[row][column]);
        }
    }
}
