//! Pools over fixed and adaptive windows.

use super::conv::conv_window;
use super::sliding_window::{fitted, gather_in_place, image_strides, is_channels_last, per_axis};
use super::stencil::Stencil;
use super::unpool::add_in_planes;
use crate::prelude::{before_axes, filled};
use opwright_ir::{
    DType, Meta, Result, Scalar, Slide, Value, broadcast_to, cast, channels_last, checked_div,
    ensure, eq, ge, gt, iota, is_nan, lowest, lt, maximum, minimum, pad_for_window, reduce,
    reduce_window, reshape, select, stored, tap_count, widen, window_taps,
};
use std::ops::Range;

/// Up to this many taps, a maximum's position is found by comparing them in turn.
const MOST_SLICED_TAPS: i64 = 16;

/// A pool whose arguments agree: one window for each element of the output.
pub struct Pool {
    windows: Windows,
    /// The sizes of the input's spatial axes.
    lengths: Vec<i64>,
    /// The sizes of the output's spatial axes.
    places: Vec<i64>,
}

enum Windows {
    /// The last place ends where the padding does. So the padding can be negative.
    Sliding(Vec<Slide>),
    /// They share each axis out evenly, and overlap where it does not divide.
    Adaptive,
}

impl Pool {
    /// Windows of one size, along axes of `lengths`.
    pub fn sliding(
        lengths: &[i64],
        kernel_size: &[i64],
        stride: &[i64],
        padding: &[i64],
        dilation: &[i64],
        ceil_mode: bool,
    ) -> Result<Self> {
        let places = pooled_size(lengths, kernel_size, stride, padding, dilation, ceil_mode)?;
        let window = pool_window(lengths.len(), kernel_size, stride, padding, dilation)?;
        let window = (0..lengths.len()).map(|at| fitted(window[at], lengths[at], places[at]));
        Ok(Self { windows: Windows::Sliding(window.collect()), lengths: lengths.to_vec(), places })
    }

    /// Windows that take axes of `lengths` to `output_size`.
    pub fn adaptive(lengths: &[i64], output_size: &[i64]) -> Result<Self> {
        let places = per_axis("output_size", output_size, lengths.len(), 0)?;
        Ok(Self { windows: Windows::Adaptive, lengths: lengths.to_vec(), places })
    }

    /// The largest element of each window, or NaN if it has one.
    pub fn max(&self, x: Value) -> Value {
        self.fold([x], [lowest(x.dtype())], |[a], [b]| [maximum(a, b)])[0]
    }

    /// [`Self::max`], and where in its plane each lies. The two are computed apart, so that
    /// the indices cost nothing if they are not used.
    pub fn max_with_indices(&self, x: Value) -> (Value, Value) {
        let found = self.indices(x);
        (self.max(x), self.misses().map_or(found, |(misses, first)| select(misses, first, found)))
    }

    /// The gradient of [`Self::max`]. An index beyond the plane, from a window that missed, takes none.
    pub fn max_gradient(&self, grad: Value, indices: Value, out: &Meta) -> Value {
        let axes = self.places.len();
        if self.misses().is_none() {
            return add_in_planes(grad, indices, axes, out);
        }
        let is_within = lt(indices, self.lengths.iter().product::<i64>());
        add_in_planes(select(is_within, grad, 0), select(is_within, indices, 0), axes, out)
    }

    /// If a dilated window can step from the padding over all the elements: which windows do, and
    /// the index that PyTorch gives each, which is that of its first tap after the padding.
    fn misses(&self) -> Option<(Value, Value)> {
        let Windows::Sliding(window) = &self.windows else { return None };
        let mut axes = window.iter().zip(&self.lengths);
        axes.any(|(slide, &length)| slide.padding.0 > 0 && slide.dilation > length).then_some(())?;
        let (mut misses, mut index) = (Value::from(false), Value::from(0));
        for (at, &Slide { stride, dilation, padding: (edge, _), .. }) in window.iter().enumerate() {
            let start = iota(&[self.places[at]], 0) * stride - edge;
            let first = select(lt(start, 0), (start % dilation + dilation) % dilation, start);
            let first = before_axes(first, window.len() - at - 1);
            misses = misses | ge(first, self.lengths[at]);
            index = index * self.lengths[at] + first;
        }
        Some((misses, index))
    }

    fn indices(&self, x: Value) -> Value {
        let positions = reshape(iota(&[self.lengths.iter().product()], 0), &self.lengths);
        if let Windows::Sliding(window) = &self.windows
            && tap_count(window) <= MOST_SLICED_TAPS
            && x.numel() > 0
            && positions.numel() <= i32::MAX.into()
        {
            return self.indices_by_taps(x, positions, window);
        }
        let starts = [lowest(x.dtype()), i64::MAX.into()];
        self.fold([x, positions], starts, larger_with_position)[1]
    }

