//! Runs a contraction block by block: packs `B`, multiplies tiles, and lays the result out.

use super::blocking::{Blocking, LINE};
use super::mapping::{GemmMapping, Vectorization};
use super::matrix::{self, MatrixLayout};
use super::tile::{self, Tile};
use super::{A, B, BasePointers, OUT};
use crate::KernelError;
use crate::loops::block;
use crate::scratch::AlignedBuffer;
use crate::threads::Team;
use pulp::Simd;
use std::cell::RefCell;
use std::ops::Range;

thread_local! {
    /// Kept from call to call, since fresh pages cost more than most blocks do.
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

#[derive(Default)]
struct Scratch {
    packed_a: AlignedBuffer,
    packed_b: AlignedBuffer,
    staged: AlignedBuffer,
    /// The offsets in `A` of the block's rows, and of its terms along the depth.
    a_rows: Vec<isize>,
    a_depth: Vec<isize>,
    /// Where tiles store each row.
    out_rows: Vec<isize>,
    /// The row and column offsets of a copy's source and destination.
    tables: [Vec<isize>; 4],
}

/// A block of the output.
struct OutputBlock {
    item: usize,
    columns: Range<usize>,
    rows: Range<usize>,
}

/// # Safety
/// The mapping's axes must stay within the buffers, and write no element twice.
pub(super) unsafe fn run<S: Simd>(
    simd: S,
    mapping: &GemmMapping,
    buffers: BasePointers,
    team: Team,
) -> Result<(), KernelError> {
    let blocking = Blocking::new(mapping, S::F32_LANES, tile::most_vectors::<S>(), team.size);
    let down = mapping.rows.length.div_ceil(blocking.height);
    let across = mapping.columns.length.div_ceil(blocking.width);
    let tasks = (0..mapping.batch.length * across * down).map(|task| OutputBlock {
        item: task / down / across,
        columns: block(task / down % across, blocking.width, mapping.columns.length),
        rows: block(task % down, blocking.height, mapping.rows.length),
    });
    let buffers = &buffers;
    team.try_share(tasks, |tasks| {
        SCRATCH.with_borrow_mut(|scratch| {
            let mut worker = Worker { simd, mapping, blocking, scratch, terms: None, packed: None };
            for task in tasks {
                // SAFETY: a task is a part of the mapping's axes, and no other task has it.
                unsafe { worker.run(buffers.moved(mapping.batch.offsets_at(task.item)), &task)? }
            }
            Ok(())
        })
    })
}

/// One thread's work on one contraction. Each unsafe function needs `buffers` to point at the
/// task's batch item.
struct Worker<'a, S> {
    simd: S,
    mapping: &'a GemmMapping,
    blocking: Blocking,
    scratch: &'a mut Scratch,
    /// The first term for which `a_depth` is filled in, so that it can be reused.
    terms: Option<usize>,
    /// Identifies the block that `packed_b` holds: its start in `B`, first column and first term.
    packed: Option<(*const f32, usize, usize)>,
}

