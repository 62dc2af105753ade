//! Nests of loops that walk several buffers at once, each by its own steps.

use crate::InvalidCall;
use std::cmp::Reverse;
use std::ops::Range;

/// One loop: how often it runs, and how far each turn moves in each of `N` buffers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Axis<const N: usize> {
    pub size: usize,
    pub steps: [isize; N],
}

/// A walk through `N` buffers, of which the last is written.
#[derive(Clone, Debug)]
pub(crate) struct StridedLoops<const N: usize> {
    pub starts: [isize; N],
    pub axes: Vec<Axis<N>>,
}

impl<const N: usize> StridedLoops<N> {
    /// Takes from `plan` the number of axes, the starts, and each axis's size and steps. The walk
    /// stays within buffers of these `lengths`.
    pub fn take(plan: &mut &[i64], lengths: [usize; N]) -> Result<Self, InvalidCall> {
        let mut next = || plan.split_off_first().copied().ok_or(InvalidCall("a short plan"));
        let count = next()?;
        let mut starts = [0; N];
        for start in &mut starts {
            *start = next()? as isize;
        }
        let mut axes = Vec::new();
        for _ in 0..count {
            let size = usize::try_from(next()?).map_err(|_| InvalidCall("a negative size"))?;
            let mut steps = [0; N];
            for step in &mut steps {
                *step = next()? as isize;
            }
            axes.extend((size != 1).then_some(Axis { size, steps }));
        }
        let walk = Self { starts, axes };
        let turns =
            walk.axes.iter().try_fold(1_usize, |all, axis| all.checked_mul(axis.size.max(1)));
        if turns.is_none() || !(0..N).all(|buffer| walk.stays_within(buffer, lengths[buffer])) {
            return Err(InvalidCall("a plan that leaves its buffers"));
        }
        Ok(walk)
    }

    fn stays_within(&self, buffer: usize, length: usize) -> bool {
        let start = self.starts[buffer] as i128;
        let (mut least, mut most) = (start, start);
        for axis in &self.axes {
            let reach = axis.size.saturating_sub(1) as i128 * axis.steps[buffer] as i128;
            least = least.saturating_add(reach.min(0));
            most = most.saturating_add(reach.max(0));
        }
        least >= 0 && most < length as i128
    }

    /// Whether the axes that move in the written buffer never meet there.
    pub fn writes_apart(&self) -> bool {
        let mut moving: Vec<_> = self.axes.iter().filter(|axis| axis.steps[N - 1] != 0).collect();
        moving.sort_by_key(|axis| axis.steps[N - 1]);
        let widen = |extent: isize, axis: &Axis<N>| {
            let step = axis.steps[N - 1];
            (step >= extent && axis.size > 0).then(|| extent + (axis.size as isize - 1) * step)
        };
        moving.into_iter().try_fold(1, widen).is_some()
    }

    /// Whether `walks`, which each write apart, write as many places as a buffer of `length` has,
    /// and with the same sum. For one walk that is a proof. Of several, it finds any one that is
    /// missing, repeated or shifted, with no pass over the buffer.
    pub fn fill(walks: &[Self], length: usize) -> bool {
        let (mut count, mut doubled_sum) = (0, 0);
        for walk in walks {
            let moving = walk.axes.iter().filter(|axis| axis.steps[N - 1] != 0);
            let places: usize = moving.clone().map(|axis| axis.size).product();
            let reach: isize =
                moving.map(|axis| (axis.size as isize - 1) * axis.steps[N - 1]).sum();
            count += places as i128;
            doubled_sum += places as i128 * (2 * walk.starts[N - 1] + reach) as i128;
        }
        count == length as i128 && doubled_sum == count * (count - 1)
    }
}

/// Some axes, outermost first, taken as one long one.
#[derive(Clone, Debug)]
pub(crate) struct Loops<const N: usize> {
    axes: Vec<Axis<N>>,
    pub length: usize,
    /// If it is more than 1, blocks should take whole groups of this many turns.
    pub group: usize,
}

impl<const N: usize> Loops<N> {
    /// Orders `axes` as they lie in the buffer `leader`, and joins those that continue each other.
    pub fn new(axes: impl IntoIterator<Item = Axis<N>>, leader: usize) -> Self {
        let mut axes: Vec<_> = axes.into_iter().collect();
        // One that stands still there goes outermost.
        axes.sort_by_key(|axis| Reverse(axis.steps[leader].unsigned_abs().wrapping_sub(1)));
        axes.dedup_by(|inner, outer| {
            let continues = outer.steps == inner.steps.map(|step| step * inner.size as isize);
            if continues {
                *outer = Axis { size: outer.size * inner.size, steps: inner.steps };
            }
            continues
        });
        Self { length: axes.iter().map(|axis| axis.size).product(), axes, group: 1 }
    }

