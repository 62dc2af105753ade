//! The norm layers. They compute in `f32` at least, and take the variance in two passes.

use crate::prelude::{
    before_axes, count_along, epsilon_of, filled, has_format, strides_in_format, suggested_format,
};
use opwright_ir::{
    Composite, DType, MemoryFormat, Meta, Result, Value, cast, composite, ensure, eq, full, is_nan,
    maximum, other_axes, reshape, rsqrt, select, sum_over, widen,
};

/// The dtype of a norm's statistics: that of its `parameters`, which is the input's own or `f32`.
pub fn statistics_dtype(input: &Meta, parameters: &[Option<&Meta>]) -> Result<DType> {
    let mut dtypes = parameters.iter().flatten().map(|parameter| parameter.dtype());
    let dtype = dtypes.next().unwrap_or(input.dtype());
    ensure!(dtypes.all(|other| other == dtype), "The parameters must all have one dtype.");
    ensure!(
        dtype == input.dtype() || dtype == input.dtype().widened(),
        "Parameters of {dtype} do not suit an input of {}.",
        input.dtype()
    );
    Ok(dtype)
}

/// Refuses `parameters` unless each has one element for each of `channels`.
pub fn require_per_channel(channels: i64, parameters: &[Option<&Meta>]) -> Result<()> {
    for parameter in parameters.iter().flatten() {
        let fits = parameter.numel() == channels;
        ensure!(fits, "A parameter is {parameter}, but there are {channels} channels.");
    }
    Ok(())
}

/// Refuses running statistics unless there are both, or neither and they are not needed.
pub fn require_running(running: [Option<&Meta>; 2], uses_input_stats: bool) -> Result<()> {
    let [has_mean, has_variance] = running.map(|statistic| statistic.is_some());
    ensure!(has_mean == has_variance, "`running_mean` and `running_var` must be given together.");
    ensure!(has_mean || uses_input_stats, "Evaluation needs `running_mean` and `running_var`.");
    Ok(())
}

/// The strides of a batch norm's output. It keeps a format that the input has, even if that is not suggested.
pub fn batch_norm_strides(input: &Meta) -> Result<Vec<i64>> {
    let formats =
        [MemoryFormat::Contiguous, MemoryFormat::ChannelsLast, MemoryFormat::ChannelsLast3d];
    let own = formats.into_iter().find(|&format| has_format(input, format));
    strides_in_format(input.sizes(), own.unwrap_or_else(|| suggested_format(input)))
}

/// The statistics of a tensor along some axes, which they keep with size 1.
struct Moments {
    mean: Value,
    /// The tensor less its mean.
    centred: Value,
    /// Biased.
    variance: Value,
    count: i64,
}

impl Moments {
    fn along(x: Value, axes: &[usize]) -> Self {
        let count = count_along(x, axes);
        // PyTorch gives an empty layer the mean 0.
        let mean = kept_sum(x, axes) / count.max(1);
        let centred = x - mean;
        Self { mean, centred, variance: kept_sum(centred * centred, axes) / count, count }
    }

    /// Without the mean's rounding error. Equal elements then become exactly 0, as in PyTorch, where
    /// a small epsilon would blow that error up.
    fn corrected(self, axes: &[usize]) -> Self {
        let error = kept_sum(self.centred, axes) / self.count.max(1);
        let mean = self.mean + select(is_nan(error), 0, error);
        let variance = maximum(self.variance - error * error, 0);
        Self { mean, centred: self.centred - error, variance, ..self }
    }
}

/// The sizes of `x`, with 1 along `axes`.
pub(super) fn kept_sizes(x: Value, axes: &[usize]) -> Vec<i64> {
    let kept = |(axis, size)| if axes.contains(&axis) { 1 } else { size };
    x.sizes().into_iter().enumerate().map(kept).collect()
}

pub(super) fn kept_sum(x: Value, axes: &[usize]) -> Value {
    reshape(sum_over(x, axes), &kept_sizes(x, axes))
}

pub(super) fn times(x: Value, weight: Option<Value>) -> Value {
    weight.map_or(x, |weight| x * weight)
}

pub(super) fn plus(x: Value, bias: Option<Value>) -> Value {
    bias.map_or(x, |bias| x + bias)
}

/// A norm with parameters and running statistics for each channel: a batch or an instance norm.
pub struct ChannelNorm {
    /// The widened input.
    x: Value,
    /// Widened, and shaped to broadcast along the channels.
    weight: Option<Value>,
    /// Widened, and shaped to broadcast along the channels.
    bias: Option<Value>,
    /// The mean and the variance, as they were given.
    running: [Option<Value>; 2],
    eps: Value,
    /// The dtype in which the statistics are saved.
    saved: DType,
}

impl ChannelNorm {
    /// `affine` is the weight and the bias, and `running` the mean and the variance.
    pub fn new(
        x: Value,
        affine: [Option<Value>; 2],
        running: [Option<Value>; 2],
        eps: Value,
        saved: DType,
    ) -> Self {
        let [weight, bias] = affine.map(|given| given.map(|given| along_channels(given, x)));
        Self { x: widen(x), weight, bias, running, eps, saved }
    }

