//! Lays out a convolution. XLA gets it channels-last. For the kernels, it is depthwise, or else a set of
//! contractions of overlapping views of its padded input.

use super::plan::{LoopNest, Strided, call_kernel};
use super::view::{View, strides};
use crate::builder::picked;
use crate::builder::state::Builder;
use crate::program::{Axes, Kernel, Op, TensorType};
use crate::{Convolving, DType, Error, Result, Slide, channels_last, element_count};
use itertools::{Itertools, izip};
use std::ops::Range;

/// A weight that is kept lies in strips of this many outputs, which the kernel reads from end to end.
const STRIP: i64 = 64;

pub(super) fn for_xla(
    builder: &mut Builder,
    x: &View,
    w: &View,
    how: &Convolving,
    ty: TensorType,
) -> Result<View> {
    let order = channels_last(ty.sizes.len(), 1);
    let taps_first: Axes = (2..ty.sizes.len()).chain([1, 0]).collect();
    let operands = [x.in_order(builder, &order)?, w.in_order(builder, &taps_first)?];
    let op = Op::Convolution { how: Box::new(how.clone()), is_channels_last: true };
    let physical = TensorType { dtype: ty.dtype, sizes: picked(&ty.sizes, &order) };
    Ok(View::new(builder.emit(op, &operands, physical)?, ty, &order))
}

pub(super) fn for_kernel(
    builder: &mut Builder,
    x: &View,
    w: &View,
    how: &Convolving,
    ty: TensorType,
) -> Result<View> {
    let rank = ty.sizes.len();
    if let Some(plan) = depthwise_plan(x, how, &ty) {
        let (order, taps_first) = (channels_last(rank, 1), (2..rank).chain([1, 0]).collect_vec());
        let operands = [x.in_order(builder, &order)?, w.in_order(builder, &taps_first)?];
        return call_kernel(builder, (Kernel::Depthwise, plan), &operands, ty, &order);
    }
    if !how.is_for_weight {
        let w = in_strips(builder, w, how)?;
        return contract(builder, x, &w, how, ty, &channels_last(rank, 1));
    }
    // Here axis 0 of both holds the channels, and the kernel is fastest if those are neighbours.
    let order = channels_last(rank, 0);
    let (x, w) = (x.laid_out(builder, &order)?, w.laid_out(builder, &order)?);
    let w = w.reshaped(builder, &[&[1], &w.sizes[..]].concat())?;
    contract(builder, &x, &w, how, ty, &[1, 0].into_iter().chain(2..rank).collect_vec())
}

/// If each channel has one filter of its own, with one or two axes, the plan of the kernel for that.
fn depthwise_plan(x: &View, how: &Convolving, ty: &TensorType) -> Option<Vec<i64>> {
    let (channels, axes) = (how.feature_groups, how.window.len());
    let suits = channels > 1 && [x.sizes[1], ty.sizes[1]] == [channels; 2] && axes <= 2;
    (suits && ty.dtype == DType::F32 && ty.numel() > 0).then_some(())?;
    let mut plan = vec![ty.sizes[0], channels];
    if axes == 1 {
        plan.extend([1, 1, 1, 1, 1, 0, 1, 0]);
    }
    for (axis, slide, &spacing) in izip!(2.., &how.window, &how.input_dilation) {
        let Slide { size, stride, dilation, padding: (before, _) } = *slide;
        plan.extend([
            x.sizes[axis],
            ty.sizes[axis],
            size,
            stride,
            dilation,
            before,
            spacing,
            how.is_mirrored.into(),
        ]);
    }
    plan.iter().all(|number| number.unsigned_abs() < 1 << 30).then_some(plan)
}

/// `w`, with two axes for its outputs: the strips, and those within one. With groups there is one strip.
fn in_strips(builder: &mut Builder, w: &View, how: &Convolving) -> Result<View> {
    let (outputs, is_dense) = (w.sizes[0], how.feature_groups == 1 && how.batch_groups == 1);
    let strip = if w.is_weight && is_dense && outputs % STRIP == 0 { STRIP } else { outputs };
    let strips = w.reshaped(builder, &[&[outputs / strip, strip], &w.sizes[1..]].concat())?;
    if !w.is_weight {
        return Ok(strips);
    }
    strips.laid_out(builder, &[0].into_iter().chain(3..=w.sizes.len()).chain([2, 1]).collect_vec())
}

/// One axis of the outputs that meet the input through the same taps. A dilated input has several:
/// the zeros between its elements are never multiplied.
#[derive(Clone, Copy)]
struct Phase {
    places: Progression,
    taps: Progression,
    /// The index in the input that the first tap meets at the first place.
    origin: i64,
    /// How far that moves with each place, and with each tap.
    moves: [i64; 2],
}

#[derive(Clone, Copy)]
struct Progression {
    first: i64,
    count: i64,
    step: i64,
}

