//! A convolution's arguments and outputs, and its three products in terms of correlations.
//!
//! A `Correlation` is the builder's composite, in `ir/src/builder/convolution.rs`. On the CPU plugin,
//! the pass `kernels` gives it to the kernel `contract`. docs/kernels.md follows it all the way.

use super::sliding_window::{fitted, image_strides, is_channels_last, per_axis};
use crate::prelude::{before_axes, trailing, with_leading_ones};
use opwright_ir::{
    Correlation, DType, Error, Meta, Result, Shaped, Slide, Value, cast, element_count, ensure,
    other_axes, reshape, sum_over, widen, zeros,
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
    /// With a batch.
    input_sizes: Vec<i64>,
    output: Meta,
}

impl Convolution {
    /// The sizes of `input` and `output` decide how far the padding at the end of `window` reaches.
    pub fn new(
        window: &[Slide],
        groups: i64,
        is_transposed: bool,
        input: impl Shaped,
        output: impl Shaped,
    ) -> Result<Self> {
        let (from, to) = (trailing(input, window.len())?, trailing(output, window.len())?);
        let (long, short) = if is_transposed { (to, from) } else { (from, to) };
        let input_sizes = with_leading_ones(&input.shape().1, window.len() + 2);
        let window = (0..window.len()).map(|at| fitted(window[at], long[at], short[at])).collect();
        let (dtype, sizes) = output.shape();
        let output = Meta::contiguous(dtype, &sizes)?;
        Ok(Self { correlation: Correlation { window, groups }, is_transposed, input_sizes, output })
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

/// The window that a convolution slides, along each axis of `kernel`.
pub fn conv_window(
    kernel: &[i64],
    stride: &[i64],
    padding: impl ConvolutionPadding,
    dilation: &[i64],
) -> Result<Vec<Slide>> {
    let count = kernel.len();
    ensure!((1..=3).contains(&count), "The weight must have 3 to 5 dimensions, not {}.", count + 2);
    let sizes = per_axis("kernel_size", kernel, count, 1)?;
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

/// The spatial sizes of a convolution's output: how many places `window` has along each axis.
pub fn conv_size(lengths: &[i64], window: &[Slide]) -> Result<Vec<i64>> {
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

/// The spatial sizes of a transposed convolution's output. `extra` is its `output_padding`.
pub fn conv_transpose_size(lengths: &[i64], window: &[Slide], extra: &[i64]) -> Result<Vec<i64>> {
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

/// The strides of a convolution's output, or of the gradient of its input or its weight.
pub fn conv_strides(out: &Meta, input: &Meta, weight: &Meta, groups: i64) -> Result<Vec<i64>> {
    Ok(image_strides(out, weight.rank() - 2, prefers_channels_last(input, weight, groups)?))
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