    /// Taps come in the order of their positions, so a later one wins only if it is larger, or NaN.
    fn indices_by_taps(&self, x: Value, positions: Value, window: &[Slide]) -> Value {
        let positions =
            window_taps(pad_for_window(cast(positions, DType::I32), -1, window), window);
        let values = window_taps(pad_for_window(x, lowest(x.dtype()), window), window);
        let starts_in_padding = window.iter().any(|slide| slide.padding.0 > 0);
        let better = |(a, at_a): (Value, Value), (b, at_b): (Value, Value)| {
            let is_larger = gt(b, a) | is_nan(b);
            let takes_b = if starts_in_padding { is_larger | lt(at_a, 0) } else { is_larger };
            (select(takes_b, b, a), select(takes_b, at_b, at_a))
        };
        let best = values.into_iter().zip(positions).reduce(better).map_or(x, |(_, at)| at);
        cast(stored(broadcast_to(best, &self.pooled(&x.sizes()))), DType::I64)
    }

    /// The sum of each window over `divisor`, or else over its count of elements, which
    /// includes the padding if it `counts_padding`. Integers round towards zero.
    pub fn mean(&self, x: Value, counts_padding: bool, divisor: Option<i64>) -> Value {
        let [sums] = self.fold([widen(x)], [0.into()], |[a], [b]| [a + b]);
        cast(self.divided(sums, counts_padding, divisor), x.dtype())
    }

    /// The gradient of [`Self::mean`]: each window's share, spread over its elements.
    pub fn mean_gradient(
        &self,
        grad: Value,
        counts_padding: bool,
        divisor: Option<i64>,
    ) -> Result<Value> {
        let outer = grad.rank() - self.places.len();
        let mut shares = self.divided(widen(grad), counts_padding, divisor);
        for at in self.shrinking_and_growing_axes().into_iter().flatten().rev() {
            let (length, places) = (self.lengths[at], self.places[at]);
            let window = |place| self.span(at, place).map(|index| (index, 1.0)).collect();
            shares = Stencil::new(length, places, window)?.transposed()?.apply(shares, outer + at);
        }
        Ok(cast(shares, grad.dtype()))
    }

    /// Taken in this order, no step's result is larger than both the input and the output.
    fn shrinking_and_growing_axes(&self) -> [Vec<usize>; 2] {
        (0..self.places.len()).partition(|&at| self.places[at] <= self.lengths[at]).into()
    }

    /// The elements along one axis of the window at `place`, if it is not dilated.
    fn span(&self, at: usize, place: i64) -> Range<i64> {
        let (length, places) = (self.lengths[at], self.places[at]);
        match &self.windows {
            Windows::Adaptive => {
                place * length / places..((place + 1) * length + places - 1) / places
            }
            Windows::Sliding(window) => {
                let start = place * window[at].stride - window[at].padding.0;
                start.max(0)..length.min(start + window[at].size)
            }
        }
    }

    fn divided(&self, sums: Value, counts_padding: bool, divisor: Option<i64>) -> Value {
        if sums.numel() == 0 {
            return sums;
        }
        let divisor = divisor.map_or_else(|| self.counts(counts_padding), Value::from);
        checked_div(sums, cast(divisor, sums.dtype()))
    }

    fn counts(&self, counts_padding: bool) -> Value {
        let axes = self.places.len();
        (0..axes).fold(1.into(), |count, at| {
            let (length, places) = (self.lengths[at], self.places[at]);
            let (start, end) = match &self.windows {
                Windows::Adaptive => adaptive_bounds(length, places),
                Windows::Sliding(window) => {
                    let Slide { size, stride, padding: (edge, _), .. } = window[at];
                    let start = iota(&[places], 0) * stride - edge;
                    let margin = if counts_padding { edge } else { 0 };
                    (maximum(start, -margin), minimum(start + size, length + margin))
                }
            };
            count * before_axes(end - start, axes - at - 1)
        })
    }

    fn pooled(&self, sizes: &[i64]) -> Vec<i64> {
        [&sizes[..sizes.len() - self.places.len()], &self.places].concat()
    }

