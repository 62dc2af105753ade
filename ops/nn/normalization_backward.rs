//! The gradients of the norm layers. Their tensors are widened already.

use super::normalization::{along_channels, kept_sizes, kept_sum, require_per_channel, times};
use crate::prelude::{count_along, mean_over};
use opwright_ir::{
    Composite, Meta, Result, Value, broadcast_along, cast, composite, ensure, other_axes, reshape,
    rsqrt, sum_over,
};

/// Refuses the two `statistics` that a gradient needs, unless each has `count` elements.
pub fn require_statistics(count: i64, statistics: [Option<&Meta>; 2]) -> Result<()> {
    ensure!(statistics.iter().all(Option::is_some), "The mean or the deviation is missing.");
    require_per_channel(count, &statistics)
}

/// The gradient of a batch norm's output, on its way back to the input.
pub struct ChannelGradient {
    dy: Value,
    /// The input less its mean.
    centred: Value,
    /// Shaped to broadcast along the channels, as the weight is.
    inverse_deviation: Value,
    weight: Option<Value>,
}

impl ChannelGradient {
    /// `statistics` are the mean and the inverse deviation by which `x` was normalized.
    pub fn new(dy: Value, x: Value, weight: Option<Value>, statistics: [Value; 2]) -> Self {
        let [mean, inverse_deviation] = statistics.map(|given| along_channels(given, x));
        let weight = weight.map(|weight| along_channels(weight, x));
        Self { dy, centred: x - mean, inverse_deviation, weight }
    }

    /// For each channel, the sums of the gradient and of its products with the centred input.
    pub fn sums(&self) -> [Value; 2] {
        let axes = other_axes(self.dy.rank(), &[1]);
        [self.dy, self.dy * self.centred].map(|terms| sum_over(terms, &axes))
    }

    /// The gradients of the weight and the bias, from the [`sums`](Self::sums).
    pub fn of_parameters(&self, [total, moment]: [Value; 2]) -> [Value; 2] {
        [moment * reshape(self.inverse_deviation, &moment.sizes()), total]
    }

    /// The gradient of the input, where the statistics and the `sums` are of `count` elements.
    pub fn of_input(&self, sums: [Value; 2], count: Value) -> Value {
        let [mean, moment] = sums.map(|sum| along_channels(sum / count, self.dy));
        let slope = moment * self.inverse_deviation * self.inverse_deviation;
        self.scaled(self.dy - mean - self.centred * slope)
    }

    fn scaled(&self, x: Value) -> Value {
        x * times(self.inverse_deviation, self.weight)
    }
}

/// The gradients of a batch norm's input, weight and bias. `statistics` are the saved mean and
/// inverse deviation in training, and else the running mean and variance.
pub fn batch_norm_gradients(
    [dy, x]: [Value; 2],
    weight: Option<Value>,
    statistics: [Option<Value>; 2],
    training: bool,
    eps: Value,
) -> (Value, [Value; 2]) {
    let [mean, spread] = statistics.map(|given| given.unwrap_or(x));
    let inverse_deviation = if training { spread } else { rsqrt(spread + eps) };
    let kind = Composite::BatchNormGradient { is_training: training };
    let operands = [dy, x, mean, inverse_deviation];
    let [dx, d_weight, d_bias] =
        composite(kind, operands, [weight], |[dy, x, mean, inverse], [weight]| {
            let gradient = ChannelGradient::new(dy, x, weight, [mean, inverse]);
            let (sums, count) = (gradient.sums(), count_along(x, &other_axes(x.rank(), &[1])));
            let dx =
                if training { gradient.of_input(sums, count.into()) } else { gradient.scaled(dy) };
            let [d_weight, d_bias] = gradient.of_parameters(sums);
            [dx, d_weight, d_bias]
        });
    (dx, [d_weight, d_bias])
}

/// The gradients of the input, the weight and the bias of a layer norm along `axes`.
pub fn layer_norm_gradients(
    [dy, x]: [Value; 2],
    axes: &[usize],
    weight: Option<Value>,
    statistics: [Value; 2],
) -> [Value; 3] {
    let [mean, inverse_deviation] = statistics.map(|saved| reshape(saved, &kept_sizes(x, axes)));
    let kind = Composite::LayerNormGradient { axes: axes.to_vec() };
    composite(
        kind,
        [dy, x, mean, inverse_deviation],
        [weight],
        |[dy, x, mean, inverse_deviation], [weight]| {
            let (standard, weighted) = ((x - mean) * inverse_deviation, times(dy, weight));
            let average = |terms| kept_sum(terms, axes) / count_along(x, axes);
            let dx = weighted - average(weighted) - standard * average(weighted * standard);
            let batch = other_axes(x.rank(), axes);
            [dx * inverse_deviation, sum_over(dy * standard, &batch), sum_over(dy, &batch)]
        },
    )
}

/// The same for a group norm, whose input is seen as `[batch, groups, channels in a group, places]`.
pub fn group_norm_gradients(
    [dy, x]: [Value; 2],
    sizes: [i64; 4],
    weight: Option<Value>,
    statistics: [Value; 2],
) -> [Value; 3] {
    let [batch, groups, channels, places] = sizes;
    let [mean, inverse_deviation] = statistics.map(|saved| reshape(saved, &[batch, groups, 1, 1]));
    let weight = weight.map(|weight| reshape(weight, &[groups, channels, 1]));
    let operands = [reshape(dy, &sizes), reshape(x, &sizes), mean, inverse_deviation];
    let gradients = |[dy, x, mean, inverse_deviation]: [Value; 4], [weight]: [_; 1]| {
        let standard = (x - mean) * inverse_deviation;
        // These two sums over the places serve all three gradients.
        let [total, moment] = [dy, dy * standard].map(|terms| kept_sum(terms, &[3]));
        let average = |sum| kept_sum(times(sum, weight), &[2]) / (channels * places);
        let dx =
            (times(dy, weight) - average(total) - standard * average(moment)) * inverse_deviation;
        let per_channel = |sum| reshape(sum_over(sum, &[0]), &[groups * channels]);
        [dx, per_channel(moment), per_channel(total)]
    };
    let [dx, d_weight, d_bias] =
        composite(Composite::GroupNormGradient, operands, [weight], gradients);
    [reshape(dx, &x.sizes()), d_weight, d_bias]
}

/// The gradients of an RMS norm's input and weight, where `batch` axes come before the layer's.
pub fn rms_norm_gradients(
    [dy, x]: [Value; 2],
    batch: usize,
    weight: Option<Value>,
    inverse_rms: Value,
) -> (Value, Value) {
    let (outer, layer) = (Vec::from_iter(0..batch), Vec::from_iter(batch..x.rank()));
    let spread = |each: Value| broadcast_along(each, &x.sizes(), &outer);
    let factor = spread(reshape(cast(inverse_rms, x.dtype()), &x.sizes()[..batch]));
    let (normalized, slope) = (x * factor, weight.map_or(dy, |weight| dy * weight));
    let moment = spread(mean_over(normalized * slope, &layer));
    ((slope - normalized * moment) * factor, sum_over(dy * normalized, &outer))
}
