//! Runs a contraction block by block: packs `B`, multiplies tiles, and lays the result out.

use super::blocking::{Blocking, OutputBlock, Streamed};
use super::destination::Destination;
use super::factor::Factor;
use super::lookahead::Lookahead;
use super::mapping::{GemmMapping, Vectorization};
use super::packing::{Packer, spaced};
use super::tile::{self, Product, Tile};
use super::{A, B, OUT};
use crate::KernelError;
use crate::loops::block;
use crate::scratch::AlignedBuffer;
use crate::threads::Team;
use pulp::Simd;
use std::cell::RefCell;
use std::ops::Range;

/// An epilogue waits for this many elements, which are still in the first-level cache.
const EPILOGUE_ELEMENTS: usize = 2048;

thread_local! {
    /// Kept from call to call, since fresh pages cost more than most blocks do.
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

#[derive(Default)]
struct Scratch {
    packer: Packer,
    staged: AlignedBuffer,
    /// The offsets in `A` of the block's rows, and of its terms along the depth.
    a_rows: Vec<isize>,
    a_depth: Vec<isize>,
    /// Where tiles store each row.
    out_rows: Vec<isize>,
    lookahead: Lookahead,
    /// The offsets of the runs that it aims at.
    ahead: Vec<isize>,
}

/// One nest of a contraction, or one item of its batch.
#[derive(Clone, Copy)]
pub(super) struct Blocked<'a, S> {
    simd: S,
    mapping: &'a GemmMapping,
    a: Factor,
    b: Factor,
    out: Destination<'a>,
    run_tile: unsafe fn(&Tile, S),
}

impl<'a, S: Simd> Blocked<'a, S> {
    /// `factors` are in the call's order. A narrow one must be contiguous: along the depth if it is `A`,
    /// and else along the columns.
    pub fn new<P: Product>(
        simd: S,
        mapping: &'a GemmMapping,
        factors: [Factor; 2],
        out: Destination<'a>,
    ) -> Self {
        let [a, b] = if mapping.is_swapped { [factors[1], factors[0]] } else { factors };
        // SAFETY: its caller makes the promises of `Tile::run`.
        Self { simd, mapping, a, b, out, run_tile: |tile, simd| unsafe { tile.run::<S, P>(simd) } }
    }

    /// # Safety
    /// The mapping's axes must stay within the buffers, and write no element twice.
    pub unsafe fn run(&self, team: Team) -> Result<(), KernelError> {
        let blocking = &Blocking::new::<S>(self.mapping, self.b.widen.is_some(), team.size);
        team.try_share(0..blocking.count(self.mapping), |tasks| {
            SCRATCH.with_borrow_mut(|scratch| {
                scratch.packer.forget();
                let mut worker = Worker { job: *self, whole: self, blocking, scratch, terms: None };
                for task in tasks {
                    // SAFETY: a task is a part of the mapping's axes, and no other task has it.
                    unsafe { worker.run(&blocking.task(self.mapping, task))? }
                }
                Ok(())
            })
        })
    }

    fn item(&self, item: usize) -> Self {
        let [a, b, out] = self.mapping.batch.offsets_at(item);
        Self { a: self.a.moved(a), b: self.b.moved(b), out: self.out.moved(out), ..*self }
    }
}

/// One thread's work on one contraction. Each unsafe function needs its task and its terms to be the mapping's.
struct Worker<'a, S> {
    whole: &'a Blocked<'a, S>,
    /// The item of the batch that its task is in.
    job: Blocked<'a, S>,
    blocking: &'a Blocking,
    scratch: &'a mut Scratch,
    /// The first term for which `a_depth` is filled in, so that it can be reused.
    terms: Option<usize>,
}

/// A block of `B`, as tiles read it.
struct Panels {
    start: *const f32,
    /// From one term to the next, and from one panel to the next.
    stride: isize,
    step: usize,
}

