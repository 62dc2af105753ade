//! Runs a fused loop, tile by tile, on as many threads as it is worth.

use super::{FusedLoop, Input, Reduction};
use crate::copy::{CopyAxes, copy_axes};
use crate::elements::Accumulation;
use crate::expression::TILE;
use crate::memory::Shared;
use crate::plan::Frame;
use crate::steps::Gathered;
use crate::threads::team;
use crate::{Memory, Result};
use itertools::izip;
use opwright_kernels::block;
use smallvec::SmallVec;
use std::cell::RefCell;
use std::ops::Range;

/// Enough that a thread which starts late, or runs slowly, holds nothing up.
const TASKS_PER_THREAD: usize = 4;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct CacheLine(#[allow(dead_code, reason = "it is read through pointers")] [u8; 64]);

thread_local! {
    static REGISTERS: RefCell<Vec<CacheLine>> = const { RefCell::new(Vec::new()) };
}

/// Where a run's tensors are.
struct RunAddresses {
    /// Each with its indices, if it is gathered.
    inputs: SmallVec<[(Shared, Shared); 8]>,
    /// Each with whether it overwrites an input.
    outputs: SmallVec<[(Shared, bool); 2]>,
}

impl FusedLoop {
    pub(super) fn run(&self, frame: &mut Frame) -> Result<()> {
        let located = |Input { address, gathered, .. }: &Input| {
            let indices = gathered
                .as_ref()
                .map_or(std::ptr::null_mut(), |each| frame.pointer(each.indices()));
            (Shared(frame.pointer(*address)), Shared(indices))
        };
        let inputs = self.inputs.iter().map(located).collect();
        let mut buffers = RunAddresses { inputs, outputs: SmallVec::new() };
        for output in &self.outputs {
            let reused = output.candidates.iter().find_map(|&old| frame.reuse(old, output.slot));
            let start = reused.map_or_else(|| frame.allocate(output.slot), Ok)?;
            buffers.outputs.push((Shared(start), reused.is_some()));
        }
        match &self.reduction {
            Some(reduction) => self.reduce(&buffers, reduction, frame.allocate(reduction.slot)?),
            None => {
                self.map(&buffers);
                Ok(())
            }
        }
    }

    fn map(&self, buffers: &RunAddresses) {
        let (team, tiles) = (team(self.cycles), self.tiling.counts.iter().product::<usize>());
        let each = if team.size > 1 { tiles.div_ceil(TASKS_PER_THREAD * team.size) } else { tiles };
        team.share(0..tiles.div_ceil(each), |tasks| {
            self.with_worker(buffers, |worker| {
                tasks.for_each(|task| worker.evaluate(block(task, each, tiles), |_, _| {}));
            });
        });
    }

    /// With few totals, the tiles of each are split into parts, whose totals are then reduced.
    fn reduce(&self, buffers: &RunAddresses, reduction: &Reduction, result: *mut u8) -> Result<()> {
        let (team, depth) = (team(self.cycles), self.tiling.depth);
        let groups = self.tiling.counts.iter().product::<usize>() / depth;
        let wanted = if team.size > 1 { TASKS_PER_THREAD * team.size } else { 1 };
        let (tiles_in_part, groups_in_task) =
            (depth.div_ceil(wanted.div_ceil(groups)), groups.div_ceil(wanted));
        let (parts, across) = (depth.div_ceil(tiles_in_part), groups.div_ceil(groups_in_task));
        let bytes = reduction.count * reduction.width;
        let partial = (parts > 1).then(|| Memory::allocate(parts * bytes)).transpose()?;
        let totals = Shared(partial.as_ref().map_or(result, Memory::start));
        team.share(0..parts * across, |tasks| {
            self.with_worker(buffers, |worker| {
                for task in tasks {
                    let (part, totals) = (
                        block(task / across, tiles_in_part, depth),
                        totals.at((task / across * bytes) as isize),
                    );
                    for group in block(task % across, groups_in_task, groups) {
                        worker.reduce(
                            reduction,
                            group * depth + part.start..group * depth + part.end,
                            totals,
                        );
                    }
                }
            });
        });
        // SAFETY: the parts have filled their rows, and the result is as long as one.
        partial.inspect(|partial| unsafe { reduction.join_parts(partial.start(), parts, result) });
        Ok(())
    }

    fn with_worker(&self, buffers: &RunAddresses, work: impl FnOnce(&mut Worker)) {
        let expression = &self.expression;
        let count = expression.inputs + expression.outputs + expression.registers;
        let each = expression.register_bytes(self.tiling.tile_elements());
        REGISTERS.with_borrow_mut(|registers| {
            let lines = count * each / size_of::<CacheLine>();
            if registers.len() < lines {
                registers.resize(lines, CacheLine([0; 64]));
            }
            let start = registers.as_mut_ptr().cast::<u8>();
            work(&mut Worker {
                fused: self,
                buffers,
                pointers: (0..count).map(|place| start.wrapping_add(place * each)).collect(),
                staged: SmallVec::from_elem((std::ptr::null_mut(), 0), self.inputs.len()),
                cursor: SmallVec::from_elem(0, self.tiling.counts.len()),
                tile: 0,
            });
        });
    }
}

/// One thread's work on one run of a loop.
struct Worker<'a> {
    fused: &'a FusedLoop,
    buffers: &'a RunAddresses,
    /// Each starts as a register. Those of dense inputs and outputs move from tile to tile.
    pointers: SmallVec<[*mut u8; 16]>,
    /// For each input, the start and the length of what its register holds.
    staged: SmallVec<[(*mut u8, usize); 8]>,
    /// The place in the grid of the tile with the number `tile`.
    cursor: SmallVec<[usize; 4]>,
    tile: usize,
}

