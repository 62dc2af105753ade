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

const HIGH_HALF: u64 = u64::MAX << 32;

enum Order {
    ByFirst(SortOrder),
    ByRegion(Combiner),
}

#[derive(Clone, Copy, PartialEq)]
enum FloatOrder {
    /// IEEE's, in which the signs of zeros and NaNs count.
    Total,
    /// Both zeros are equal, and so are all NaNs, which come last.
    NanLast,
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

    /// Calls `visit` with the index of each of its first `length` elements, and an integer that is
    /// ordered as that is. If the dtype has at most four bytes, that integer's low half is 0.
    ///
    /// # Safety
    /// The line must have those elements.
    #[inline(always)]
    unsafe fn for_each_key(
        self,
        length: usize,
        floats: FloatOrder,
        mut visit: impl FnMut(usize, u64),
    ) {
        const TOP: u64 = 1 << 63;
        let signed = |int: i64| int.cast_unsigned() ^ TOP;
        let of_float = |bits: u64, is_nan: bool, all: u64| match bits {
            _ if floats == FloatOrder::NanLast && is_nan => all,
            TOP if floats == FloatOrder::NanLast => TOP,
            _ => bits ^ if bits >= TOP { all } else { TOP },
        };
        let single = |x: f32| of_float(u64::from(x.to_bits()) << 32, x.is_nan(), HIGH_HALF);
        macro_rules! keys {
            ($T:ty, $key:expr) => {
                (0..length).for_each(|index| {
                    // SAFETY: the caller's promise.
                    let element = unsafe { *self.start.cast::<$T>().add(index * self.step) };
                    visit(index, $key(element))
                })
            };
        }
        // No complex number has an order, so the builder sorts by none.
        match self.dtype {
            DType::F32 => keys!(f32, single),
            DType::F64 => keys!(f64, |x: f64| of_float(x.to_bits(), x.is_nan(), u64::MAX)),
            DType::F16 => keys!(f16, |x: f16| single(x.into())),
            DType::BF16 => keys!(bf16, |x: bf16| single(x.into())),
            DType::I8 => keys!(i8, |x| signed(i64::from(x) << 32)),
            DType::I16 => keys!(i16, |x| signed(i64::from(x) << 32)),
            DType::I32 => keys!(i32, |x| signed(i64::from(x) << 32)),
            DType::I64 => keys!(i64, signed),
            DType::U16 => keys!(u16, |x| u64::from(x) << 32),
            DType::U32 => keys!(u32, |x| u64::from(x) << 32),
            DType::U64 => keys!(u64, |x| x),
            _ => keys!(u8, |x| u64::from(x) << 32),
        }
    }

    /// Fills this line with the elements of `from` at these indices.
    ///
    /// # Safety
    /// Both lines must have all those elements.
    unsafe fn take(self, from: Self, indices: impl Iterator<Item = usize>) {
        // SAFETY: the caller's promise.
        unsafe {
            with_width!(self.dtype.bytes(), T => for (place, index) in indices.enumerate() {
                *self.start.cast::<T>().add(place * self.step) = *from.start.cast::<T>().add(index * from.step);
            })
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
            let mut indices = Vec::with_capacity(length);
            for number in numbers {
                let lines = izip!(&inputs, &sources)
                    .map(|(view, &start)| line(view, start, axis, number))
                    .collect_vec();
                // SAFETY: each line has `length` elements, and no other task has these.
                unsafe {
                    order.rank(&lines, length, &mut indices);
                    izip!(&outputs, &targets, lines).for_each(|(view, &start, from)| {
                        line(view, start, axis, number)
                            .take(from, indices.iter().map(|&index| index as usize))
                    });
                }
            }
        });
        Ok(())
    });
    Ok(())
}

impl Order {
    /// Fills `indices` with those of the lines' elements, in order. A key with its index is equal to no
    /// other, so any sort of those is stable.
    ///
    /// # Safety
    /// Each line must have `length` elements.
    unsafe fn rank(&self, lines: &[Line], length: usize, indices: &mut Vec<u64>) {
        let (keys, is_narrow) =
            (lines[0], lines[0].dtype.bytes() <= 4 && u32::try_from(length).is_ok());
        let flip = if matches!(self, Self::ByFirst(SortOrder::Descending)) { u64::MAX } else { 0 };
        indices.clear();
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::ByFirst(_) if is_narrow => {
                    keys.for_each_key(length, FloatOrder::NanLast, |index, key| {
                        indices.push((key ^ flip) & HIGH_HALF | index as u64)
                    });
                    indices.sort_unstable();
                    indices.iter_mut().for_each(|packed| *packed &= !HIGH_HALF);
                }
                Self::ByFirst(_) => {
                    let mut packed = Vec::with_capacity(length);
                    keys.for_each_key(length, FloatOrder::NanLast, |index, key| {
                        packed.push(u128::from(key ^ flip) << 64 | index as u128)
                    });
                    packed.sort_unstable();
                    indices.extend(packed.into_iter().map(|packed| packed as u64));
                }
                Self::ByRegion(combiner) => {
                    indices.extend(0..length as u64);
                    merge_sort(indices, lines, &mut combiner.evaluator(1));
                }
            }
        }
    }
}

/// The library's sort may panic if a lowering's order is not a strict weak one, and this does not.
///
/// # Safety
/// Each line must have the elements that `ranked` lists.
unsafe fn merge_sort(ranked: &mut [u64], lines: &[Line], precedes: &mut Evaluator) {
    if ranked.len() < 2 {
        return;
    }
    let (early, late) = ranked.split_at_mut(ranked.len() / 2);
    // SAFETY: the caller's promise. The region gives one `bool`.
    let merged = unsafe {
        merge_sort(early, lines, precedes);
        merge_sort(late, lines, precedes);
        let stays_first = |&a: &u64, &b: &u64| {
            *precedes.evaluate(
                lines.iter().flat_map(|line| [line.at(b as usize), line.at(a as usize)]),
                1,
            )[0] == 0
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
            let mut best = Vec::new();
            for (row, indices) in rows {
                let from = line(&x, source, 1, row);
                // SAFETY: the row has `length` elements, and the result's has `k`. No other task has that.
                unsafe {
                    find_largest(from, length, k, &mut best);
                    indices.iter_mut().zip(&best).for_each(|(out, &packed)| *out = packed as i32);
                    line(&values, target, 1, row)
                        .take(from, indices.iter().map(|&index| index as usize));
                }
            }
        });
        Ok(())
    });
}

/// Fills `best` with the `k` largest elements, each as its inverted key above its index, in order. Most
/// elements are below the `k`th so far, and are passed over at once.
///
/// # Safety
/// The line must have `length` elements.
unsafe fn find_largest(line: Line, length: usize, k: usize, best: &mut Vec<u128>) {
    let keep_best = |best: &mut Vec<u128>| {
        let least = *best.select_nth_unstable(k - 1).1;
        best.truncate(k);
        (least >> 64) as u64
    };
    let mut bar = u64::MAX;
    best.clear();
    // SAFETY: the caller's promise.
    unsafe {
        line.for_each_key(length, FloatOrder::Total, |index, key| {
            if !key < bar || best.len() < k {
                best.push(u128::from(!key) << 64 | index as u128);
                if best.len() == 2 * k + 16 {
                    bar = keep_best(best);
                }
            }
        });
    }
    keep_best(best);
    best.sort_unstable();
}
