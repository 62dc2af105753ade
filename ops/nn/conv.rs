//! A convolution's arguments and outputs, and its three products in terms of correlations.

use super::sliding_window::{fitted, is_channels_last, per_axis, with_innermost};
use crate::prelude::{before_axes, require_dtype};
use opwright_ir::{
    Correlation, DType, Error, Meta, Result, Slide, Value, cast, element_count, ensure, other_axes,
    reshape, sum_over, widen, zeros,
};

/// The ways in which a schema types a convolution's `padding`.
pub trait ConvolutionPadding: Copy {
    /// What is added before and after each axis of `window`.
    fn edges(self, window: &[Slide]) -> Result<Vec<(i64, i64)>>;
}

impl ConvolutionPadding for &[i64] {
    fn edges(self, window: &[Slide]) -> Result<Vec<(i64, i64)>> {
        Ok(per_axis("padding", self, window.len(), 0)?.iter().map(|&edge| (edge, edge)).collect())
    }
}

impl ConvolutionPadding for &str {
    fn edges(self, window: &[Slide]) -> Result<Vec<(i64, i64)>> {
        if self == "valid" {
            return Ok(vec![(0, 0); window.len()]);
        }
        ensure!(self == "same", "`padding` must be \"same\" or \"valid\", not {self:?}.");
        ensure!(window.iter().all(|slide| slide.stride == 1), "\"same\" needs a stride of 1.");
        Ok(window.iter().map(Slide::reach).map(|total| (total / 2, total - total / 2)).collect())
    }
}

/// A convolution whose arguments agree. Its input may lack the batch.
pub struct Convolution {
    /// From the input to the output, or the other way if it is transposed.
    correlation: Correlation,
    is_transposed: bool,
    is_channels_last: bool,
    /// With a batch.
    input_sizes: Vec<i64>,
    /// With a batch.
    output_sizes: Vec<i64>,
    output: Meta,
}

impl Convolution {
    /// It is transposed if it has an `output_padding`.
    pub fn new(
        input: &Meta,
        weight: &Meta,
        stride: &[i64],
        padding: impl ConvolutionPadding,
        dilation: &[i64],
        output_padding: Option<&[i64]>,
        groups: i64,
    ) -> Result<Self> {
        let is_transposed = output_padding.is_some();
        let window = kernel_window(weight, stride, padding, dilation)?;
        let input_sizes = batched_sizes(input, weight)?;
        let channels = output_channels(input_sizes[1], weight, groups, is_transposed)?;
        let lengths = &input_sizes[2..];
        let output_lengths = match output_padding {
            Some(extra) => transposed_lengths(lengths, &window, extra)?,
            None => correlated_lengths(lengths, &window)?,
        };
        let (long, short) = if is_transposed {
            (&output_lengths[..], lengths)
        } else {
            (lengths, &output_lengths[..])
        };
        let window = (0..window.len()).map(|at| fitted(window[at], long[at], short[at])).collect();

        let output_sizes = [&[input_sizes[0], channels], &output_lengths[..]].concat();
        let is_channels_last = prefers_channels_last(input, weight, groups)?;
        let batched = with_innermost(input.dtype(), &output_sizes, is_channels_last.then_some(1))?;
        let absent = weight.rank() - input.rank();
        let output =
            batched.with_geometry(&batched.sizes()[absent..], &batched.strides()[absent..], 0)?;
        let correlation = Correlation { window, groups };
        Ok(Self { correlation, is_transposed, is_channels_last, input_sizes, output_sizes, output })
    }

    /// The output, once `bias` is seen to suit it.
    pub fn output(&self, bias: Option<&Meta>) -> Result<Meta> {
        if let Some(bias) = bias {
            let (dtype, channels) = (self.output.dtype(), self.output_sizes[1]);
            let fits = bias.dtype() == dtype && bias.sizes() == [channels];
            ensure!(fits, "The bias must be {dtype}[{channels}], but is {bias}.");
        }
        Ok(self.output.clone())
    }

    /// Whether `gradient` has the output's dtype and sizes.
    pub fn has_output_like(&self, gradient: &Meta) -> bool {
        gradient.dtype() == self.output.dtype() && gradient.sizes() == self.output.sizes()
    }

    /// The gradient of the input or of the weight.
    pub fn gradient_of(&self, operand: &Meta) -> Result<Meta> {
        with_innermost(operand.dtype(), operand.sizes(), self.is_channels_last.then_some(1))
    }

    /// The output's value.
    pub fn apply(&self, input: Value, weight: Value, bias: Option<Value>) -> Value {
        if self.output.numel() == 0 {
            return zeros(&self.output);
        }
        let (x, weight) = (reshape(widen(input), &self.input_sizes), widen(weight));
        let product = if self.is_transposed {
            self.correlation.input_gradient(x, weight)
        } else {
            self.correlation.apply(x, weight)
        };
        let biased = bias.map_or(product, |bias| product + before_axes(widen(bias), x.rank() - 2));
        reshape(cast(biased, input.dtype()), self.output.sizes())
    }

