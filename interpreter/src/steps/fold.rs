//! Reductions and windows by any function. That is associative and commutative, so it is applied
//! to whole rows at once, as a tree.

use super::scan::{scan, scanned_axis};
use super::{moving, pad};
use crate::combiner::{Combiner, Evaluator};
use crate::copy::{copy_axes, copy_block, with_width};
use crate::expression::TILE;
use crate::memory::Shared;
use crate::planner::Planner;
use crate::threads::team;
use crate::view::{Address, IN_VIEW, View};
use crate::{Result, Work};
use itertools::{Itertools, chain, izip};
use opwright_ir::program::{Binary, Instruction, Op, ValueId};
use opwright_ir::{Padding, Slide, other_axes};
use opwright_kernels::{Axis, Loops, MatrixLayout, block};
use smallvec::SmallVec;
use std::ops::Range;

/// The most results that are folded together, and the most terms that are gathered for them at once.
const COLUMNS: usize = 64;
const TERMS: usize = 4096;

/// The cost of gathering a term, in additions.
const GATHERING: usize = 20;

pub(super) type Pointers = SmallVec<[*mut u8; 4]>;

pub(crate) fn reduce(
    planner: &mut Planner,
    instruction: &Instruction,
    axes: &[usize],
    function: Option<Binary>,
) -> Result<()> {
    let combiner = match function {
        Some(function) => {
            Combiner::of_op(&Op::Binary(function), planner.ty(instruction.results[0]).dtype)?
        }
        None => Combiner::of_region(planner.program, &instruction.regions[0])?,
    };
    let inputs = inputs(planner, instruction);
    fold(planner, combiner, &inputs, axes, &instruction.results);
    Ok(())
}

pub(crate) fn reduce_window(
    planner: &mut Planner,
    instruction: &Instruction,
    window: &[Slide],
) -> Result<()> {
    let combiner = Combiner::of_region(planner.program, &instruction.regions[0])?;
    let inputs = inputs(planner, instruction);
    if let Some(axis) = scanned_axis(window, &inputs[0].0.sizes) {
        scan(planner, instruction, combiner, inputs, axis);
        return Ok(());
    }
    let places = &planner.ty(instruction.results[0]).sizes;
    let edges = window
        .iter()
        .map(|&Slide { padding: (low, high), .. }| Padding { low, high, interior: 0 })
        .collect_vec();
    // The taps of the window become axes of their own.
    let unfolded = |(x, start): (View, View)| {
        let x = if edges.iter().all(|edge| *edge == Padding::default()) {
            x
        } else {
            pad(planner, x, &start, &edges)
        };
        let axes = || window.iter().zip(&x.strides);
        let sizes = chain(places.iter().copied(), window.iter().map(|slide| slide.size)).collect();
        let strides = chain(
            axes().map(|(slide, step)| slide.stride.saturating_mul(*step)),
            axes().map(|(slide, step)| slide.dilation.saturating_mul(*step)),
        );
        (View { sizes, strides: strides.collect(), ..x }, start)
    };
    let inputs = inputs.into_iter().map(unfolded).collect_vec();
    fold(
        planner,
        combiner,
        &inputs,
        &(window.len()..2 * window.len()).collect_vec(),
        &instruction.results,
    );
    Ok(())
}

/// Each tensor, with its initial value.
fn inputs(
    planner: &mut Planner,
    Instruction { operands, results, .. }: &Instruction,
) -> Vec<(View, View)> {
    let (tensors, starts) = operands.split_at(results.len());
    tensors.iter().zip(starts).map(|(&x, &start)| (planner.view(x), planner.view(start))).collect()
}

/// One of the tensors that are folded together, as a matrix with a column for each result.
struct Folded {
    terms: Address,
    start: Address,
    out: Address,
    width: usize,
    rows: Loops<2>,
    columns: Loops<2>,
}

fn fold(
    planner: &mut Planner,
    combiner: Combiner,
    inputs: &[(View, View)],
    axes: &[usize],
    results: &[ValueId],
) {
    let folded = |((x, start), &result): (&(View, View), &ValueId)| Folded {
        terms: x.address,
        start: start.address,
        out: planner.new_result(result).address,
        width: x.width(),
        rows: x.picked(axes.iter().copied()).loops(x.width()),
        columns: x.picked(other_axes(x.sizes.len(), axes)).loops(x.width()),
    };
    let tensors = inputs.iter().zip(results).map(folded).collect_vec();
    let slots = tensors
        .iter()
        .flat_map(|each| [each.terms.slot, each.start.slot, each.out.slot])
        .collect_vec();
    let (count, terms) = (tensors[0].columns.length, inputs[0].0.count());
    let work = Work {
        operations: terms as f64 * (GATHERING + combiner.cost()) as f64,
        ..moving(inputs.iter().map(|(x, _)| x.bytes()).sum())
    };
    planner.step(slots, work, move |frame| {
        let located = |each: &Folded| {
            Ok([
                frame.allocate(each.out.slot)?,
                frame.pointer(each.terms),
                frame.pointer(each.start),
            ]
            .map(Shared))
        };
        let buffers: Vec<[Shared; 3]> = tensors.iter().map(located).collect::<Result<_>>()?;
        let team = team(4.0 * terms as f64);
        let each = count.div_ceil(team.size).min(COLUMNS);
        team.share(0..count.div_ceil(each), |tasks| {
            let mut folder = Folder::new(&combiner, &tensors, each);
            // SAFETY: the buffers are those of the tensors, and no other task has these columns.
            tasks.for_each(|task| unsafe { folder.fold(&buffers, block(task, each, count)) });
        });
        Ok(())
    });
}