impl<S: Simd> Worker<'_, S> {
    unsafe fn run(&mut self, buffers: BasePointers, task: &OutputBlock) -> Result<(), KernelError> {
        let Self { mapping, blocking, .. } = *self;
        let Scratch { staged, a_rows, out_rows, .. } = &mut *self.scratch;
        mapping.rows.tabulate(A, task.rows.clone(), a_rows);
        let out = if blocking.writes_in_place {
            mapping.rows.tabulate(OUT, task.rows.clone(), out_rows);
            buffers.out.wrapping_add(task.columns.start)
        } else {
            spaced(out_rows, task.rows.len(), blocking.width);
            staged.room(task.rows.len() * blocking.width)?.as_mut_ptr()
        };
        for index in 0..mapping.depth.length.div_ceil(blocking.depth).max(1) {
            let terms = block(index, blocking.depth, mapping.depth.length);
            // SAFETY: the terms are the mapping's, and `out` has room for the task's block.
            unsafe { self.multiply(BasePointers { out, ..buffers }, task, terms)? }
        }
        if !blocking.writes_in_place {
            // SAFETY: the tiles have filled the staged block.
            unsafe { self.unstage(out, buffers.out, task) }
        }
        Ok(())
    }

    /// Adds these terms to the block at `buffers.out`. The first terms overwrite it.
    unsafe fn multiply(
        &mut self,
        buffers: BasePointers,
        task: &OutputBlock,
        terms: Range<usize>,
    ) -> Result<(), KernelError> {
        let Self { simd, mapping, blocking: Blocking { panel, b_stride, .. }, .. } = *self;
        // SAFETY: the rows and the terms are the mapping's.
        let a = unsafe { self.locate_a(buffers.a, task, &terms)? };
        let (b, b_stride, panel_step) = match b_stride {
            Some(step) => {
                let start =
                    terms.start as isize * step + mapping.columns.offsets_at(task.columns.start)[B];
                (buffers.b.wrapping_offset(start), step, panel)
            }
            None => {
                // SAFETY: the columns and the terms are the mapping's.
                let packed = unsafe { self.pack(buffers.b, task, &terms)? };
                (packed, panel as isize, panel * terms.len())
            }
        };
        let is_lanewise = mapping.kind == Vectorization::Lanewise;
        let Scratch { a_rows, a_depth, out_rows, .. } = &*self.scratch;
        let mut row = 0;
        while row < a_rows.len() {
            let height = tile::height(a_rows.len() - row);
            for (index, column) in (0..task.columns.len()).step_by(panel).enumerate() {
                let along = if is_lanewise { task.columns.start + column } else { 0 };
                let tile = Tile {
                    a: a.wrapping_add(along),
                    a_rows: &a_rows[row..row + height],
                    a_depth,
                    b: b.wrapping_add(index * panel_step),
                    b_stride,
                    out: buffers.out.wrapping_add(column),
                    out_rows: &out_rows[row..row + height],
                    width: panel.min(task.columns.len() - column),
                    adds: terms.start > 0,
                };
                // SAFETY: the tables are those of the task. `B` has whole vectors, in place or packed.
                unsafe { tile.run(simd, is_lanewise) }
            }
            row += height;
        }
        Ok(())
    }

    /// Fills in `a_rows` and `a_depth`, packing `A` if need be. Returns the pointer that they are
    /// relative to.
    unsafe fn locate_a(
        &mut self,
        a: *const f32,
        task: &OutputBlock,
        terms: &Range<usize>,
    ) -> Result<*const f32, KernelError> {
        let Scratch { a_rows, a_depth, packed_a, tables: [from_rows, from_columns, ..], .. } =
            self.scratch;
        if !self.blocking.packs_a {
            if self.terms.replace(terms.start) != Some(terms.start) {
                self.mapping.depth.tabulate(A, terms.clone(), a_depth);
            }
            return Ok(a);
        }
        // A stride of an odd number of cache lines spreads the terms over all the cache's sets.
        let step = (task.rows.len().div_ceil(LINE) | 1) * LINE;
        self.mapping.depth.tabulate(A, terms.clone(), from_rows);
        self.mapping.rows.tabulate(A, task.rows.clone(), from_columns);
        spaced(a_depth, terms.len(), step);
        spaced(a_rows, task.rows.len(), 1);
        let (from, packed) = (
            MatrixLayout { rows: from_rows, columns: from_columns },
            packed_a.room(terms.len() * step)?.as_mut_ptr(),
        );
        // SAFETY: one layout is the mapping's, and the other lies within the room made above.
        unsafe {
            matrix::copy(
                self.simd,
                a,
                from,
                packed,
                MatrixLayout { rows: a_depth, columns: a_rows },
            )
        };
        Ok(packed)
    }

    /// Packs a block of `B` into panels. The lanes past its last column are undefined.
    unsafe fn pack(
        &mut self,
        b: *const f32,
        task: &OutputBlock,
        terms: &Range<usize>,
    ) -> Result<*const f32, KernelError> {
        let Blocking { panel, width, .. } = self.blocking;
        let packed = self.scratch.packed_b.room(width * terms.len())?.as_mut_ptr();
        let wanted = (b, task.columns.start, terms.start);
        if self.packed.replace(wanted) != Some(wanted) {
            let [from_rows, from_columns, to_rows, to_columns] = &mut self.scratch.tables;
            self.mapping.depth.tabulate(B, terms.clone(), from_rows);
            self.mapping.columns.tabulate(B, task.columns.clone(), from_columns);
            spaced(to_rows, terms.len(), panel);
            if self.mapping.depth.group > 1 {
                sort_together(from_rows, to_rows);
            }
            to_columns.clear();
            for start in (0..width / panel).map(|index| (index * panel * terms.len()) as isize) {
                to_columns.extend(start..start + panel as isize);
            }
            to_columns.truncate(task.columns.len());
            let from = MatrixLayout { rows: from_rows, columns: from_columns };
            // SAFETY: one layout is the mapping's, and the other lies within the room made above.
            unsafe {
                matrix::copy(
                    self.simd,
                    b,
                    from,
                    packed,
                    MatrixLayout { rows: to_rows, columns: to_columns },
                )
            }
        }
        Ok(packed)
    }

    unsafe fn unstage(&mut self, staged: *const f32, out: *mut f32, task: &OutputBlock) {
        let Scratch { out_rows, tables: [from_columns, to_rows, to_columns, _], .. } = self.scratch;
        spaced(from_columns, task.columns.len(), 1);
        self.mapping.rows.tabulate(OUT, task.rows.clone(), to_rows);
        self.mapping.columns.tabulate(OUT, task.columns.clone(), to_columns);
        if self.mapping.rows.group > 1 {
            sort_together(to_rows, out_rows);
        }
        let from = MatrixLayout { rows: out_rows, columns: from_columns };
        // SAFETY: one layout is the staged block, and the other is the task's own part of the output.
        unsafe {
            matrix::copy(
                self.simd,
                staged,
                from,
                out,
                MatrixLayout { rows: to_rows, columns: to_columns },
            )
        }
    }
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

fn spaced(table: &mut Vec<isize>, count: usize, step: usize) {
    table.clear();
    table.extend((0..count).map(|index| (index * step) as isize));
}
