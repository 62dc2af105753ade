//! Reads and writes at computed positions. Each position has a window: the axes that are not indexed.

use super::movement::UpdateTarget;
use super::moving;
use crate::Result;
use crate::combiner::Combiner;
use crate::copy::{StridedCopy, with_width};
use crate::elements::vectorized;
use crate::expression::TILE;
use crate::memory::Shared;
use crate::planner::Planner;
use crate::threads::team;
use crate::view::{Address, IN_VIEW, Slot, View};
use itertools::chain;
use opwright_ir::program::{Binary, Block, Instruction, Op, TensorType, ValueId};
use opwright_ir::{DType, other_axes};
use opwright_kernels::{Loops, block};
use std::ops::Range;
use std::slice::{from_raw_parts, from_raw_parts_mut};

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

    /// The offset in bytes of each of these rows, once it is moved within range, and whether it was.
    fn offsets<'a>(
        &'a self,
        indices: &'a [i64],
        rows: Range<usize>,
    ) -> impl Iterator<Item = (isize, bool)> {
        let rank = self.axes.len();
        indices[rows.start * rank..rows.end * rank].chunks_exact(rank).map(|row| {
            row.iter().zip(&self.axes).fold(
                (0, true),
                |(offset, is_within), (&index, &(size, stride))| {
                    let moved = index.min(size - 1).max(0);
                    (offset + (moved * stride) as isize, is_within & (moved == index))
                },
            )
        })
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
    let (from, slot, count) = (x.address, out.slot(), positions.count());
    planner.step([from.slot, positions.indices.slot(), slot], moving(out.bytes()), move |frame| {
        let (out, from, bytes) = (Shared(frame.allocate(slot)?), Shared(frame.pointer(from)), copy.bytes());
        // SAFETY: the builder makes each index an `i64`.
        let indices = unsafe { frame.read::<i64>(&positions.indices) };
        let team = team((count * (4 + bytes / 8)) as f64);
        let each = count.div_ceil(4 * team.size);
        team.share(0..count.div_ceil(each), |tasks| {
            for rows in tasks.map(|task| block(task, each, count)) {
                let sources = positions.offsets(indices, rows.clone()).map(|(offset, _)| from.at(offset));
                let pairs = rows.map(|row| out.at((row * bytes) as isize)).zip(sources);
                // SAFETY: each window lies within its tensor, and no other task has these rows.
                unsafe {
                    match window.count() {
                        1 => with_width!(bytes, T => pairs.for_each(|(to, from)| *to.cast::<T>() = *from.cast::<T>())),
                        _ => pairs.for_each(|(to, from)| copy.run_alone(to, from)),
                    }
                }
            }
        });
        Ok(())
    });
    out
}

/// Runs of consecutive elements in a scatter's result, each with its updates.
#[derive(Clone, Copy)]
struct Runs {
    pairs: *const [(*mut u8, *mut u8)],
    length: usize,
}

enum Update {
    /// It needs each run to lie within its memory.
    Typed(unsafe fn(Runs)),
    General(Combiner),
}

fn typed<T: Copy>(combine: impl Fn(T, T) -> T + Copy) -> Update {
    // SAFETY: see `Update`. The updates do not share the result's memory.
    Update::Typed(vectorized(
        #[inline(always)]
        move |Runs { pairs, length }: Runs| unsafe {
            for &(target, updates) in &*pairs {
                combine_run(
                    from_raw_parts_mut(target.cast(), length),
                    from_raw_parts(updates.cast(), length),
                    combine,
                );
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
        let adds = matches!(&region.instructions[..], [only] if only.op == Op::Binary(Binary::Add)
            && *only.operands == region.arguments && *only.results == region.results);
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
    unsafe fn apply(&self, pairs: &[(*mut u8, *mut u8)], length: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Typed(function) => function(Runs { pairs, length }),
                Self::General(combiner) => {
                    let mut evaluator = combiner.evaluator(length.min(TILE));
                    pairs
                        .iter()
                        .for_each(|&(old, new)| evaluator.combine(&[old], &[old], &[new], length));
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
    let (from, run_bytes): (Address, _) = (updates.address, length * out.width());
    planner.step(chain(read, target.slots()), moving(updates.bytes()), move |frame| {
        let (out, updates) = (target.prepare(frame)?, frame.pointer(from));
        // SAFETY: the builder makes each index an `i64`.
        let indices = unsafe { frame.read::<i64>(&positions.indices) };
        let (mut pairs, mut runs) = (Vec::new(), Vec::new());
        starts.tabulate(IN_VIEW, 0..starts.length, &mut runs);
        for (row, (offset, is_within)) in
            positions.offsets(indices, 0..positions.count()).enumerate()
        {
            let pair = |(index, run): (usize, &isize)| {
                (
                    out.wrapping_offset(offset + run),
                    updates.wrapping_add((row * runs.len() + index) * run_bytes),
                )
            };
            if is_within {
                pairs.extend(runs.iter().enumerate().map(pair));
            }
            if pairs.len() >= TILE || row + 1 == positions.count() {
                // SAFETY: each run is a part of a window within the result, and of the updates.
                unsafe { update.apply(&pairs, length) };
                pairs.clear();
            }
        }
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
