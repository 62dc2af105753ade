//! Sorting by a lowering's own order. The usual orders go to a kernel.

use super::{moving, scratch};
use crate::Result;
use crate::combiner::{Combiner, Evaluator};
use crate::copy::with_width;
use crate::memory::Shared;
use crate::planner::Planner;
use crate::threads::team;
use crate::view::View;
use itertools::{Itertools, chain, izip};
use opwright_ir::program::Instruction;
use opwright_kernels::block;

/// The cycles that sorting takes for each element, at a usual length.
const CYCLES: f64 = 50.0;

/// The elements along one axis of a dense tensor.
#[derive(Clone, Copy)]
struct Line {
    start: *mut u8,
    width: usize,
    /// In elements.
    step: usize,
}

impl Line {
    /// The line with this number along `axis`, in the tensor at `start`.
    fn new(view: &View, start: Shared, axis: usize, number: usize) -> Self {
        let (length, width) = (view.sizes[axis] as usize, view.width());
        let step = view.strides[axis] as usize / width;
        let first = number / step * length * step + number % step;
        Self { start: start.at((first * width) as isize), width, step }
    }

    fn at(self, index: usize) -> *mut u8 {
        self.start.wrapping_add(index * self.step * self.width)
    }

    /// Fills this line with the elements of `from` at these indices.
    ///
    /// # Safety
    /// Both lines must have all those elements.
    unsafe fn take(self, from: Self, indices: &[usize]) {
        // SAFETY: the caller's promise.
        unsafe {
            with_width!(self.width, T => for (place, &index) in indices.iter().enumerate() {
                *self.at(place).cast::<T>() = *from.at(index).cast::<T>();
            })
        }
    }
}

pub(crate) fn sort(planner: &mut Planner, instruction: &Instruction, axis: usize) -> Result<()> {
    let precedes = Combiner::of_region(planner.program, &instruction.regions[0])?;
    let inputs = instruction.operands.iter().map(|&operand| planner.dense(operand)).collect_vec();
    let outputs =
        instruction.results.iter().map(|&result| planner.new_result(result)).collect_vec();
    let (length, elements) = (inputs[0].sizes[axis] as usize, inputs[0].count());
    let slots = chain(&inputs, &outputs).map(View::slot).collect_vec();
    planner.step(slots, moving(inputs.iter().map(View::bytes).sum()), move |frame| {
        let sources = inputs.iter().map(|input| Shared(frame.pointer(input.address))).collect_vec();
        let targets: Vec<_> =
            outputs.iter().map(|out| frame.allocate(out.slot()).map(Shared)).try_collect()?;
        let (team, count) = (team(CYCLES * elements as f64), elements / length);
        let each = count.div_ceil(team.size);
        let tasks: Vec<Vec<usize>> =
            (0..count.div_ceil(each)).map(|_| scratch(2 * length)).try_collect()?;
        team.share(tasks.into_iter().enumerate(), |tasks| {
            for (task, mut both) in tasks {
                both.resize(2 * length, 0);
                let (indices, spare) = both.split_at_mut(length);
                for number in block(task, each, count) {
                    let line = |(view, &start)| Line::new(view, start, axis, number);
                    let lines = izip!(&inputs, &sources).map(line).collect_vec();
                    indices.iter_mut().zip(0..).for_each(|(slot, index)| *slot = index);
                    // SAFETY: each line has `length` elements, and no other task has these.
                    unsafe {
                        merge_sort(indices, spare, &lines, &mut precedes.evaluator(1));
                        izip!(&outputs, &targets)
                            .map(line)
                            .zip(lines)
                            .for_each(|(to, from)| to.take(from, indices));
                    }
                }
            }
        });
        Ok(())
    });
    Ok(())
}

/// The library's sort may panic if a lowering's order is not a strict weak one, and this does not.
///
/// # Safety
/// Each line must have the elements that `ranked` lists.
unsafe fn merge_sort(
    ranked: &mut [usize],
    spare: &mut [usize],
    lines: &[Line],
    precedes: &mut Evaluator,
) {
    if ranked.len() < 2 {
        return;
    }
    let (early, late) = ranked.split_at_mut(ranked.len() / 2);
    // SAFETY: the caller's promise. The region gives one `bool`.
    unsafe {
        merge_sort(early, spare, lines, precedes);
        merge_sort(late, spare, lines, precedes);
        let stays_first = |&a: &usize, &b: &usize| {
            *precedes.evaluate(lines.iter().flat_map(|line| [line.at(b), line.at(a)]), 1)[0] == 0
        };
        let merged = early.iter().copied().merge_by(late.iter().copied(), stays_first);
        spare.iter_mut().zip(merged).for_each(|(slot, index)| *slot = index);
    }
    ranked.copy_from_slice(&spare[..ranked.len()]);
}