    /// The gradients of the input, the weight and the bias, from that of the output.
    pub fn gradients(&self, gradient: Value, input: Value, weight: Value) -> [Value; 3] {
        let [dy, x, w] = [gradient, input, weight].map(widen);
        let correlation = &self.correlation;
        let (dx, dw) = if self.output.numel() == 0 {
            (zeros(x), zeros(w))
        } else if self.is_transposed {
            (correlation.apply(dy, w), correlation.weight_gradient(dy, x))
        } else {
            (correlation.input_gradient(dy, w), correlation.weight_gradient(x, dy))
        };
        [dx, dw, sum_over(dy, &other_axes(dy.rank(), &[1]))].map(|wide| cast(wide, input.dtype()))
    }
}

fn kernel_window(
    weight: &Meta,
    stride: &[i64],
    padding: impl ConvolutionPadding,
    dilation: &[i64],
) -> Result<Vec<Slide>> {
    ensure!(
        (3..=5).contains(&weight.rank()) && weight.numel() > 0,
        "The weight must have 3 to 5 dimensions, none of them empty, but is {weight}."
    );
    let count = weight.rank() - 2;
    let sizes = per_axis("kernel_size", &weight.sizes()[2..], count, 1)?;
    let strides = per_axis("stride", stride, count, 1)?;
    let dilations = per_axis("dilation", dilation, count, 1)?;
    let unpadded = |at: usize| Slide {
        size: sizes[at],
        stride: strides[at],
        dilation: dilations[at],
        padding: (0, 0),
    };
    let window: Vec<Slide> = (0..count).map(unpadded).collect();
    let edges = padding.edges(&window)?;
    Ok(window.into_iter().zip(edges).map(|(slide, padding)| Slide { padding, ..slide }).collect())
}

/// The sizes of `input`, with a batch of one if it has none.
fn batched_sizes(input: &Meta, weight: &Meta) -> Result<Vec<i64>> {
    require_dtype(input.dtype(), &["float", "int"])?;
    ensure!(
        input.dtype() == weight.dtype()
            && (weight.rank() - 1..=weight.rank()).contains(&input.rank()),
        "The input, {input}, must have the dtype and the dimensions of the weight, {weight}."
    );
    let sizes = [&vec![1; weight.rank() - input.rank()], input.sizes()].concat();
    ensure!(
        sizes[0] == 0 || input.numel() > 0,
        "Only the batch can be empty, but the input is {input}."
    );
    Ok(sizes)
}

fn output_channels(channels: i64, weight: &Meta, groups: i64, is_transposed: bool) -> Result<i64> {
    let (whole, each) = (weight.sizes()[0], weight.sizes()[1]);
    ensure!(groups > 0 && whole % groups == 0, "The weight, {weight}, has no {groups} groups.");
    let (taken, given) =
        if is_transposed { (whole, each * groups) } else { (each * groups, whole) };
    ensure!(
        channels == taken,
        "With groups={groups}, the weight, {weight}, takes {taken} channels, not {channels}."
    );
    Ok(given)
}

fn correlated_lengths(lengths: &[i64], window: &[Slide]) -> Result<Vec<i64>> {
    let places = |(length, slide): (&i64, &Slide)| {
        let (padded, span) = (length + slide.padding.0 + slide.padding.1, slide.reach() + 1);
        ensure!(
            span <= padded,
            "The kernel spans {span} elements, but the padded input has {padded}."
        );
        Ok((padded - span) / slide.stride + 1)
    };
    lengths.iter().zip(window).map(places).collect()
}

fn transposed_lengths(lengths: &[i64], window: &[Slide], extra: &[i64]) -> Result<Vec<i64>> {
    let extra = per_axis("output_padding", extra, window.len(), 0)?;
    let length = |((&length, slide), extra): ((&i64, &Slide), i64)| {
        if extra >= slide.stride.max(slide.dilation) {
            let message = "`output_padding` must be less than the stride or the dilation.";
            return Err(Error::Invalid(message.into()));
        }
        let spread = element_count(&[length, slide.stride])? - slide.stride + slide.reach() + 1;
        Ok(spread + extra - slide.padding.0 - slide.padding.1)
    };
    lengths.iter().zip(window).zip(extra).map(length).collect()
}

/// Whether PyTorch's CPU kernels would work, and lay their results out, channels-last.
fn prefers_channels_last(input: &Meta, weight: &Meta, groups: i64) -> Result<bool> {
    let axes = weight.rank() - 2;
    let mut batch = input.clone();
    if input.rank() < weight.rank() {
        let stride = input.sizes()[0].saturating_mul(input.strides()[0]);
        let strides = [&[stride], input.strides()].concat();
        batch = input.with_geometry(&[&[1], input.sizes()].concat(), &strides, 0)?;
    }
    let (by_input, by_weight) = (is_channels_last(&batch, axes)?, is_channels_last(weight, axes)?);
    Ok(match axes {
        // The input is made contiguous first.
        1 => by_weight,
        2 => by_input || by_weight,
        _ => (by_input || by_weight) && takes_onednn(&batch, weight, groups),
    })
}

/// Only oneDNN's kernels keep a volume channels-last, and PyTorch spares them the smallest work.
fn takes_onednn(input: &Meta, weight: &Meta, groups: i64) -> bool {
    let is_large = input.sizes()[0] > 1
        || input.sizes()[..4].iter().product::<i64>() > 20480
        || weight.sizes()[3..].iter().all(|&size| size > 3);
    input.dtype() == DType::F32 && (groups > 1 || is_large)
}
