//! The blocks that a thread keeps in its cache, and their products.

use super::KEYS;
use super::plan::BUFFERS;
use crate::contraction::prefetch;
use crate::contraction::tile::{self, Outer, ROWS, Tile};
use crate::scratch::AlignedBuffer;
use crate::{Axis, KernelError, MatrixLayout, copy_matrix};
use pulp::Simd;
use std::array::from_fn;
use std::cell::RefCell;

/// The elements in a line of the cache. Any vector divides it.
pub(super) const LINE: usize = 16;
/// The most terms of a product that are summed in registers.
const DEPTH: usize = 128;

thread_local! {
    /// Kept from call to call, since fresh pages cost more than a short sequence does.
    static SCRATCH: RefCell<AlignedBuffer> = RefCell::default();
}

/// Runs `work` with matrices of these rows and columns, whatever they hold.
pub(super) fn with_matrices<const N: usize>(
    shapes: [[usize; 2]; N],
    work: impl FnOnce([Matrix; N]),
) -> Result<(), KernelError> {
    // An odd number of lines spreads the rows over all the cache's sets.
    let shapes = shapes.map(|[rows, columns]| (rows, (columns.div_ceil(LINE) | 1) * LINE));
    SCRATCH.with_borrow_mut(|scratch| {
        let mut room = scratch.room(shapes.iter().map(|(rows, stride)| rows * stride).sum())?;
        work(shapes.map(|(rows, stride)| Matrix {
            elements: room.split_off_mut(..rows * stride).unwrap_or_default(),
            stride,
        }));
        Ok(())
    })
}

/// A row-major matrix, whose rows have room for whole vectors.
pub(super) struct Matrix<'a> {
    elements: &'a mut [f32],
    pub stride: usize,
}

/// The rows of an operand, as they lie.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    elements: &'a [f32],
    columns: usize,
    column_stride: usize,
}

impl<'a> Source<'a> {
    pub fn new(elements: &'a [f32], columns: &Axis<BUFFERS>, buffer: usize) -> Self {
        Self { elements, columns: columns.size, column_stride: columns.strides[buffer] as usize }
    }

    /// Fetches the row at `start`, which need not exist.
    #[inline(always)]
    pub fn prefetch(&self, start: isize) {
        let row = self.elements.as_ptr().wrapping_offset(start);
        (0..self.columns).step_by(LINE).for_each(|first| prefetch(row.wrapping_add(first)));
    }
}

impl Matrix<'_> {
    #[inline(always)]
    pub fn row(&mut self, row: usize, length: usize) -> &mut [f32] {
        &mut self.elements[row * self.stride..][..length]
    }

    /// Where `row` starts.
    pub fn at(&mut self, row: usize) -> *mut f32 {
        self.elements[row * self.stride..].as_mut_ptr()
    }

    /// Its rows from this one on.
    pub fn factor(&self, row: usize) -> StridedMatrix {
        StridedMatrix {
            start: self.elements[row * self.stride..].as_ptr(),
            strides: [self.stride, 1],
        }
    }

    /// Copies the rows of `source` that start at `starts`, times `scale`.
    pub fn pack<S: Simd>(
        &mut self,
        simd: S,
        source: Source,
        starts: impl Iterator<Item = isize>,
        scale: f32,
    ) {
        let Source { elements, columns, column_stride } = source;
        simd.vectorize(
            #[inline(always)]
            || {
                for (row, start) in starts.enumerate() {
                    let (from, to) = (&elements[start as usize..], self.row(row, columns));
                    if column_stride == 1 {
                        let (to, to_rest) = S::as_mut_simd_f32s(to);
                        let (from, rest) = S::as_simd_f32s(&from[..columns]);
                        for (to, &from) in to.iter_mut().zip(from) {
                            *to = simd.mul_f32s(from, simd.splat_f32s(scale));
                        }
                        to_rest.iter_mut().zip(rest).for_each(|(to, from)| *to = from * scale);
                    } else {
                        for (column, to) in to.iter_mut().enumerate() {
                            *to = from[column * column_stride] * scale;
                        }
                    }
                }
            },
        );
    }

    /// Copies up to [`KEYS`] rows of `source`, `step` apart, to its columns.
    ///
    /// # Safety
    /// They must lie within the source, and fit.
    pub unsafe fn pack_transposed(
        &mut self,
        source: Source,
        start: isize,
        step: isize,
        count: usize,
    ) {
        let (sources, targets) = (spaced::<KEYS>(step as usize), spaced::<KEYS>(1));
        let (across, down) = (spaced::<LINE>(source.column_stride), spaced::<LINE>(self.stride));
        for first in (0..source.columns).step_by(LINE) {
            let rows = LINE.min(source.columns - first);
            let from = MatrixLayout { rows: &across[..rows], columns: &sources[..count] };
            let to = MatrixLayout { rows: &down[..rows], columns: &targets[..count] };
            let elements = &source.elements[start as usize + first * source.column_stride..];
            // SAFETY: the caller's promise.
            unsafe { copy_matrix(elements.as_ptr(), from, self.at(first), to) }
        }
    }
}

