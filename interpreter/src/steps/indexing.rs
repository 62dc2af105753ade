//! Reads and writes at computed positions. Each position has a window: the axes that are not indexed.

use super::movement::UpdateTarget;
use super::{moving, scratch};
use crate::Result;
use crate::combiner::{Combiner, is_addition};
use crate::copy::{SHORTEST_RUN, StridedCopy, with_width};
use crate::elements::vectorized;
use crate::expression::TILE;
use crate::memory::Shared;
use crate::planner::Planner;
use crate::threads::team;
use crate::view::{Address, IN_VIEW, Slot, View};
use itertools::chain;
use opwright_ir::program::{Block, Instruction, TensorType, ValueId};
use opwright_ir::{DType, other_axes};
use opwright_kernels::{Loops, block};
use std::ops::Range;
use std::slice::{from_raw_parts, from_raw_parts_mut};

/// How many positions are located at once.
const CHUNK: usize = 128;

/// For shorter windows, a step of their own is faster.
const SHORTEST_READ_IN_PLACE: usize = 32;

/// A matrix of `i64`, with a row of indices for each position.
struct Positions {
    indices: View,
    /// The size and the stride of each indexed axis.
    axes: Vec<(i64, i64)>,
}

impl Positions {
    fn new(planner: &mut Planner, indices: ValueId, x: &View, axes: &[usize]) -> Self {
        let axes = axes.iter().map(|&axis| (x.sizes[axis], x.strides[axis])).collect();
        Self { indices: planner.dense(indices), axes }
    }

    fn count(&self) -> usize {
        self.indices.count() / self.axes.len()
    }

    /// Calls `visit` with the first row of each chunk of `rows`, and the chunk's offsets in bytes. A row
    /// that is out of range is moved within it if this `clamps`, and otherwise has a negative offset.
    fn locate(
        &self,
        indices: &[i64],
        rows: Range<usize>,
        clamps: bool,
        mut visit: impl FnMut(usize, &[isize]),
    ) {
        let (rank, mut offsets) = (self.axes.len(), [0; CHUNK]);
        for first in rows.clone().step_by(CHUNK) {
            let offsets = &mut offsets[..CHUNK.min(rows.end - first)];
            offsets.fill(0);
            for (axis, &(size, stride)) in self.axes.iter().enumerate() {
                for (offset, &index) in
                    offsets.iter_mut().zip(indices[first * rank + axis..].iter().step_by(rank))
                {
                    let moved = index.min(size - 1).max(0);
                    *offset = (*offset + (moved * stride) as isize)
                        | if clamps || moved == index { 0 } else { isize::MIN };
                }
            }
            visit(first, offsets);
        }
    }
}

/// A gather of long, contiguous windows, which the one loop that needs it reads where they lie.
pub(crate) struct Gathered {
    positions: Positions,
    /// The start of the tensor, and the bytes of a window.
    pub start: Address,
    pub window: usize,
}

impl Gathered {
    pub fn new(planner: &mut Planner, operands: &[ValueId], axes: &[usize]) -> Option<Self> {
        let x = planner.view(operands[0]);
        let window = x.picked(other_axes(x.sizes.len(), axes));
        (window.is_dense() && window.count() >= SHORTEST_READ_IN_PLACE).then(|| Self {
            positions: Positions::new(planner, operands[1], &x, axes),
            start: x.address,
            window: window.bytes(),
        })
    }

    pub fn indices(&self) -> Address {
        self.positions.indices.address
    }

    /// The bytes from the start of the tensor to the window of this position.
    ///
    /// # Safety
    /// `indices` must point to those of the gather, which has the position.
    #[inline(always)]
    pub unsafe fn offset(&self, indices: *const i64, position: usize) -> isize {
        let axes = &self.positions.axes;
        // SAFETY: the caller's promise.
        let row = unsafe { from_raw_parts(indices.add(position * axes.len()), axes.len()) };
        row.iter()
            .zip(axes)
            .map(|(&index, &(size, stride))| (index.min(size - 1).max(0) * stride) as isize)
            .sum()
    }
}

pub(crate) fn gather(
    planner: &mut Planner,
    operands: &[ValueId],
    axes: &[usize],
    ty: &TensorType,
) -> View {
    let (x, out) = (planner.view(operands[0]), planner.new_tensor(ty));
    let positions = Positions::new(planner, operands[1], &x, axes);
    let window = x.picked(other_axes(x.sizes.len(), axes));
    let copy = StridedCopy::new(&View::dense(out.address, &window.ty()), &window);
    // Short windows are copied one element at a time, for many positions.
    let short = (window.count() < SHORTEST_RUN).then(|| offsets_of(&window));
    let (from, slot, count, width) = (x.address, out.slot(), positions.count(), x.width());
    planner.step([from.slot, positions.indices.slot(), slot], moving(out.bytes()), move |frame| {
        let (out, from, bytes) = (Shared(frame.allocate(slot)?), Shared(frame.pointer(from)), copy.bytes());
        // SAFETY: the builder makes each index an `i64`.
        let indices = unsafe { frame.read::<i64>(&positions.indices) };
        let team = team((count * (4 + bytes / 8)) as f64);
        let each = count.div_ceil(4 * team.size);
        team.share(0..count.div_ceil(each), |tasks| {
            for rows in tasks.map(|task| block(task, each, count)) {
                positions.locate(indices, rows, true, |first, offsets| {
                    let pairs = || {
                        let targets = (first..).map(|row| out.at((row * bytes) as isize));
                        targets.zip(offsets.iter().map(|&offset| from.at(offset)))
                    };
                    // SAFETY: each window lies within its tensor, and no other task has these rows.
                    unsafe {
                        match &short {
                            Some(places) => with_width!(width, T => for (index, &place) in places.iter().enumerate() {
                                pairs().for_each(|(to, from)| *to.cast::<T>().add(index) = *from.offset(place).cast::<T>())
                            }),
                            None => pairs().for_each(|(to, from)| copy.run_alone(to, from)),
                        }
                    }
                });
            }
        });
        Ok(())
    });
    out
}

