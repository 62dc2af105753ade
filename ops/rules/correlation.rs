//! A grouped cross-correlation and its two gradients, each in the form that XLA runs fastest.
//!
//! An accelerator and opwright's own kernels get plain convolutions. XLA's CPU code for them is very
//! slow with groups, and slower than a matrix product with a kernel of one element.

use super::factory::filled;
use super::lanes::{counter, with_lane};
use super::windows::{before_axes, computed_tap, pad_for, reach, tap_count, taps};
use opwright_ir::{
    Convolving, LONGEST_FUSED_SUM, Padding, Slide, Target, Value, barrier, broadcast_along,
    channels_last, concatenate, convolve, dot, has_kernels, lay_out, lt, move_axis, narrow,
    other_axes, pad, reshape, reverse, sum_over, target, while_loop, without_added_zeros,
};

/// The most taps or groups that are written out one by one.
const MOST_UNROLLED: i64 = 256;

/// Takes `[batch, channels, ..]` and a weight of `[out, channels / groups, ..]` to
/// `[batch, out, ..]`. No operand is empty.
pub(super) struct Correlation {
    /// Its last place ends where the padding does. So the padding can be negative.
    pub window: Vec<Slide>,
    pub groups: i64,
}

#[derive(Clone, Copy)]
enum Method {
    /// One `convolution`.
    Plain,
    /// A matrix product, for a kernel of one element.
    Pointwise,
    /// Shifted multiply-adds, for groups that take one channel each.
    Depthwise,
    /// Each group on its own.
    GroupByGroup,
}

impl Correlation {
    fn method(&self, x: Value) -> Method {
        let (channels, taps) = (x.sizes()[1], tap_count(&self.window));
        match self.groups {
            _ if target() == Target::Accelerator || has_kernels(x.dtype()) => Method::Plain,
            1 if taps == 1 => Method::Pointwise,
            1 => Method::Plain,
            groups if groups == channels && taps <= MOST_UNROLLED => Method::Depthwise,
            groups if groups <= MOST_UNROLLED => Method::GroupByGroup,
            _ => Method::Plain,
        }
    }

    /// The correlation of `x` with `weight`.
    pub fn apply(&self, x: Value, weight: Value) -> Value {
        self.apply_spread(x, weight, &vec![1; self.window.len()])
    }

    /// The same, with the elements of `x` first put `spacing` apart.
    fn apply_spread(&self, x: Value, weight: Value, spacing: &[i64]) -> Value {
        match self.method(x) {
            Method::Plain => convolve(to_channels_last(x), weight, &self.plain(spacing)),
            Method::Pointwise => {
                let last = x.rank() - 1;
                let matrix = move_axis(reshape(weight, &weight.sizes()[..2]), 0, 1);
                let rows = move_axis(self.only_tap(spread(x, spacing)), 1, last);
                move_axis(dot(rows, matrix), last, 1)
            }
            Method::Depthwise => {
                let padded = self.padded_channels(spread(x, spacing), weight.sizes()[0]);
                let products = taps(padded, &self.window).into_iter().zip(channel_factors(weight));
                products.map(|(tap, factor)| tap * factor).reduce(|a, b| a + b).unwrap_or(x)
            }
            Method::GroupByGroup => {
                let (ungrouped, x) = (self.ungrouped(), to_channels_last(x));
                let groups = self.split(x, 1).zip(self.split_weight(weight));
                let each = groups.map(|(x, weight)| ungrouped.apply_spread(x, weight, spacing));
                concatenate(&each.collect::<Vec<_>>(), 1)
            }
        }
    }

    fn plain(&self, spacing: &[i64]) -> Convolving {
        let mut how = Convolving::new(self.window.clone());
        (how.input_dilation, how.feature_groups) = (spacing.to_vec(), self.groups);
        how
    }

