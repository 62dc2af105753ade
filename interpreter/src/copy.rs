//! Copies elements between any two strided layouts.

use crate::memory::Shared;
use crate::threads::team;
use crate::view::View;
use itertools::izip;
use opwright_kernels::{Axis, Loops, MatrixLayout, block, copy_matrix};
use smallvec::SmallVec;

/// An axis's strides are in bytes: first in the target, and then in the source.
const TO: usize = 0;
const FROM: usize = 1;

/// The rows and the columns of the blocks in which a transpose goes.
const SIDE: usize = 128;
/// Below this length, a loop costs more to start than to run.
pub(crate) const SHORTEST_RUN: usize = 8;
const BYTES_PER_CYCLE: f64 = 8.0;

/// Outermost first.
pub(crate) type CopyAxes = SmallVec<[Axis<2>; 3]>;

/// Evaluates `$body` with `$T` as a type of this many bytes.
macro_rules! with_width {
    ($width:expr, $T:ident => $body:expr) => {
        match $width {
            1 => {
                type $T = u8;
                $body
            }
            2 => {
                type $T = u16;
                $body
            }
            4 => {
                type $T = u32;
                $body
            }
            8 => {
                type $T = u64;
                $body
            }
            _ => {
                type $T = [u64; 2];
                $body
            }
        }
    };
}
pub(crate) use with_width;

/// Joins each axis that continues the one within it on both sides.
pub(crate) fn merge(axes: &mut CopyAxes) {
    axes.dedup_by(|inner, outer| {
        let continues = outer.strides == inner.strides.map(|stride| stride * inner.size as isize);
        if continues {
            *outer = Axis { size: outer.size * inner.size, strides: inner.strides };
        }
        continues
    });
}

/// A planned copy from one view to another of the same sizes, whose axes lie in their order.
pub(crate) struct StridedCopy {
    axes: CopyAxes,
    width: usize,
    bytes: usize,
    is_transpose: bool,
}

