//! Sorting, and the largest elements of each row.

use super::moving;
use crate::Result;
use crate::combiner::{Combiner, Evaluator};
use crate::copy::with_width;
use crate::memory::Shared;
use crate::planner::Planner;
use crate::threads::team;
use crate::view::View;
use half::{bf16, f16};
use itertools::{Itertools, chain, izip};
use opwright_ir::DType;
use opwright_ir::program::{Instruction, SortOrder};

/// The cycles that sorting takes for each element, at a usual length.
const CYCLES: f64 = 50.0;

/// An element's key and its index. As pairs, no two are equal, so any sort of them is stable.
type Ranked = (u64, usize);

enum Order {
    ByFirst(SortOrder),
    ByRegion(Combiner),
}

/// The elements along one axis of a dense tensor.
#[derive(Clone, Copy)]
struct Line {
    start: *mut u8,
    dtype: DType,
    /// In elements.
    step: usize,
}

impl Line {
    fn at(self, index: usize) -> *mut u8 {
        self.start.wrapping_add(index * self.step * self.dtype.bytes())
    }

    /// An integer that is ordered as the element is. `float` is applied to a float first, and then the
    /// order is the total one.
    ///
    /// # Safety
    /// The line must have this element.
    unsafe fn key(self, index: usize, float: impl Fn(f64) -> f64) -> u64 {
        const TOP: u64 = 1 << 63;
        let of_int = |int: i64| int.cast_unsigned() ^ TOP;
        let of_float = |x: f64| match float(x).to_bits() {
            bits @ TOP.. => !bits,
            bits => bits | TOP,
        };
        let element = self.at(index);
        // SAFETY: the caller's promise. No complex number has an order, so the builder sorts by none.
        unsafe {
            match self.dtype {
                DType::F32 => of_float((*element.cast::<f32>()).into()),
                DType::F64 => of_float(*element.cast()),
                DType::F16 => of_float((*element.cast::<f16>()).into()),
                DType::BF16 => of_float((*element.cast::<bf16>()).into()),
                DType::I8 => of_int((*element.cast::<i8>()).into()),
                DType::I16 => of_int((*element.cast::<i16>()).into()),
                DType::I32 => of_int((*element.cast::<i32>()).into()),
                DType::I64 => of_int(*element.cast()),
                DType::U16 => (*element.cast::<u16>()).into(),
                DType::U32 => (*element.cast::<u32>()).into(),
                DType::U64 => *element.cast(),
                _ => (*element).into(),
            }
        }
    }

    /// Fills this line with the elements of `from` in the order of `ranked`.
    ///
    /// # Safety
    /// Both lines must have all those elements.
    unsafe fn take(self, from: Self, ranked: &[Ranked]) {
        let places =
            ranked.iter().enumerate().map(|(place, &(_, index))| (self.at(place), from.at(index)));
        // SAFETY: the caller's promise.
        unsafe {
            with_width!(self.dtype.bytes(), T => places.for_each(|(to, from)| *to.cast::<T>() = *from.cast::<T>()))
        }
    }
}

/// The line with this number along `axis`, in the tensor at `start`.
fn line(view: &View, start: Shared, axis: usize, number: usize) -> Line {
    let (length, step) = (view.sizes[axis] as usize, view.strides[axis] as usize / view.width());
    let first = number / step * length * step + number % step;
    Line { start: start.at((first * view.width()) as isize), dtype: view.dtype, step }
}

pub(crate) fn sort(
    planner: &mut Planner,
    instruction: &Instruction,
    axis: usize,
    order: Option<SortOrder>,
) -> Result<()> {
    let order = match order {
        Some(order) => Order::ByFirst(order),
        None => Order::ByRegion(Combiner::of_region(planner.program, &instruction.regions[0])?),
    };
    let inputs = instruction.operands.iter().map(|&operand| planner.dense(operand)).collect_vec();
    let outputs =
        instruction.results.iter().map(|&result| planner.new_result(result)).collect_vec();
    let (length, elements) = (inputs[0].sizes[axis] as usize, inputs[0].count());
    let slots = chain(&inputs, &outputs).map(View::slot).collect_vec();
    planner.step(slots, moving(inputs.iter().map(View::bytes).sum()), move |frame| {
        let sources = inputs.iter().map(|input| Shared(frame.pointer(input.address))).collect_vec();
        let targets: Vec<_> =
            outputs.iter().map(|out| frame.allocate(out.slot()).map(Shared)).try_collect()?;
        team(CYCLES * elements as f64).share(0..elements / length, |numbers| {
            let mut ranked = Vec::with_capacity(length);
            for number in numbers {
                let lines = izip!(&inputs, &sources)
                    .map(|(view, &start)| line(view, start, axis, number))
                    .collect_vec();
                // SAFETY: each line has `length` elements, and no other task has these.
                unsafe {
                    order.rank(&lines, length, &mut ranked);
                    izip!(&outputs, &targets, lines).for_each(|(view, &start, from)| {
                        line(view, start, axis, number).take(from, &ranked)
                    });
                }
            }
        });
        Ok(())
    });
    Ok(())
}

