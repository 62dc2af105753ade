//! Running sums, and scans by any other function.

use super::fold::Pointers;
use super::{moving, pad};
use crate::Work;
use crate::combiner::{Combiner, is_addition};
use crate::expression::TILE;
use crate::planner::Planner;
use crate::view::View;
use itertools::{Itertools, chain};
use opwright_ir::program::Instruction;
use opwright_ir::{DType, Padding, Slide, other_axes};
use std::num::Wrapping;
use std::ops::Add;

/// The axis along which `window` takes each element with all those before it, if it does only that.
pub(super) fn scanned_axis(window: &[Slide], sizes: &[i64]) -> Option<usize> {
    let axis = window.iter().positions(|slide| *slide != Slide::STILL).exactly_one().ok()?;
    let running = Slide { size: sizes[axis], padding: (sizes[axis] - 1, 0), ..Slide::STILL };
    (window[axis] == running).then_some(axis)
}

/// Works in place on copies that have the scanned axis first, and a row of initial values before that.
pub(super) fn scan(
    planner: &mut Planner,
    Instruction { regions, results, .. }: &Instruction,
    combiner: Combiner,
    inputs: Vec<(View, View)>,
    axis: usize,
) {
    let (rank, length) = (inputs[0].0.sizes.len(), inputs[0].0.sizes[axis]);
    let order = chain([axis], other_axes(rank, &[axis])).collect_vec();
    let mut padding = vec![Padding::default(); rank];
    padding[0].low = 1;
    let copies = inputs
        .into_iter()
        .map(|(x, start)| pad(planner, x.picked(order.iter().copied()), &start, &padding))
        .collect_vec();
    for (copy, &result) in copies.iter().zip(results) {
        let view = copy.clone().along(0, 1, length, 1).broadcast(planner.ty(result), &order);
        planner.define(result, view);
    }
    let (length, elements) = (length as usize, copies[0].count());
    let work = Work {
        operations: elements as f64 * combiner.cost() as f64,
        ..moving(copies.iter().map(View::bytes).sum())
    };
    let (columns, slots) = (elements / (length + 1), copies.iter().map(View::slot).collect_vec());
    if let Some(sum) = running_sum(copies[0].dtype).filter(|_| is_addition(&regions[0])) {
        let address = copies[0].address;
        return planner.step(slots, work, move |frame| {
            // SAFETY: the copy has that many elements, and nothing else refers to it yet.
            unsafe { sum(frame.pointer(address), elements, columns) };
            Ok(())
        });
    }
    planner.step(slots, work, move |frame| {
        let mut evaluator = combiner.evaluator(elements.min(TILE));
        let row = |row: usize| -> Pointers {
            copies
                .iter()
                .map(|copy| frame.pointer(copy.address).wrapping_add(row * columns * copy.width()))
                .collect()
        };
        // Hillis and Steele's scan, on as many rows as fit a tile. The first of them is already final.
        let height = (TILE / columns).max(1);
        for first in (0..length).step_by(height) {
            let rows = 1 + height.min(length - first);
            for distance in std::iter::successors(Some(1), |distance| Some(2 * distance))
                .take_while(|&distance| distance < rows)
            {
                let later = row(first + distance);
                // SAFETY: the rows lie within the copies, which nothing else refers to yet.
                unsafe {
                    evaluator.combine(&later, &row(first), &later, (rows - distance) * columns)
                }
            }
        }
        Ok(())
    });
}

/// A sum in PyTorch's order, in which terms that are not negative never give a total that falls.
fn running_sum(dtype: DType) -> Option<unsafe fn(*mut u8, usize, usize)> {
    match dtype {
        DType::F64 => Some(add_rows::<f64>),
        DType::I64 => Some(add_rows::<Wrapping<i64>>),
        _ => None,
    }
}

/// Adds each row of a matrix to the next.
///
/// # Safety
/// It must have that many elements of `T`, to which nothing else refers.
unsafe fn add_rows<T: Copy + Add<Output = T>>(start: *mut u8, elements: usize, columns: usize) {
    // SAFETY: the caller's promise.
    let matrix = unsafe { std::slice::from_raw_parts_mut(start.cast::<T>(), elements) };
    (columns..elements).for_each(|place| matrix[place] = matrix[place - columns] + matrix[place]);
}