/// The bytes from the start of `window` to each of its elements.
fn offsets_of(window: &View) -> Vec<isize> {
    let mut offsets = Vec::new();
    window.loops(1).tabulate(IN_VIEW, 0..window.count(), &mut offsets);
    offsets
}

/// Some positions of a scatter, and their updates. Each window is runs of consecutive elements.
#[derive(Clone, Copy)]
struct Windows {
    out: *mut u8,
    /// In bytes. A negative one is dropped.
    offsets: *const [isize],
    /// The offset of each run within a window, and its length.
    runs: *const [isize],
    length: usize,
    updates: *mut u8,
}

impl Windows {
    /// Calls `visit` with each run of the result, and its updates.
    ///
    /// # Safety
    /// Its lists must be alive.
    #[inline(always)]
    unsafe fn for_each_run(self, width: usize, mut visit: impl FnMut(*mut u8, *mut u8)) {
        // SAFETY: the caller's promise.
        let (offsets, runs) = unsafe { (&*self.offsets, &*self.runs) };
        for (row, &offset) in offsets.iter().enumerate().filter(|(_, offset)| **offset >= 0) {
            for (index, run) in runs.iter().enumerate() {
                visit(
                    self.out.wrapping_offset(offset + run),
                    self.updates.wrapping_add((row * runs.len() + index) * self.length * width),
                );
            }
        }
    }
}

enum Update {
    /// It needs each run to lie within its memory.
    Typed(unsafe fn(Windows)),
    General(Combiner),
}

fn typed<T: Copy>(combine: impl Fn(T, T) -> T + Copy) -> Update {
    // SAFETY: see `Update`. The updates do not share the result's memory.
    Update::Typed(vectorized(
        #[inline(always)]
        move |windows: Windows| unsafe {
            match windows.length {
                1 => windows.for_each_run(size_of::<T>(), |old, new| {
                    *old.cast() = combine(*old.cast(), *new.cast())
                }),
                length => windows.for_each_run(
                    size_of::<T>(),
                    #[inline(always)]
                    |old, new| {
                        combine_run(
                            from_raw_parts_mut(old.cast(), length),
                            from_raw_parts(new.cast(), length),
                            combine,
                        )
                    },
                ),
            }
        },
    ))
}

#[inline(always)]
fn combine_run<T: Copy>(target: &mut [T], updates: &[T], combine: impl Fn(T, T) -> T) {
    target.iter_mut().zip(updates).for_each(|(old, &new)| *old = combine(*old, new));
}

impl Update {
    fn new(planner: &Planner, region: &Block, dtype: DType) -> Result<Self> {
        let adds = is_addition(region);
        Ok(match dtype {
            _ if region.results == region.arguments[1..] => {
                with_width!(dtype.bytes(), T => typed(|_: T, new| new))
            }
            DType::F32 if adds => typed(|old: f32, new| old + new),
            DType::F64 if adds => typed(|old: f64, new| old + new),
            DType::I64 if adds => typed(i64::wrapping_add),
            _ => Self::General(Combiner::of_region(planner.program, region)?),
        })
    }

    /// # Safety
    /// Each run must lie within its memory.
    unsafe fn apply(&self, windows: Windows, width: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Typed(function) => function(windows),
                Self::General(combiner) => {
                    let mut evaluator = combiner.evaluator(windows.length.min(TILE));
                    windows.for_each_run(width, |old, new| {
                        evaluator.combine(&[old], &[old], &[new], windows.length)
                    });
                }
            }
        }
    }
}

/// Positions that are equal are updated in their order. One that is out of range is dropped.
pub(crate) fn scatter(
    planner: &mut Planner,
    instruction: &Instruction,
    axes: &[usize],
) -> Result<View> {
    let Instruction { operands, regions, .. } = instruction;
    let out = planner.new_tensor(planner.ty(operands[0]));
    let (positions, updates) =
        (Positions::new(planner, operands[1], &out, axes), planner.dense(operands[2]));
    let read: [Slot; 2] = [positions.indices.slot(), updates.slot()];
    let target = UpdateTarget::new(planner, operands[0], &out, &read);
    let update = Update::new(planner, &regions[0], out.dtype)?;
    let (starts, length) = runs_of(&out.picked(other_axes(out.sizes.len(), axes)));
    let (from, width) = (updates.address, out.width());
    planner.step(chain(read, target.slots()), moving(updates.bytes()), move |frame| {
        let (out, updates) = (target.prepare(frame)?, frame.pointer(from));
        // SAFETY: the builder makes each index an `i64`.
        let indices = unsafe { frame.read::<i64>(&positions.indices) };
        let mut runs = scratch(starts.length)?;
        starts.tabulate(IN_VIEW, 0..starts.length, &mut runs);
        positions.locate(indices, 0..positions.count(), false, |first, offsets| {
            let updates = updates.wrapping_add(first * runs.len() * length * width);
            // SAFETY: each run is a part of a window within the result, and of the updates.
            unsafe { update.apply(Windows { out, offsets, runs: &*runs, length, updates }, width) }
        });
        Ok(())
    });
    Ok(out)
}

/// The loop over the runs of consecutive elements in `window`, and the elements in one.
fn runs_of(window: &View) -> (Loops<2>, usize) {
    let all = window.loops(1);
    let is_run = all.inner().strides[IN_VIEW] == window.width() as isize;
    if is_run { (all.outer(), all.inner().size) } else { (all, 1) }
}
