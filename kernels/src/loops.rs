//! Loop nests that index several buffers at once, each with its own strides.

use crate::{InvalidCall, KernelError};
use smallvec::SmallVec;
use std::cmp::Reverse;
use std::ops::Range;

/// One loop: its trip count, and its stride in each of `N` buffers.
#[derive(Clone, Copy, Debug)]
pub struct Axis<const N: usize> {
    pub size: usize,
    pub strides: [isize; N],
}

/// A loop nest over `N` buffers, of which the last is the output.
#[derive(Clone, Debug)]
pub(crate) struct StridedLoops<const N: usize> {
    pub starts: [isize; N],
    pub axes: Vec<Axis<N>>,
}

impl<const N: usize> StridedLoops<N> {
    /// Parses the number of axes, the start offsets, and each axis's size and strides from the
    /// front of `plan`. It fails if the nest reaches outside buffers of these `lengths`.
    pub fn take(plan: &mut &[i64], lengths: [usize; N]) -> Result<Self, KernelError> {
        let mut next = || plan.split_off_first().copied().ok_or(InvalidCall("a short plan"));
        let count = next()?;
        let mut starts = [0; N];
        for start in &mut starts {
            *start = next()? as isize;
        }
        let mut axes = Vec::new();
        for _ in 0..count {
            let size = usize::try_from(next()?).map_err(|_| InvalidCall("a negative size"))?;
            let mut strides = [0; N];
            for step in &mut strides {
                *step = next()? as isize;
            }
            axes.extend((size != 1).then_some(Axis { size, strides }));
        }
        let nest = Self { starts, axes };
        let iterations =
            nest.axes.iter().try_fold(1_usize, |all, axis| all.checked_mul(axis.size.max(1)));
        if iterations.is_none() || !(0..N).all(|buffer| nest.stays_within(buffer, lengths[buffer]))
        {
            return Err(InvalidCall("a plan that leaves its buffers"));
        }
        Ok(nest)
    }

    pub fn stays_within(&self, buffer: usize, length: usize) -> bool {
        let start = self.starts[buffer] as i128;
        let (mut least, mut most) = (start, start);
        for axis in &self.axes {
            let reach = axis.size.saturating_sub(1) as i128 * axis.strides[buffer] as i128;
            least = least.saturating_add(reach.min(0));
            most = most.saturating_add(reach.max(0));
        }
        least >= 0 && most < length as i128
    }

    /// Whether the axes with a nonzero output stride address each output element at most once.
    pub fn has_disjoint_writes(&self) -> bool {
        let mut moving: Vec<_> = self.axes.iter().filter(|axis| axis.strides[N - 1] != 0).collect();
        moving.sort_by_key(|axis| axis.strides[N - 1]);
        let widen = |extent: isize, axis: &Axis<N>| {
            let step = axis.strides[N - 1];
            (step >= extent && axis.size > 0).then(|| extent + (axis.size as isize - 1) * step)
        };
        moving.into_iter().try_fold(1, widen).is_some()
    }

    /// Whether `nests`, which each have disjoint writes, cover an output of `length`. It compares
    /// the count and the sum of the offsets written, so it needs no pass over the buffer. For one
    /// nest that is a proof. For several, it detects any single one that is missing, repeated or
    /// shifted.
    pub fn cover(nests: &[Self], length: usize) -> bool {
        let (mut count, mut doubled_sum) = (0, 0);
        for nest in nests {
            let moving = nest.axes.iter().filter(|axis| axis.strides[N - 1] != 0);
            let places: usize = moving.clone().map(|axis| axis.size).product();
            let reach: isize =
                moving.map(|axis| (axis.size as isize - 1) * axis.strides[N - 1]).sum();
            count += places as i128;
            doubled_sum += places as i128 * (2 * nest.starts[N - 1] + reach) as i128;
        }
        count == length as i128 && doubled_sum == count * (count - 1)
    }
}

/// Several axes, outermost first, flattened into one loop.
#[derive(Clone, Debug)]
pub struct Loops<const N: usize> {
    axes: SmallVec<[Axis<N>; 3]>,
    pub length: usize,
    /// A block should take a multiple of this many iterations.
    pub group: usize,
}

impl<const N: usize> Loops<N> {
    /// Sorts `axes` by their strides in the buffer `leader`, and merges those that are contiguous
    /// in every buffer.
    pub fn new(axes: impl IntoIterator<Item = Axis<N>>, leader: usize) -> Self {
        let mut axes: SmallVec<[_; 3]> = axes.into_iter().collect();
        // An axis with stride 0 goes outermost.
        axes.sort_by_key(|axis| Reverse(axis.strides[leader].unsigned_abs().wrapping_sub(1)));
        axes.dedup_by(|inner, outer| {
            let continues = outer.strides == inner.strides.map(|step| step * inner.size as isize);
            if continues {
                *outer = Axis { size: outer.size * inner.size, strides: inner.strides };
            }
            continues
        });
        Self { length: axes.iter().map(|axis| axis.size).product(), axes, group: 1 }
    }