impl Phase {
    fn all(slide: &Slide, spacing: i64, places: i64) -> Vec<Self> {
        let tap_step =
            (1..spacing).find(|step| step * slide.dilation % spacing == 0).unwrap_or(spacing);
        let progression = |first: i64, end: i64, step: i64| Progression {
            first,
            count: (end - first + step - 1) / step,
            step,
        };
        let phase = |place: i64| {
            let met = |tap: i64| place * slide.stride + tap * slide.dilation - slide.padding.0;
            let first = (0..slide.size.min(tap_step)).find(|&tap| met(tap) % spacing == 0);
            Self {
                places: progression(place, places, spacing),
                taps: first
                    .map_or(progression(0, 0, 1), |first| progression(first, slide.size, tap_step)),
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

/// The correlation of `x` with `w`, which is in strips. The result lies in `order`.
fn contract(
    builder: &mut Builder,
    x: &View,
    w: &View,
    how: &Convolving,
    ty: TensorType,
    order: &[usize],
) -> Result<View> {
    let phases = izip!(&how.window, &how.input_dilation, &ty.sizes[2..])
        .map(|(slide, &spacing, &places)| Phase::all(slide, spacing, places))
        .collect_vec();
    let padded = padded(builder, x, &phases)?;
    let skips_padding = how.is_mirrored && padded.is_some();
    let input = padded.map_or_else(|| Strided::of(builder, x), Ok)?;
    let weight = Strided::of(builder, w)?;
    let (kernel, mut plan) = if skips_padding {
        let loops = x.sizes.iter().zip(&input.strides).map(|(&size, &stride)| (size, [stride]));
        (
            Kernel::ContractUnpadded,
            LoopNest { starts: [input.start], loops: loops.collect() }.plan(),
        )
    } else {
        (Kernel::Contract, Vec::new())
    };
    let out = strides(&ty.sizes, order);
    let buffers =
        Buffers { input: &input, weight: &weight.strides, out: &out, weight_sizes: &w.sizes, how };
    for phases in phases.iter().multi_cartesian_product() {
        plan.extend(buffers.loops(ty.sizes[0], &phases).plan());
    }
    call_kernel(builder, (kernel, plan), &[input.buffer, weight.buffer], ty, order)
}

/// How a convolution's three tensors lie.
struct Buffers<'a> {
    input: &'a Strided,
    weight: &'a [i64],
    out: &'a [i64],
    weight_sizes: &'a [i64],
    how: &'a Convolving,
}

impl Buffers<'_> {
    /// The loops for one phase along each spatial axis.
    fn loops(&self, batch: i64, phases: &[&Phase]) -> LoopNest<3> {
        let Self { input: Strided { start, strides: input, .. }, weight, out, weight_sizes, how } =
            *self;
        let groups = how.feature_groups * how.batch_groups;
        let (outputs, inputs) = (weight_sizes[1] / groups, weight_sizes[2]);
        let next_group = if how.batch_groups == 1 { inputs * input[1] } else { batch * input[0] };
        let loops = vec![
            (batch, [input[0], 0, out[0]]),
            (groups, [next_group, outputs * weight[1], outputs * out[1]]),
            (weight_sizes[0], [0, weight[0], outputs * out[1]]),
            (outputs, [0, weight[1], out[1]]),
            (inputs, [input[1], weight[2], 0]),
        ];
        let mut nest = LoopNest { starts: [*start, 0, 0], loops };
        for (axis, Phase { places, taps, origin, moves }) in (2..).zip(phases) {
            let (in_x, in_out) = (input[axis], out[axis]);
            let (first_tap, in_w) = match weight[axis + 1] {
                stride if how.is_mirrored => ((weight_sizes[axis + 1] - 1) * stride, -stride),
                stride => (0, stride),
            };
            let starts = [origin * in_x, first_tap + taps.first * in_w, places.first * in_out];
            nest.starts.iter_mut().zip(starts).for_each(|(all, own)| *all += own);
            nest.loops.push((places.count, [moves[0] * in_x, 0, places.step * in_out]));
            nest.loops.push((taps.count, [moves[1] * in_x, taps.step * in_w, 0]));
        }
        nest
    }
}

/// `x` with zeros around it, if the phases reach beyond it. It starts at its own first element.
fn padded(builder: &mut Builder, x: &View, phases: &[Vec<Phase>]) -> Result<Option<Strided>> {
    let (mut ty, mut before) = (x.ty(), vec![0; x.sizes.len()]);
    for (axis, phases) in (2..).zip(phases) {
        before[axis] = phases.iter().map(|phase| -phase.reach().start).fold(0, i64::max);
        let end = phases.iter().map(|phase| phase.reach().end).fold(x.sizes[axis], i64::max);
        ty.sizes[axis] = before[axis] + end;
    }
    if ty.sizes == x.sizes {
        return Ok(None);
    }
    let plain = Strided::of(builder, x)?;
    element_count(&ty.sizes).map_err(|error| Error::Unsupported(error.to_string()))?;
    // An axis of size 1 has no place in the order of `x`. Once padded, it must not be innermost.
    let mut order = x.cheapest_order();
    order.sort_by_key(|axis| x.axes.contains(axis));
    let strides = strides(&ty.sizes, &order);
    let start = before.iter().zip(&strides).map(|(before, stride)| before * stride).sum();
    let loops =
        izip!(&x.sizes, &plain.strides, &strides).map(|(&size, &from, &to)| (size, [from, to]));
    let plan = LoopNest { starts: [0, start], loops: loops.collect() }.plan();
    let padded = call_kernel(builder, (Kernel::Pad, plan), &[plain.buffer], ty, &order)?;
    Ok(Some(Strided { buffer: padded.source, start, strides }))
}