pub(super) fn spaced<const N: usize>(step: usize) -> [isize; N] {
    from_fn(|index| index.wrapping_mul(step) as isize)
}

#[derive(Clone, Copy)]
pub(super) struct StridedMatrix {
    pub start: *const f32,
    /// Of its rows and its columns.
    pub strides: [usize; 2],
}

impl StridedMatrix {
    pub fn transposed(self) -> Self {
        Self { strides: [self.strides[1], self.strides[0]], ..self }
    }
}

/// `left` times `right`, with this many rows, terms and columns.
pub(super) struct MatrixProduct {
    pub left: StridedMatrix,
    pub right: StridedMatrix,
    pub sizes: [usize; 3],
}

impl MatrixProduct {
    /// # Safety
    /// As for [`Self::add_to`], with the rows of `out`.
    pub unsafe fn write_to<S: Simd>(&self, simd: S, out: &mut Matrix) {
        let stride = out.stride;
        // SAFETY: the caller's promise.
        unsafe { self.run(simd, out.at(0), |row| (row * stride) as isize, false) }
    }

    /// Adds each row of the product to `out`, at the offset that `place` gives.
    ///
    /// # Safety
    /// Both factors must have these sizes, and the rows of the right one must be whole vectors with
    /// no gaps. The rows of `out` must be writable by this thread.
    pub unsafe fn add_to<S: Simd>(&self, simd: S, out: *mut f32, place: impl Fn(usize) -> isize) {
        // SAFETY: the caller's promise.
        unsafe { self.run(simd, out, place, true) }
    }

    unsafe fn run<S: Simd>(
        &self,
        simd: S,
        out: *mut f32,
        place: impl Fn(usize) -> isize,
        adds: bool,
    ) {
        let Self { left, right, sizes: [rows, terms, columns] } = *self;
        let (a_rows, a_depth) = (spaced::<ROWS>(left.strides[0]), spaced::<DEPTH>(left.strides[1]));
        let panel = tile::most_vectors::<S>() * S::F32_LANES;
        for column in (0..columns).step_by(panel) {
            for term in (0..terms).step_by(DEPTH) {
                let mut row = 0;
                while row < rows {
                    let height = tile::height(rows - row, ROWS);
                    let out_rows: [_; ROWS] = from_fn(|index| place(row + index.min(height - 1)));
                    let tile = Tile {
                        a: left.start.wrapping_add(row * left.strides[0] + term * left.strides[1]),
                        a_rows: &a_rows[..height],
                        a_depth: &a_depth[..DEPTH.min(terms - term)],
                        b: right.start.wrapping_add(term * right.strides[0] + column),
                        b_stride: right.strides[0] as isize,
                        out: out.wrapping_add(column),
                        out_rows: &out_rows[..height],
                        width: panel.min(columns - column),
                        adds: adds || term > 0,
                        ahead: &[],
                    };
                    // SAFETY: the tile is a part of the product.
                    unsafe { tile.run::<S, Outer>(simd) }
                    row += height;
                }
            }
        }
    }
}