    /// The same axes, ordered as they lie in another buffer.
    pub fn led_by(&self, leader: usize) -> Self {
        Self::new(self.axes.iter().copied(), leader)
    }

    /// Splits the innermost axis, so that each group of iterations also covers a contiguous range
    /// of `buffer`, in another order. That suits a convolution's filter taps, which are inside the
    /// channels in the weight and outside them in the image.
    pub fn grouped_for(&self, buffer: usize) -> Option<Self> {
        const MOST_ITERATIONS: usize = 288;
        let (inner, taps) = (self.inner(), self.outer());
        let mut strides: Vec<_> =
            taps.axes.iter().map(|axis| (axis.strides[buffer].unsigned_abs(), axis.size)).collect();
        strides.sort();
        strides.into_iter().try_fold(1, |run, (step, size)| (step == run).then_some(run * size))?;
        (taps.length > 1).then_some(())?;
        let size =
            (4..=MOST_ITERATIONS / taps.length).rfind(|&size| inner.size.is_multiple_of(size))?;
        let groups = Axis {
            size: inner.size / size,
            strides: inner.strides.map(|step| step * size as isize),
        };
        let axes = [&[groups], &taps.axes[..], &[Axis { size, ..inner }]].concat().into();
        Some(Self { axes, length: self.length, group: size * taps.length })
    }

    /// The innermost axis.
    pub fn inner(&self) -> Axis<N> {
        self.axes.last().copied().unwrap_or(Axis { size: 1, strides: [1; N] })
    }

    /// All but the innermost axis.
    pub fn outer(&self) -> Self {
        let axes = SmallVec::<[_; 3]>::from_slice(&self.axes[..self.axes.len().saturating_sub(1)]);
        Self { length: axes.iter().map(|axis| axis.size).product(), axes, group: 1 }
    }

    /// The stride in `buffer`, if the flattened loop has a constant one.
    pub fn constant_stride(&self, buffer: usize) -> Option<isize> {
        let continues = |[outer, inner]: &[Axis<N>; 2]| {
            outer.strides[buffer] == inner.strides[buffer] * inner.size as isize
        };
        self.axes.array_windows().all(continues).then(|| self.inner().strides[buffer])
    }

    /// How many consecutive iterations are contiguous in `buffer`.
    pub fn run(&self, buffer: usize) -> usize {
        let continuing = |run: usize, axis: &Axis<N>| {
            if axis.strides[buffer] == run as isize { Ok(run * axis.size) } else { Err(run) }
        };
        self.axes.iter().rev().try_fold(1, continuing).unwrap_or_else(|run| run)
    }

    /// The offset of this iteration in each buffer.
    pub fn offsets_at(&self, mut iteration: usize) -> [isize; N] {
        let mut offsets = [0; N];
        for axis in self.axes.iter().rev() {
            let index = (iteration % axis.size) as isize;
            iteration /= axis.size;
            offsets.iter_mut().zip(axis.strides).for_each(|(offset, step)| *offset += index * step);
        }
        offsets
    }

    /// Fills `table` with the offset in `buffer` of each of `iterations`.
    pub fn tabulate(&self, buffer: usize, iterations: Range<usize>, table: &mut Vec<isize>) {
        table.clear();
        if !iterations.is_empty() {
            extend_table(&self.axes, buffer, 0, iterations, self.length, table);
        }
    }
}

/// Appends the offsets of `iterations`, counted from `start`. The axes have `length` iterations in
/// all.
fn extend_table<const N: usize>(
    axes: &[Axis<N>],
    buffer: usize,
    start: isize,
    iterations: Range<usize>,
    length: usize,
    table: &mut Vec<isize>,
) {
    let [outer, inner @ ..] = axes else { return table.push(start) };
    let step = outer.strides[buffer];
    if inner.is_empty() {
        return table.extend(iterations.map(|iteration| start + iteration as isize * step));
    }
    let (each, mut follows_whole) = (length / outer.size, false);
    for index in iterations.start / each..iterations.end.div_ceil(each) {
        let own =
            iterations.start.saturating_sub(index * each)..each.min(iterations.end - index * each);
        let (is_whole, end) = (own.start == 0, table.len());
        if follows_whole {
            // These offsets are the previous index's, plus one stride.
            table.extend_from_within(end - each..end - each + own.end);
            table[end..].iter_mut().for_each(|offset| *offset += step);
        } else {
            extend_table(inner, buffer, start + index as isize * step, own, each, table);
        }
        follows_whole = is_whole;
    }
}

/// The range of block `index`, when `length` iterations are cut into blocks of `size`.
pub fn block(index: usize, size: usize, length: usize) -> Range<usize> {
    index * size..length.min((index + 1) * size)
}