    /// The input, normalized by the running statistics: one scale and one shift for each channel.
    pub fn evaluate(&self) -> Value {
        let [Some(mean), Some(variance)] = self.running else { return full(self.x, f64::NAN) };
        let operands =
            [self.x, along_channels(mean, self.x), along_channels(variance, self.x), self.eps];
        let normalize = |[x, mean, variance, eps]: [Value; 4], [weight, bias]: [_; 2]| {
            let scale = times(rsqrt(variance + eps), weight);
            [x * scale + plus(-mean * scale, bias)]
        };
        composite(Composite::BatchNormInference, operands, [self.weight, self.bias], normalize)[0]
    }

    /// A batch norm's output, its saved mean and inverse deviation, and the new running statistics.
    pub fn over_batch(
        &self,
        training: bool,
        momentum: Value,
    ) -> (Value, [Value; 2], [Option<Value>; 2]) {
        if !training {
            let unsaved = filled(self.x.dtype(), &[0], 0);
            return (self.evaluate(), [unsaved; 2], [None; 2]);
        }
        let (output, saved, running) = self.train(&other_axes(self.x.rank(), &[1]), momentum);
        (output, saved.map(|statistic| reshape(statistic, &[statistic.numel()])), running)
    }

    /// An instance norm's output, and the new running statistics.
    pub fn over_instances(
        &self,
        use_input_stats: bool,
        momentum: Value,
    ) -> (Value, [Option<Value>; 2]) {
        if !use_input_stats {
            return (self.evaluate(), [None; 2]);
        }
        let (output, _, running) = self.train(&other_axes(self.x.rank(), &[0, 1]), momentum);
        (output, running)
    }

    fn train(&self, axes: &[usize], momentum: Value) -> (Value, [Value; 2], [Option<Value>; 2]) {
        let [output, mean, inverse_deviation, variance] = self.normalize_batch(axes);
        let count = count_along(self.x, axes);
        let updated = |old: Option<Value>, new: Value| {
            let (old, new) = (old?, sum_over(new, &[0]) / new.sizes()[0]);
            Some(widen(old) * (1.0 - momentum) + reshape(new, &old.sizes()) * momentum)
        };
        let unbiased = variance * (count as f64 / (count - 1) as f64);
        let running = [updated(self.running[0], mean), updated(self.running[1], unbiased)];
        (output, [mean, inverse_deviation], running)
    }

    /// The output, and the input's mean, inverse deviation and biased variance.
    fn normalize_batch(&self, axes: &[usize]) -> [Value; 4] {
        let (saved, affine) = (self.saved, [self.weight, self.bias]);
        let kind = Composite::BatchNormTraining { axes: axes.to_vec(), saved };
        composite(kind, [self.x, self.eps], affine, |[x, eps], [weight, bias]| {
            let Moments { mean, mut variance, count, .. } = Moments::along(x, axes);
            if saved == DType::BF16 {
                // PyTorch keeps the sum of squares in this dtype too. In `f16` that could overflow.
                variance = widen(cast(variance * count, saved)) / count;
            }
            let steadied = variance + eps;
            let inverse_deviation = select(eq(steadied, 0), 0, rsqrt(steadied));
            // PyTorch normalizes by the statistics as it has saved them, which can be in half precision.
            let [centre, scale] = [mean, inverse_deviation].map(|wide| widen(cast(wide, saved)));
            [plus((x - centre) * times(scale, weight), bias), mean, inverse_deviation, variance]
        })
    }
}

pub(super) fn along_channels(parameter: Value, x: Value) -> Value {
    before_axes(reshape(widen(parameter), &[parameter.numel()]), x.rank() - 2)
}

/// A layer norm along `axes`, with its mean and its inverse deviation.
pub fn normalize_layers(
    x: Value,
    axes: &[usize],
    weight: Option<Value>,
    bias: Option<Value>,
    eps: Value,
) -> [Value; 3] {
    let kind = Composite::LayerNorm { axes: axes.to_vec() };
    composite(kind, [x, eps], [weight, bias], |[x, eps], [weight, bias]| {
        let Moments { mean, centred, variance, .. } = Moments::along(x, axes).corrected(axes);
        let inverse_deviation = rsqrt(variance + eps);
        [plus(times(centred * inverse_deviation, weight), bias), mean, inverse_deviation]
    })
}

/// A group norm of `x`, seen as `[batch, groups, channels in a group, places]`, with the mean and
/// the inverse deviation of each group.
pub fn normalize_groups(
    x: Value,
    sizes: [i64; 4],
    weight: Option<Value>,
    bias: Option<Value>,
    eps: Value,
) -> [Value; 3] {
    let [batch, groups, channels, _] = sizes;
    let grouped = |given: Option<Value>| given.map(|given| reshape(given, &[groups, channels, 1]));
    let [output, mean, inverse_deviation] =
        normalize_layers(reshape(x, &sizes), &[2, 3], grouped(weight), grouped(bias), eps);
    let saved = |statistic| reshape(statistic, &[batch, groups]);
    [reshape(output, &x.sizes()), saved(mean), saved(inverse_deviation)]
}

/// `x` over its root mean square along `axes`. With no `eps`, that of the dtype of `x` is used.
pub fn normalize_rms(x: Value, axes: &[usize], weight: Option<Value>, eps: Option<Value>) -> Value {
    let eps = eps.unwrap_or(epsilon_of(x.dtype()).into());
    let weight = weight.map(|weight| cast(weight, x.dtype()));
    composite(
        Composite::RmsNorm { axes: axes.to_vec() },
        [x, eps],
        [weight],
        |[x, eps], [weight]| {
            let mean_square = kept_sum(x * x, axes) / count_along(x, axes);
            [times(x * rsqrt(mean_square + eps), weight)]
        },
    )[0]
}
