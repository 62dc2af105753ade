//! A convolution, as contractions of overlapping views of its padded input.

use super::{Strided, Walk, call, steps};
use crate::builder::{Convolving, Slide, Symbol, Value};
use crate::{Error, Result};
use itertools::{Itertools, izip};
use std::ops::Range;

/// One axis of the outputs that meet the input through the same taps. A dilated input has several:
/// the zeros between its elements are never multiplied.
#[derive(Clone, Copy)]
struct Phase {
    places: Series,
    taps: Series,
    /// The index in the input that the first tap meets at the first place.
    origin: i64,
    /// How far that moves with each place, and with each tap.
    moves: [i64; 2],
}

#[derive(Clone, Copy)]
struct Series {
    first: i64,
    count: i64,
    step: i64,
}

impl Phase {
    fn all(slide: &Slide, spacing: i64, places: i64) -> Vec<Self> {
        let tap_step =
            (1..spacing).find(|step| step * slide.dilation % spacing == 0).unwrap_or(spacing);
        let series = |first: i64, end: i64, step: i64| Series {
            first,
            count: (end - first + step - 1) / step,
            step,
        };
        let phase = |place: i64| {
            let met = |tap: i64| place * slide.stride + tap * slide.dilation - slide.padding.0;
            let first = (0..slide.size.min(tap_step)).find(|&tap| met(tap) % spacing == 0);
            Self {
                places: series(place, places, spacing),
                taps: first.map_or(series(0, 0, 1), |first| series(first, slide.size, tap_step)),
                origin: first.map_or(0, |first| met(first) / spacing),
                moves: [first.map_or(0, |_| slide.stride), tap_step * slide.dilation / spacing],
            }
        };
        (0..spacing.min(places)).map(phase).collect()
    }

    /// The indices of the input that it reads.
    fn reach(&self) -> Range<i64> {
        let [along, within] = self.moves;
        let last = (self.places.count - 1) * along + (self.taps.count - 1).max(0) * within;
        self.origin..self.origin + last + 1
    }
}

/// The correlation of `x` with `w`, which has these `sizes`, none of them 0, and lies in `order`.
/// The outputs of `w` take two axes: strips, and those within one. With groups there is one strip.
pub fn convolve(
    x: &Symbol,
    w: &Symbol,
    how: &Convolving,
    sizes: &[i64],
    order: &[usize],
) -> Result<Value> {
    let phases = izip!(&how.window, &how.input_dilation, &sizes[2..])
        .map(|(slide, &spacing, &places)| Phase::all(slide, spacing, places))
        .collect_vec();
    let padded = padded(x, &phases)?;
    let is_padded = padded.is_some();
    let input = padded.map_or_else(|| Strided::of(x), Ok)?;
    let (kernel, out) = (Strided::of(w)?, steps(sizes, order));

    let groups = how.feature_groups * how.batch_groups;
    let (each, taken) = (w.sizes[1] / groups, w.sizes[2]);
    let next_group = match how.batch_groups {
        1 => taken * input.steps[1],
        _ => sizes[0] * input.steps[0],
    };
    let unslid = [
        (sizes[0], [input.steps[0], 0, out[0]]),
        (groups, [next_group, each * kernel.steps[1], each * out[1]]),
        (w.sizes[0], [0, kernel.steps[0], each * out[1]]),
        (each, [0, kernel.steps[1], out[1]]),
        (taken, [input.steps[1], kernel.steps[2], 0]),
    ];
    let (name, mut plan) = if how.is_mirrored && is_padded {
        let loops = x.sizes.iter().zip(&input.steps).map(|(&size, &step)| (size, [step]));
        ("contract_unpadded", Walk { starts: [input.start], loops: loops.collect() }.plan())
    } else {
        ("contract", Vec::new())
    };
    for phases in phases.iter().multi_cartesian_product() {
        let mut walk = Walk { starts: [input.start, 0, 0], loops: unslid.to_vec() };
        for (axis, Phase { places, taps, origin, moves }) in (2..).zip(phases) {
            let (in_x, in_out) = (input.steps[axis], out[axis]);
            let (first_tap, in_w) = match kernel.steps[axis + 1] {
                step if how.is_mirrored => ((w.sizes[axis + 1] - 1) * step, -step),
                step => (0, step),
            };
            let starts = [origin * in_x, first_tap + taps.first * in_w, places.first * in_out];
            walk.starts.iter_mut().zip(starts).for_each(|(all, own)| *all += own);
            walk.loops.push((places.count, [moves[0] * in_x, 0, places.step * in_out]));
            walk.loops.push((taps.count, [moves[1] * in_x, taps.step * in_w, 0]));
        }
        plan.extend(walk.plan());
    }
    let physical = order.iter().map(|&axis| sizes[axis]).collect();
    let ssa = call(name, &[input.buffer, kernel.buffer], &plan, physical)?;
    Ok(Value::laid_out(ssa, sizes, order.iter().copied()))
}

/// `x` with zeros around it, if the phases reach beyond it. It starts at its own first element.
fn padded(x: &Symbol, phases: &[Vec<Phase>]) -> Result<Option<Strided>> {
    let (mut sizes, mut before) = (x.sizes.clone(), vec![0; x.sizes.len()]);
    for (axis, phases) in (2..).zip(phases) {
        before[axis] = phases.iter().map(|phase| -phase.reach().start).fold(0, i64::max);
        sizes[axis] =
            before[axis] + phases.iter().map(|phase| phase.reach().end).fold(sizes[axis], i64::max);
    }
    if sizes == x.sizes {
        return Ok(None);
    }
    let plain = Strided::of(x)?;
    crate::element_count(&sizes).map_err(|error| Error::Unsupported(error.to_string()))?;
    // An axis of size 1 has no place in the order of `x`. Once padded, it must not be innermost.
    let mut order = x.cheapest_order();
    order.sort_by_key(|axis| x.axes.contains(axis));
    let steps = steps(&sizes, &order);
    let start = before.iter().zip(&steps).map(|(before, step)| before * step).sum();
    let loops = izip!(&x.sizes, &plain.steps, &steps).map(|(&size, &from, &to)| (size, [from, to]));
    let plan = Walk { starts: [0, start], loops: loops.collect() }.plan();
    let physical = order.iter().map(|&axis| sizes[axis]).collect();
    Ok(Some(Strided { buffer: call("pad", &[plain.buffer], &plan, physical)?, start, steps }))
}