impl Order {
    /// # Safety
    /// Each line must have `length` elements.
    unsafe fn rank(&self, lines: &[Line], length: usize, ranked: &mut Vec<Ranked>) {
        ranked.clear();
        match self {
            Self::ByFirst(order) => {
                // Both zeros are equal, and so are all NaNs.
                let canonical = |x: f64| if x.is_nan() { f64::NAN.abs() } else { x + 0.0 };
                let flip = if *order == SortOrder::Descending { u64::MAX } else { 0 };
                // SAFETY: the caller's promise.
                ranked.extend(
                    (0..length)
                        .map(|index| (unsafe { lines[0].key(index, canonical) } ^ flip, index)),
                );
                ranked.sort_unstable();
            }
            Self::ByRegion(combiner) => {
                ranked.extend((0..length).map(|index| (0, index)));
                // SAFETY: the caller's promise.
                unsafe { merge_sort(ranked, lines, &mut combiner.evaluator(1)) }
            }
        }
    }
}

/// The library's sort may panic if a lowering's order is not a strict weak one, and this does not.
///
/// # Safety
/// Each line must have the elements that `ranked` lists.
unsafe fn merge_sort(ranked: &mut [Ranked], lines: &[Line], precedes: &mut Evaluator) {
    if ranked.len() < 2 {
        return;
    }
    let (early, late) = ranked.split_at_mut(ranked.len() / 2);
    // SAFETY: the caller's promise. The region gives one `bool`.
    let merged = unsafe {
        merge_sort(early, lines, precedes);
        merge_sort(late, lines, precedes);
        let stays_first = |&(_, a): &Ranked, &(_, b): &Ranked| {
            *precedes.evaluate(lines.iter().flat_map(|line| [line.at(b), line.at(a)]), 1)[0] == 0
        };
        early.iter().copied().merge_by(late.iter().copied(), stays_first).collect_vec()
    };
    ranked.copy_from_slice(&merged);
}

pub(crate) fn top_k(planner: &mut Planner, Instruction { operands, results, .. }: &Instruction) {
    let x = planner.dense(operands[0]);
    let [values, indices] = [0, 1].map(|place| planner.new_result(results[place]));
    let (rows, length, k) = (x.sizes[0] as usize, x.sizes[1] as usize, values.sizes[1] as usize);
    planner.step([x.slot(), values.slot(), indices.slot()], moving(x.bytes()), move |frame| {
        let (source, target) =
            (Shared(frame.pointer(x.address)), Shared(frame.allocate(values.slot())?));
        // SAFETY: the builder makes the indices `i32`.
        let all_indices = unsafe { frame.write::<i32>(&indices)? };
        team(10.0 * x.count() as f64).share((0..rows).zip(all_indices.chunks_mut(k)), |rows| {
            let mut ranked: Vec<Ranked> = Vec::with_capacity(length);
            for (row, indices) in rows {
                let from = line(&x, source, 1, row);
                ranked.clear();
                // SAFETY: the row has `length` elements.
                ranked.extend((0..length).map(|index| (!unsafe { from.key(index, |x| x) }, index)));
                ranked.select_nth_unstable(k - 1);
                ranked[..k].sort_unstable();
                indices.iter_mut().zip(&ranked).for_each(|(out, &(_, index))| *out = index as i32);
                // SAFETY: the result's row has `k` elements, and no other task has it.
                unsafe { line(&values, target, 1, row).take(from, &ranked[..k]) }
            }
        });
        Ok(())
    });
}