impl Worker<'_> {
    /// Computes these tiles. After each, it calls `then` with the number of its elements.
    #[inline(always)]
    fn evaluate(&mut self, tiles: Range<usize>, mut then: impl FnMut(&Self, usize)) {
        self.seek(tiles.start);
        for _ in tiles {
            let chunk = self.fused.tiling.chunk_at(&self.cursor);
            let count = chunk * self.fused.tiling.within();
            // SAFETY: the tile lies within each tensor, and no other task has it. An output that
            // overlaps an input goes through a register.
            unsafe {
                self.locate_inputs(chunk);
                self.compute_outputs(count);
            }
            then(self, count);
            self.advance();
        }
    }

    /// Reduces tiles that share their totals, and writes those to their place in `result`.
    fn reduce(&mut self, reduction: &Reduction, tiles: Range<usize>, result: *mut u8) {
        let (tiling, reducer) = (&self.fused.tiling, &reduction.reducer);
        let accumulate =
            if tiling.reduces_rows { reducer.along_rows } else { reducer.along_columns };
        let matrix = |count: usize| tiling.row.map_or((1, count), |row| (count / row, row));
        let mut totals = [std::mem::MaybeUninit::<u64>::uninit(); TILE];
        let totals = totals.as_mut_ptr().cast();
        self.seek(tiles.start);
        let (rows, width) = matrix(tiling.chunk_at(&self.cursor) * tiling.within());
        let width = if tiling.reduces_rows { rows } else { width };
        let ends = Accumulation {
            totals,
            elements: result.wrapping_offset(self.offset(&reduction.steps)),
            rows: 1,
            width,
        };
        // SAFETY: each tile has as many totals as the first, and no other task has those.
        unsafe {
            (reducer.start)(ends);
            self.evaluate(tiles, |worker, count| {
                let (rows, width) = matrix(count);
                accumulate(Accumulation {
                    totals,
                    elements: worker.pointers[reduction.terms],
                    rows,
                    width,
                });
            });
            (reducer.finish)(ends);
        }
    }

    #[inline(always)]
    unsafe fn locate_inputs(&mut self, chunk: usize) {
        for (place, (input, (start, indices))) in
            self.fused.inputs.iter().zip(&self.buffers.inputs).enumerate()
        {
            if let Some(gathered) = &input.gathered {
                let first = self.offset(&input.steps) as usize;
                let bytes = first..first + chunk * self.fused.tiling.within() * input.width;
                // SAFETY: the tile is a part of the gather's result, and the register has room for it.
                unsafe { copy_windows(self.pointers[place], gathered, [*start, *indices], bytes) };
                continue;
            }
            let tile = start.at(self.offset(&input.steps));
            let Some(staging) = &input.staging else {
                self.pointers[place] = tile;
                continue;
            };
            // A broadcast input is often the same for many tiles in a row.
            let (held, length) = self.staged[place];
            if held != tile || length < chunk {
                let mut axes = CopyAxes::from_slice(staging);
                axes[0].size *= chunk;
                // SAFETY: the register has room for a tile.
                unsafe { copy_axes(self.pointers[place], tile, &axes, input.width) };
                self.staged[place] = (tile, chunk);
            }
        }
    }

    #[inline(always)]
    unsafe fn compute_outputs(&mut self, count: usize) {
        let (fused, buffers) = (self.fused, self.buffers);
        let outputs = || izip!(fused.inputs.len().., &fused.outputs, &buffers.outputs);
        for (place, output, (start, _)) in outputs().filter(|(.., (_, overwrites))| !overwrites) {
            self.pointers[place] = start.at(self.offset(&output.steps));
        }
        // SAFETY: each pointer is to a tile, or to a register.
        unsafe {
            fused.expression.evaluate(&self.pointers, count);
            for (place, output, (start, _)) in outputs().filter(|(.., (_, overwrites))| *overwrites)
            {
                let tile = start.at(self.offset(&output.steps));
                tile.copy_from_nonoverlapping(self.pointers[place], count * output.width);
            }
        }
    }

    #[inline(always)]
    fn offset(&self, steps: &[isize]) -> isize {
        self.cursor.iter().zip(steps).map(|(&index, step)| index as isize * step).sum()
    }

    fn seek(&mut self, mut tile: usize) {
        if std::mem::replace(&mut self.tile, tile) != tile {
            for (index, count) in self.cursor.iter_mut().zip(&self.fused.tiling.counts).rev() {
                (*index, tile) = (tile % count, tile / count);
            }
        }
    }

    #[inline(always)]
    fn advance(&mut self) {
        self.tile += 1;
        for (index, &count) in self.cursor.iter_mut().zip(&self.fused.tiling.counts).rev() {
            *index += 1;
            if *index < count {
                return;
            }
            *index = 0;
        }
    }
}