    /// The same axes, ordered as they lie in another buffer.
    pub fn led_by(&self, leader: usize) -> Self {
        Self::new(self.axes.iter().copied(), leader)
    }

    /// Cuts the innermost axis short, so that a group of turns covers neighbours in `buffer` too,
    /// though in another order. That suits a kernel's taps, which are inside its channels in a weight
    /// and outside them in an image.
    pub fn grouped_for(&self, buffer: usize) -> Option<Self> {
        const MOST_TURNS: usize = 288;
        let (inner, taps) = (self.inner(), self.outer());
        let mut steps: Vec<_> =
            taps.axes.iter().map(|axis| (axis.steps[buffer].unsigned_abs(), axis.size)).collect();
        steps.sort();
        steps.into_iter().try_fold(1, |run, (step, size)| (step == run).then_some(run * size))?;
        (taps.length > 1).then_some(())?;
        let size = (4..=MOST_TURNS / taps.length).rfind(|&size| inner.size.is_multiple_of(size))?;
        let groups =
            Axis { size: inner.size / size, steps: inner.steps.map(|step| step * size as isize) };
        let axes = [&[groups], &taps.axes[..], &[Axis { size, ..inner }]].concat();
        Some(Self { axes, length: self.length, group: size * taps.length })
    }

    /// The innermost axis.
    pub fn inner(&self) -> Axis<N> {
        self.axes.last().copied().unwrap_or(Axis { size: 1, steps: [1; N] })
    }

    /// All but the innermost axis.
    pub fn outer(&self) -> Self {
        let axes = self.axes[..self.axes.len().saturating_sub(1)].to_vec();
        Self { length: axes.iter().map(|axis| axis.size).product(), axes, group: 1 }
    }

    /// The step in `buffer`, if it is the same at every turn.
    pub fn even_step(&self, buffer: usize) -> Option<isize> {
        let continues = |[outer, inner]: &[Axis<N>; 2]| {
            outer.steps[buffer] == inner.steps[buffer] * inner.size as isize
        };
        self.axes.array_windows().all(continues).then(|| self.inner().steps[buffer])
    }

    /// How many turns at a time meet neighbours in `buffer`.
    pub fn run(&self, buffer: usize) -> usize {
        let continuing = |run: usize, axis: &Axis<N>| {
            if axis.steps[buffer] == run as isize { Ok(run * axis.size) } else { Err(run) }
        };
        self.axes.iter().rev().try_fold(1, continuing).unwrap_or_else(|run| run)
    }

    /// Where this turn is in each buffer.
    pub fn offsets_at(&self, mut turn: usize) -> [isize; N] {
        let mut offsets = [0; N];
        for axis in self.axes.iter().rev() {
            let index = (turn % axis.size) as isize;
            turn /= axis.size;
            offsets.iter_mut().zip(axis.steps).for_each(|(offset, step)| *offset += index * step);
        }
        offsets
    }

    /// Fills `table` with where each of `turns` is in `buffer`.
    pub fn tabulate(&self, buffer: usize, turns: Range<usize>, table: &mut Vec<isize>) {
        table.clear();
        if !turns.is_empty() {
            extend_table(&self.axes, buffer, 0, turns, self.length, table);
        }
    }
}

/// Adds the offsets of `turns`, among the `length` of these axes, which begin at `start`.
fn extend_table<const N: usize>(
    axes: &[Axis<N>],
    buffer: usize,
    start: isize,
    turns: Range<usize>,
    length: usize,
    table: &mut Vec<isize>,
) {
    let [outer, inner @ ..] = axes else { return table.push(start) };
    let step = outer.steps[buffer];
    if inner.is_empty() {
        return table.extend(turns.map(|turn| start + turn as isize * step));
    }
    let (each, mut follows_whole) = (length / outer.size, false);
    for index in turns.start / each..turns.end.div_ceil(each) {
        let own = turns.start.saturating_sub(index * each)..each.min(turns.end - index * each);
        let (is_whole, end) = (own.start == 0, table.len());
        if follows_whole {
            // It is the one before, moved by a step.
            table.extend_from_within(end - each..end - each + own.end);
            table[end..].iter_mut().for_each(|offset| *offset += step);
        } else {
            extend_table(inner, buffer, start + index as isize * step, own, each, table);
        }
        follows_whole = is_whole;
    }
}

/// The `index`th run of `size` turns among `length`.
pub(crate) fn block(index: usize, size: usize, length: usize) -> Range<usize> {
    index * size..length.min((index + 1) * size)
}