/// One thread's scratch memory. For each tensor, it has a row of totals and then rows of terms.
struct Folder<'a> {
    evaluator: Evaluator<'a>,
    tensors: &'a [Folded],
    scratch: Vec<Vec<u128>>,
    most_rows: usize,
    tables: [Vec<isize>; 4],
}

impl<'a> Folder<'a> {
    fn new(combiner: &'a Combiner, tensors: &'a [Folded], columns: usize) -> Self {
        let most_rows = (TERMS / columns).min(tensors[0].rows.length).max(1);
        let elements = (1 + most_rows) * columns;
        let scratch = tensors
            .iter()
            .map(|each| vec![0; (elements * each.width).div_ceil(size_of::<u128>())])
            .collect();
        Self {
            evaluator: combiner.evaluator(elements.min(TILE)),
            tensors,
            scratch,
            most_rows,
            tables: Default::default(),
        }
    }

    /// Where this element of the scratch memory is, for each tensor.
    fn at(&mut self, element: usize) -> Pointers {
        let at = |(scratch, each): (&mut Vec<u128>, &Folded)| {
            scratch.as_mut_ptr().cast::<u8>().wrapping_add(element * each.width)
        };
        self.scratch.iter_mut().zip(self.tensors).map(at).collect()
    }

    /// # Safety
    /// `buffers` must have each tensor's result, terms and initial value.
    unsafe fn fold(&mut self, buffers: &[[Shared; 3]], columns: Range<usize>) {
        let (totals, count, length) = (self.at(0), columns.len(), self.tensors[0].rows.length);
        // SAFETY: the caller's promise. The scratch memory has room for the totals and the rows.
        unsafe {
            for (&totals, Folded { width, .. }, [_, _, start]) in
                izip!(&totals, self.tensors, buffers)
            {
                copy_axes(
                    totals,
                    start.at(0),
                    &[Axis { size: count, strides: [*width as isize, 0] }],
                    *width,
                );
            }
            for index in 0..length.div_ceil(self.most_rows) {
                let rows = block(index, self.most_rows, length);
                self.gather(buffers, rows.clone(), columns.clone());
                let mut left = 1 + rows.len();
                while left > 1 {
                    let upper = self.at(left.div_ceil(2) * count);
                    self.evaluator.combine(&totals, &totals, &upper, left / 2 * count);
                    left = left.div_ceil(2);
                }
            }
            for (&totals, Folded { width, .. }, [out, ..]) in izip!(&totals, self.tensors, buffers)
            {
                out.at((columns.start * width) as isize)
                    .copy_from_nonoverlapping(totals, count * width);
            }
        }
    }

    unsafe fn gather(
        &mut self,
        buffers: &[[Shared; 3]],
        rows: Range<usize>,
        columns: Range<usize>,
    ) {
        let targets = self.at(columns.len());
        let [from_rows, from_columns, to_rows, to_columns] = &mut self.tables;
        to_rows.splice(.., (0..rows.len()).map(|row| (row * columns.len()) as isize));
        to_columns.splice(.., 0..columns.len() as isize);
        for (target, tensor, [_, terms, _]) in izip!(targets, self.tensors, buffers) {
            tensor.rows.tabulate(IN_VIEW, rows.clone(), from_rows);
            tensor.columns.tabulate(IN_VIEW, columns.clone(), from_columns);
            let mut sides = [[&from_rows[..], &from_columns[..]], [&to_rows[..], &to_columns[..]]];
            // The longer side makes the better inner loop.
            sides.iter_mut().filter(|_| columns.len() < 8).for_each(|side| side.reverse());
            let [from, to] = sides.map(|[rows, columns]| MatrixLayout { rows, columns });
            // SAFETY: one layout is a part of the tensor, and the other lies within the scratch memory.
            unsafe {
                with_width!(tensor.width, T => copy_block::<T>(terms.at(0).cast(), from, target.cast(), to))
            }
        }
    }
}