impl StridedCopy {
    pub fn new(to: &View, from: &View) -> Self {
        let axis = |(&size, &to, &from): (&i64, &i64, &i64)| Axis {
            size: size as usize,
            strides: [to as isize, from as isize],
        };
        let all = izip!(&from.sizes, &to.strides, &from.strides).map(axis);
        let mut axes: CopyAxes = all.filter(|axis| axis.size != 1).collect();
        merge(&mut axes);
        let is_transpose = from.count() >= 256 && from.is_transposed();
        Self { axes, width: from.width(), bytes: from.bytes(), is_transpose }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// # Safety
    /// The pointers must be the first elements of views with the planned strides, which do not overlap.
    pub unsafe fn run(&self, to: *mut u8, from: *const u8) {
        if self.is_transpose {
            // SAFETY: the caller's promise.
            return unsafe { self.transpose(Shared(to), Shared(from.cast_mut())) };
        }
        let team = team(self.bytes as f64 / BYTES_PER_CYCLE);
        if team.size == 1 {
            // SAFETY: the caller's promise.
            return unsafe { self.run_alone(to, from) };
        }
        let tasks = 4 * team.size;
        let place = self.axes.iter().position(|axis| axis.size >= tasks).unwrap_or(0);
        let (axis, to, from) = (self.axes[place], Shared(to), Shared(from.cast_mut()));
        let each = axis.size.div_ceil(tasks);
        team.share(0..axis.size.div_ceil(each), |tasks| {
            let mut axes = self.axes.clone();
            for own in tasks.map(|task| block(task, each, axis.size)) {
                let starts = axis.strides.map(|stride| stride * own.start as isize);
                axes[place].size = own.len();
                // SAFETY: this is a part of the copy, and no other task has it.
                unsafe { copy_axes(to.at(starts[TO]), from.at(starts[FROM]), &axes, self.width) }
            }
        });
    }

    /// The same, on this thread.
    ///
    /// # Safety
    /// As for [`run`](Self::run).
    pub unsafe fn run_alone(&self, to: *mut u8, from: *const u8) {
        if self.bytes > 0 {
            // SAFETY: the caller's promise.
            unsafe { copy_axes(to, from, &self.axes, self.width) }
        }
    }

    /// Goes block by block through a matrix, whose columns are neighbours in the target, and whose
    /// rows are so in the source.
    unsafe fn transpose(&self, to: Shared, from: Shared) {
        let (rows, columns) = self.as_matrix();
        let width = if columns.length < 2 * SIDE { columns.length } else { SIDE };
        let (height, across) =
            ((SIDE * SIDE / width).next_multiple_of(16), columns.length.div_ceil(width));
        let tasks = 0..rows.length.div_ceil(height) * across;
        team(2.0 * self.bytes as f64 / BYTES_PER_CYCLE).share(tasks, |tasks| {
            let mut tables: [[Vec<isize>; 2]; 2] = Default::default();
            for task in tasks {
                for (side, [row_table, column_table]) in tables.iter_mut().enumerate() {
                    rows.tabulate(side, block(task / across, height, rows.length), row_table);
                    columns.tabulate(side, block(task % across, width, columns.length), column_table);
                }
                let [target, source] = tables.each_ref().map(|[rows, columns]| MatrixLayout { rows, columns });
                // SAFETY: this is a part of the copy, and no other task has it.
                unsafe {
                    match self.width {
                        4 => copy_matrix(from.at(0).cast(), source, to.at(0).cast(), target),
                        width => with_width!(width, T => copy_block::<T>(from.at(0).cast(), source, to.at(0).cast(), target)),
                    }
                }
            }
        });
    }

    /// The rows and the columns, with strides in elements.
    fn as_matrix(&self) -> (Loops<2>, Loops<2>) {
        let nearest = |axis: &Axis<2>| axis.strides[FROM].unsigned_abs().wrapping_sub(1);
        let innermost =
            (0..self.axes.len()).min_by_key(|&place| nearest(&self.axes[place])).unwrap_or(0);
        let (mut split, mut count) = (self.axes.len(), 1);
        while split > innermost + 1 && count < 16 {
            split -= 1;
            count *= self.axes[split].size;
        }
        let in_elements = |axis: &Axis<2>| Axis {
            strides: axis.strides.map(|stride| stride / self.width as isize),
            ..*axis
        };
        let (rows, columns) = self.axes.split_at(split);
        (
            Loops::new(rows.iter().map(in_elements), FROM),
            Loops::new(columns.iter().map(in_elements), TO),
        )
    }
}

/// # Safety
/// Both layouts must lie within their memory.
pub(crate) unsafe fn copy_block<T: Copy>(
    source: *const T,
    from: MatrixLayout,
    target: *mut T,
    to: MatrixLayout,
) {
    for (from_row, to_row) in from.rows.iter().zip(to.rows) {
        for (from_column, to_column) in from.columns.iter().zip(to.columns) {
            // SAFETY: the caller's promise.
            unsafe { *target.offset(to_row + to_column) = *source.offset(from_row + from_column) }
        }
    }
}

/// # Safety
/// The axes must stay within both sides, which do not overlap.
pub(crate) unsafe fn copy_axes(to: *mut u8, from: *const u8, axes: &[Axis<2>], width: usize) {
    const ONE: Axis<2> = Axis { size: 1, strides: [0; 2] };
    let (rows, columns) = match *axes {
        [] => (ONE, ONE),
        [columns] => (ONE, columns),
        [rows, columns] => (rows, columns),
        [Axis { size, strides }, ref inner @ ..] => {
            for index in 0..size as isize {
                // SAFETY: the caller's promise.
                unsafe {
                    copy_axes(
                        to.offset(index * strides[TO]),
                        from.offset(index * strides[FROM]),
                        inner,
                        width,
                    )
                }
            }
            return;
        }
    };
    // SAFETY: the caller's promise.
    unsafe {
        with_width!(width, T => if columns.size < SHORTEST_RUN && rows.size >= SHORTEST_RUN {
            copy_columns::<T>(to.cast(), from.cast(), rows, columns)
        } else {
            copy_rows::<T>(to.cast(), from.cast(), rows, columns)
        })
    }
}

/// Goes down each column, in blocks of rows that stay in the cache.
///
/// # Safety
/// As for [`copy_axes`].
unsafe fn copy_columns<T: Copy>(to: *mut T, from: *const T, rows: Axis<2>, columns: Axis<2>) {
    for first in (0..rows.size).step_by(SIDE) {
        let starts = rows.strides.map(|stride| stride * first as isize);
        let part = Axis { size: SIDE.min(rows.size - first), ..rows };
        // SAFETY: the caller's promise.
        unsafe {
            copy_rows(to.byte_offset(starts[TO]), from.byte_offset(starts[FROM]), columns, part)
        }
    }
}

/// # Safety
/// As for [`copy_axes`].
unsafe fn copy_rows<T: Copy>(to: *mut T, from: *const T, rows: Axis<2>, columns: Axis<2>) {
    let is_run = |side: usize| {
        columns.strides[side] == size_of::<T>() as isize && columns.size >= SHORTEST_RUN
    };
    for row in 0..rows.size as isize {
        // SAFETY: the caller's promise.
        unsafe {
            let (to, from) = (
                to.byte_offset(row * rows.strides[TO]),
                from.byte_offset(row * rows.strides[FROM]),
            );
            if is_run(TO) && is_run(FROM) {
                to.copy_from_nonoverlapping(from, columns.size);
            } else if is_run(TO) && columns.strides[FROM] == 0 {
                std::slice::from_raw_parts_mut(to, columns.size).fill(*from);
            } else {
                for column in 0..columns.size as isize {
                    *to.byte_offset(column * columns.strides[TO]) =
                        *from.byte_offset(column * columns.strides[FROM]);
                }
            }
        }
    }
}