    /// The gradient of the input, from `dy`, that of the output. It is a correlation with the
    /// mirrored kernel, whose channels in and out have changed places.
    pub fn input_gradient(&self, dy: Value, weight: Value) -> Value {
        let (sizes, groups) = (weight.sizes(), self.groups);
        let (taken, given, kernel) = (sizes[0] / groups, sizes[1], &sizes[2..]);
        let swapped = move_axis(reshape(weight, &[&[groups, taken, given], kernel].concat()), 1, 2);
        let swapped = reshape(swapped, &[&[groups * given, taken], kernel].concat());
        let backwards = |slide: &Slide| {
            let padding = (reach(slide) - slide.padding.0, reach(slide) - slide.padding.1);
            Slide { stride: 1, padding, ..*slide }
        };
        let strides: Vec<i64> = self.window.iter().map(|slide| slide.stride).collect();
        let back = Self { window: self.window.iter().map(backwards).collect(), groups };
        let mut how = back.plain(&strides);
        if let Method::Plain = back.method(dy) {
            how.is_mirrored = true;
            return convolve(to_channels_last(dy), swapped, &how);
        }
        let mirrored = reverse(kernel_first(swapped), &other_axes(sizes.len(), &[0, 1]));
        let correlate = |dy, mirrored| back.apply_spread(dy, mirrored, &strides);
        without_added_zeros(dy, mirrored, &how, correlate)
    }

    /// The gradient of the weight, from the input and from `dy`, the gradient of the output.
    pub fn weight_gradient(&self, x: Value, dy: Value) -> Value {
        let (channels, out) = (x.sizes()[1], dy.sizes()[1]);
        let kernel = self.window.iter().map(|slide| slide.size);
        let sizes: Vec<i64> = [out, channels / self.groups].into_iter().chain(kernel).collect();
        match self.method(x) {
            Method::Plain => self.correlated_over_batch(x, dy),
            Method::Pointwise => {
                let product = dot(move_axis(as_rows(dy), 0, 1), as_rows(self.only_tap(x)));
                reshape(product, &sizes)
            }
            Method::Depthwise => {
                let padded = barrier(self.padded_channels(x, out));
                let sums = self.sums_by_tap(padded, barrier(to_channels_last(dy)));
                reshape(move_axis(sums, 0, 1), &sizes)
            }
            Method::GroupByGroup => {
                let ungrouped = self.ungrouped();
                let groups = self.split(x, 1).zip(self.split(dy, 1));
                let each = groups.map(|(x, dy)| ungrouped.weight_gradient(x, dy));
                concatenate(&each.collect::<Vec<_>>(), 0)
            }
        }
    }

    /// For each tap and channel, the sum of what the tap meets times `dy`. Written out, each tap
    /// would be several kernels to compile.
    fn sums_by_tap(&self, padded: Value, dy: Value) -> Value {
        let count = tap_count(&self.window);
        let add_row = |[tap, sums]: [Value; 2]| {
            let met = computed_tap(padded, &self.window, tap);
            [tap + 1, with_lane(sums, 0, tap, channel_sums(met * dy))]
        };
        let blank = filled(dy.dtype(), &[count, dy.sizes()[1]], 0);
        while_loop([counter(0), blank], |[tap, _]| lt(tap, count), add_row)[1]
    }

    /// The weight's gradient as a convolution: `dy` is the kernel, and the batch is summed.
    fn correlated_over_batch(&self, x: Value, dy: Value) -> Value {
        let across = |(slide, &size): (&Slide, &i64)| Slide {
            size,
            stride: slide.dilation,
            dilation: slide.stride,
            ..*slide
        };
        let window = self.window.iter().zip(&dy.sizes()[2..]).map(across).collect();
        let mut how = Convolving::new(window);
        (how.batch_groups, how.is_for_weight) = (self.groups, true);
        // A kernel reads both as they lie, and is fastest if their channels are neighbours.
        let [x, dy] = [x, dy].map(|x| if has_kernels(x.dtype()) { to_channels_last(x) } else { x });
        move_axis(convolve(move_axis(x, 0, 1), move_axis(dy, 0, 1), &how), 0, 1)
    }