impl<S: Simd> Worker<'_, S> {
    unsafe fn run(&mut self, task: &OutputBlock) -> Result<(), KernelError> {
        self.job = self.whole.item(task.item);
        let Self { job: Blocked { simd, mapping, out: destination, .. }, blocking, .. } = *self;
        let Scratch { staged, a_rows, out_rows, .. } = &mut *self.scratch;
        mapping.rows.tabulate(A, task.rows.clone(), a_rows);
        let out = if blocking.writes_in_place {
            mapping.rows.tabulate(OUT, task.rows.clone(), out_rows);
            destination.start.wrapping_add(task.columns.start)
        } else {
            spaced(out_rows, task.rows.len(), blocking.width);
            staged.room(task.rows.len() * blocking.width)?.as_mut_ptr()
        };
        for index in 0..mapping.depth.length.div_ceil(blocking.depth).max(1) {
            // SAFETY: the terms are the mapping's, and `out` has room for the task's block.
            unsafe { self.multiply(out, task, block(index, blocking.depth, mapping.depth.length))? }
        }
        if !blocking.writes_in_place {
            let Scratch { packer, out_rows, .. } = self.scratch;
            // SAFETY: the tiles have filled the staged block.
            unsafe { packer.unstage(simd, mapping, task, (out, out_rows), destination) }
        }
        Ok(())
    }

    /// Adds these terms to the block at `out`. The first terms overwrite it.
    unsafe fn multiply(
        &mut self,
        out: *mut f32,
        task: &OutputBlock,
        terms: Range<usize>,
    ) -> Result<(), KernelError> {
        let Self { job: Blocked { simd, mapping, out: destination, .. }, blocking, .. } = *self;
        // SAFETY: the caller's promise.
        let (a, b) = unsafe { (self.locate_a(task, &terms)?, self.locate_b(task, &terms)?) };
        self.look_ahead_in_b(task, &terms);
        let finishes = blocking.writes_in_place && terms.end == mapping.depth.length;
        let (mut row, mut finished, count) = (0, 0, task.rows.len());
        while row < count {
            let rows = row..row + tile::height(count - row, blocking.tile_rows);
            row = rows.end;
            self.look_ahead_in_a(task, &terms, row);
            // SAFETY: the rows are the task's.
            unsafe { self.multiply_strip((a, &b, out), task, rows, &terms)? };
            if finishes
                && (row == count || (row - finished) * task.columns.len() >= EPILOGUE_ELEMENTS)
            {
                let run = |start: &isize| (start + task.columns.start as isize, task.columns.len());
                // SAFETY: these rows are complete.
                unsafe {
                    destination.finish(simd, self.scratch.out_rows[finished..row].iter().map(run))
                };
                finished = row;
            }
        }
        Ok(())
    }

    /// Runs the tiles of these of the task's rows.
    unsafe fn multiply_strip(
        &mut self,
        (mut a, b, out): (*const f32, &Panels, *mut f32),
        task: &OutputBlock,
        rows: Range<usize>,
        terms: &Range<usize>,
    ) -> Result<(), KernelError> {
        let Self { job: Blocked { simd, mapping, a: factor, run_tile, .. }, blocking, .. } = *self;
        let Scratch { packer, a_rows, a_depth, out_rows, lookahead, .. } = &mut *self.scratch;
        let mut a_rows = &a_rows[rows.clone()];
        if let Some(widen) = factor.widen {
            // SAFETY: the terms of each row are contiguous.
            (a, a_rows) = unsafe {
                packer.widen_rows(widen, factor.moved(terms.start as isize), a_rows, terms.len())?
            };
        }
        let is_lanewise = mapping.kind == Vectorization::Lanewise;
        for (index, column) in (0..task.columns.len()).step_by(blocking.panel).enumerate() {
            let tile = Tile {
                a: a.wrapping_add(if is_lanewise { task.columns.start + column } else { 0 }),
                a_rows,
                a_depth,
                b: b.start.wrapping_add(index * b.step),
                b_stride: b.stride,
                out: out.wrapping_add(column),
                out_rows: &out_rows[rows.clone()],
                width: blocking.panel.min(task.columns.len() - column),
                adds: terms.start > 0,
                ahead: lookahead.next_share(),
            };
            // SAFETY: the tables are those of the task. `B` has whole vectors, in place or packed.
            unsafe { run_tile(&tile, simd) }
        }
        Ok(())
    }

    /// Fills in `a_rows` and `a_depth`, packing `A` if need be. Returns the pointer that they are
    /// relative to.
    unsafe fn locate_a(
        &mut self,
        task: &OutputBlock,
        terms: &Range<usize>,
    ) -> Result<*const f32, KernelError> {
        let Blocked { simd, mapping, a, .. } = self.job;
        let Scratch { a_rows, a_depth, packer, .. } = self.scratch;
        if self.blocking.packs_a {
            // SAFETY: the caller's promise.
            return unsafe {
                packer.pack_a(simd, mapping, a.start.cast(), [&task.rows, terms], [a_rows, a_depth])
            };
        }
        if self.terms.replace(terms.start) != Some(terms.start) {
            match a.widen {
                Some(_) => spaced(a_depth, terms.len(), 1),
                None => mapping.depth.tabulate(A, terms.clone(), a_depth),
            }
        }
        Ok(a.start.cast())
    }

    unsafe fn locate_b(
        &mut self,
        task: &OutputBlock,
        terms: &Range<usize>,
    ) -> Result<Panels, KernelError> {
        let (Blocked { simd, mapping, b, .. }, panel) = (self.job, self.blocking.panel);
        if let Some(stride) = self.blocking.b_stride {
            let start =
                terms.start as isize * stride + mapping.columns.offsets_at(task.columns.start)[B];
            return Ok(Panels { start: b.at(start).cast(), stride, step: panel });
        }
        let (packer, ranges) = (&mut self.scratch.packer, [&task.columns, terms]);
        if let Some(widen) = b.widen {
            // SAFETY: the caller's promise.
            let (start, stride) = unsafe { packer.widen_b(widen, mapping, b, ranges)? };
            return Ok(Panels { start, stride: stride as isize, step: panel });
        }
        // SAFETY: the caller's promise.
        let start = unsafe { packer.pack_b(simd, mapping, b.start.cast(), ranges, panel)? };
        Ok(Panels { start, stride: panel as isize, step: panel * terms.len() })
    }

    /// Has the next strip's tiles fetch the same terms of the rows from `next` on, in this task or the one after.
    fn look_ahead_in_a(&mut self, task: &OutputBlock, terms: &Range<usize>, next: usize) {
        let Self { job: Blocked { mapping, a, .. }, blocking, .. } = *self;
        if blocking.streamed == Some(Streamed::A) {
            let Scratch { lookahead, ahead, .. } = &mut *self.scratch;
            let first = task.rows.start + next;
            mapping.rows.tabulate(
                A,
                first..mapping.rows.length.min(first + blocking.tile_rows),
                ahead,
            );
            let starts = ahead.iter().map(|row| a.at(row + terms.start as isize));
            lookahead.aim(
                starts,
                terms.len() * a.width,
                task.columns.len().div_ceil(blocking.panel),
            );
        }
    }

    /// Has this block's tiles fetch the next block, in this task or the one after.
    fn look_ahead_in_b(&mut self, task: &OutputBlock, terms: &Range<usize>) {
        let Self { job: Blocked { mapping, b, .. }, blocking, .. } = *self;
        let Scratch { lookahead, ahead, .. } = &mut *self.scratch;
        lookahead.clear();
        let next = blocking
            .next_block(mapping, task, terms)
            .filter(|_| blocking.streamed == Some(Streamed::B));
        let Some([columns, terms]) = next else { return };
        let mut sides = [(&mapping.columns, columns), (&mapping.depth, terms)];
        if mapping.columns.run(B) == 1 {
            sides.reverse();
        }
        let [(along, run), (across, runs)] = sides;
        let joined =
            if across.constant_stride(B) == Some(run.len() as isize) { runs.len() } else { 1 };
        across.tabulate(B, runs.start..runs.end + 1 - joined, ahead);
        let b = b.moved(along.offsets_at(run.start)[B]);
        let tiles = task.rows.len().div_ceil(blocking.tile_rows)
            * task.columns.len().div_ceil(blocking.panel);
        lookahead.aim(ahead.iter().map(|&start| b.at(start)), joined * run.len() * b.width, tiles);
    }
}