/// Copies these bytes of a gather's result.
///
/// # Safety
/// The result must have them, and `to` room for them.
unsafe fn copy_windows(
    mut to: *mut u8,
    gathered: &Gathered,
    [start, indices]: [Shared; 2],
    bytes: Range<usize>,
) {
    let (mut position, mut within, mut left) =
        (bytes.start / gathered.window, bytes.start % gathered.window, bytes.len());
    while left > 0 {
        let length = left.min(gathered.window - within);
        // SAFETY: the caller's promise. The indices are clamped.
        unsafe {
            let window = start.at(gathered.offset(indices.0.cast(), position));
            to.copy_from_nonoverlapping(window.add(within), length);
        }
        (to, position, within, left) = (to.wrapping_add(length), position + 1, 0, left - length);
    }
}

impl Reduction {
    /// # Safety
    /// `partial` must have a row of totals for each part, and `result` room for one.
    unsafe fn join_parts(&self, partial: *mut u8, parts: usize, result: *mut u8) {
        let mut totals = [0_u64; TILE];
        for start in (0..self.count).step_by(TILE) {
            let (totals, width) = (totals.as_mut_ptr().cast(), TILE.min(self.count - start));
            let row = |row: *mut u8| Accumulation {
                totals,
                elements: row.wrapping_add(start * self.width),
                rows: 1,
                width,
            };
            // SAFETY: the caller's promise.
            unsafe {
                (self.reducer.start)(row(result));
                for part in 0..parts {
                    (self.reducer.along_columns)(row(partial.add(part * self.count * self.width)));
                }
                (self.reducer.finish)(row(result));
            }
        }
    }
}