    /// Folds each window of `inputs` together, as `reduce` does. They broadcast to the first.
    fn fold<const N: usize>(
        &self,
        inputs: [Value; N],
        starts: [Scalar; N],
        combine: impl Fn([Value; N], [Value; N]) -> [Value; N],
    ) -> [Value; N] {
        let sizes = inputs[0].sizes();
        let (pooled, outer) = (self.pooled(&sizes), sizes.len() - self.places.len());
        if pooled.contains(&0) {
            return inputs.map(|x| filled(x.dtype(), &pooled, 0));
        }
        let broadcast = inputs.map(|x| broadcast_to(x, &sizes));
        match &self.windows {
            Windows::Sliding(window) => {
                let window = [&vec![Slide::STILL; outer], &window[..]].concat();
                reduce_window(broadcast, starts, &window, combine)
            }
            Windows::Adaptive => {
                let groups =
                    self.shrinking_and_growing_axes().into_iter().filter(|axes| !axes.is_empty());
                groups.fold(broadcast, |inputs, axes| {
                    let windows = std::array::from_fn(|input| {
                        axes.iter().rev().fold(inputs[input], |x, &at| {
                            adaptive_windows(x, outer + at, self.places[at], starts[input])
                        })
                    });
                    let within: Vec<usize> =
                        (1..).zip(&axes).map(|(added, at)| outer + at + added).collect();
                    reduce(windows, starts, &within, &combine)
                })
            }
        }
    }
}

/// The larger of two elements with their positions: the first of equals, or the last NaN.
pub(super) fn larger_with_position([a, at_a]: [Value; 2], [b, at_b]: [Value; 2]) -> [Value; 2] {
    let is_larger = gt(b, a) | (eq(b, a) & lt(at_b, at_a));
    let is_later_nan = is_nan(b) & (eq(a, a) | gt(at_b, at_a));
    let takes_b = is_larger | is_later_nan;
    [select(takes_b, b, a), select(takes_b, at_b, at_a)]
}

/// The spatial sizes of a pool's output, for an input with `lengths`.
pub fn pooled_size(
    lengths: &[i64],
    kernel_size: &[i64],
    stride: &[i64],
    padding: &[i64],
    dilation: &[i64],
    ceil_mode: bool,
) -> Result<Vec<i64>> {
    let window = pool_window(lengths.len(), kernel_size, stride, padding, dilation)?;
    let each = lengths.iter().zip(&window);
    each.map(|(&length, slide)| pooled_length(length, slide, ceil_mode)).collect()
}

/// The strides of a pool's output or gradient, which is channels-last if the input `x` is.
pub fn pool_strides(out: &Meta, x: &Meta, spatial_axes: usize) -> Result<Vec<i64>> {
    // PyTorch lets only a volume be channels-last with no batch.
    let is_lone_volume = spatial_axes == 3
        && x.rank() == 4
        && !x.is_contiguous()
        && x.is_dense_in(channels_last(4, 0).into_iter());
    Ok(image_strides(out, spatial_axes, is_lone_volume || is_channels_last(x, spatial_axes)?))
}

/// An empty `stride` is the kernel's size.
fn pool_window(
    axes: usize,
    kernel_size: &[i64],
    stride: &[i64],
    padding: &[i64],
    dilation: &[i64],
) -> Result<Vec<Slide>> {
    let sizes = per_axis("kernel_size", kernel_size, axes, 1)?;
    conv_window(&sizes, if stride.is_empty() { &sizes } else { stride }, padding, dilation)
}

fn pooled_length(length: i64, slide: &Slide, ceil_mode: bool) -> Result<i64> {
    let Slide { size, stride, padding: (edge, _), .. } = *slide;
    ensure!(edge <= size / 2, "The padding, {edge}, is more than half the kernel's size, {size}.");
    let room = length + 2 * edge - slide.reach() - 1 + if ceil_mode { stride - 1 } else { 0 };
    ensure!(
        room >= 0,
        "A window that spans {} elements does not fit in {length}.",
        slide.reach() + 1
    );
    // No window starts in the padding at the end.
    Ok(room.min(length + edge - 1) / stride + 1)
}

/// Where each of `places` adaptive windows starts and ends along an axis of `length`.
fn adaptive_bounds(length: i64, places: i64) -> (Value, Value) {
    let place = iota(&[places], 0);
    (place * length / places, ((place + 1) * length + (places - 1)) / places)
}

/// `x` with `axis` split in two: `places` windows, and their elements. Short ones end in `fill`.
fn adaptive_windows(x: Value, axis: usize, places: i64, fill: Scalar) -> Value {
    let mut sizes = x.sizes();
    let length = sizes[axis];
    if length % places == 0 {
        sizes.splice(axis..=axis, [places, length / places]);
        return reshape(x, &sizes);
    }
    let (start, end) = adaptive_bounds(length, places);
    let positions = before_axes(start, 1) + iota(&[length.min(length / places + 2)], 0);
    let is_within = before_axes(lt(positions, before_axes(end, 1)), sizes.len() - axis - 1);
    select(is_within, gather_in_place(x, axis, minimum(positions, length - 1)), fill)
}