    /// What a kernel of one element meets.
    fn only_tap(&self, x: Value) -> Value {
        taps(pad_for(x, 0, &self.window), &self.window)[0]
    }

    /// `x`, padded and channels-last, with each channel repeated so that there are `count`.
    fn padded_channels(&self, x: Value, count: i64) -> Value {
        let (mut sizes, last) = (x.sizes(), x.rank() - 1);
        let channels = sizes.remove(1);
        let repeats = [&sizes[..], &[channels, count / channels]].concat();
        let repeated = broadcast_along(move_axis(x, 1, last), &repeats, &other_axes(last + 1, &[]));
        let merged = move_axis(reshape(repeated, &[&sizes[..], &[count]].concat()), last, 1);
        pad_for(to_channels_last(merged), 0, &self.window)
    }

    fn ungrouped(&self) -> Self {
        Self { window: self.window.clone(), groups: 1 }
    }

    /// Each group's part of `x` along `axis`.
    fn split(&self, x: Value, axis: usize) -> impl Iterator<Item = Value> {
        let length = x.sizes()[axis] / self.groups;
        (0..self.groups).map(move |group| narrow(x, axis, group * length, length))
    }

    /// Each group's weight. One transpose, which leaves the graph, lays them all out.
    fn split_weight(&self, weight: Value) -> impl Iterator<Item = Value> {
        let mut sizes = weight.sizes();
        sizes[0] /= self.groups;
        let order: Vec<usize> = [0].into_iter().chain(3..=sizes.len()).chain([2, 1]).collect();
        let stacked = lay_out(reshape(weight, &[&[self.groups], &sizes[..]].concat()), &order);
        self.split(stacked, 0).map(move |part| reshape(part, &sizes))
    }
}

fn to_channels_last(x: Value) -> Value {
    lay_out(x, &channels_last(x.rank(), 1))
}

/// `weight`, laid out as XLA's convolutions want it. A transpose that comes first leaves the graph.
fn kernel_first(weight: Value) -> Value {
    lay_out(weight, &(2..weight.rank()).chain([1, 0]).collect::<Vec<_>>())
}

/// `x` with zeros between its elements, so that they lie `spacing` apart along the spatial axes.
fn spread(x: Value, spacing: &[i64]) -> Value {
    let gaps = |step: &i64| Padding { interior: step - 1, ..Padding::default() };
    pad(x, 0, &[1, 1].iter().chain(spacing).map(gaps).collect::<Vec<_>>())
}

/// A matrix with a row for each place in the batch, and a column for each channel.
fn as_rows(x: Value) -> Value {
    let channels = x.sizes()[1];
    reshape(move_axis(x, 1, x.rank() - 1), &[x.numel() / channels, channels])
}

/// For each tap of a depthwise weight, the factors of all the channels.
fn channel_factors(weight: Value) -> impl Iterator<Item = Value> {
    let channels = weight.sizes()[0];
    let count = weight.numel() / channels;
    let columns = reshape(kernel_first(weight), &[channels, count]);
    (0..count).map(move |tap| before_axes(narrow(columns, 1, tap, 1), weight.rank() - 3))
}

/// The sum of each channel, as a row. Its first stage is short enough to take in what computes `x`.
fn channel_sums(x: Value) -> Value {
    let mut sizes = x.sizes();
    let width = sizes.pop().unwrap_or(1);
    let run = (1..=LONGEST_FUSED_SUM).rfind(|run| width % run == 0).unwrap_or(1);
    let runs = reshape(x, &[&sizes[..], &[width / run, run]].concat());
    // As one long axis, the second stage is too long for XLA to fuse the first into it.
    let partial = as_rows(barrier(sum_over(runs, &[x.rank()])));
    reshape(sum_over(partial, &[0]), &[1, sizes[1]])
}
