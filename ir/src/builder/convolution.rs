//! Convolutions: the general instruction, and the three composites that entries use. `f16` and `bf16`
//! accumulate in `f32`, and precision is full.

use super::state::or_poison;
use super::{
    Slide, Value, cast, channels_last, composite, emit, lay_out, move_axis, reshape, splat, verify,
    verify_factors, widen,
};
use crate::program::Op;
use crate::{Composite, Result};
use itertools::izip;

/// How [`convolve`] slides its kernel. Start from [`new`](Self::new), and set fields.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Convolving {
    /// One for each spatial axis. Its size is the kernel's.
    pub window: Vec<Slide>,
    /// How far apart the input's elements are put first, for each spatial axis.
    pub input_dilation: Vec<i64>,
    /// Into how many groups the input's channels split.
    pub feature_groups: i64,
    /// Into how many groups the batch splits, as in a grouped weight gradient.
    pub batch_groups: i64,
    /// Whether the kernel's taps run backwards, as in the gradient of an input. Then the zeros of
    /// padding and dilation are not multiplied, so an infinite weight makes no NaN of them.
    pub is_mirrored: bool,
    /// Whether the result, with its first two axes swapped, is a weight's gradient. That is best
    /// left in the weight's order, and any other result channels-last.
    pub is_for_weight: bool,
}

impl Convolving {
    /// A plain convolution through `window`: one group, and no dilation of the input.
    pub fn new(window: Vec<Slide>) -> Self {
        Self {
            input_dilation: vec![1; window.len()],
            window,
            feature_groups: 1,
            batch_groups: 1,
            is_mirrored: false,
            is_for_weight: false,
        }
    }

    fn result_sizes(&self, x: &[i64], w: &[i64]) -> Result<Vec<i64>> {
        let rank = self.window.len() + 2;
        let fits = rank > 2
            && [x.len(), w.len(), self.input_dilation.len() + 2] == [rank; 3]
            && self.window.iter().map(|slide| &slide.size).eq(&w[2..])
            && self.input_dilation.iter().all(|&dilation| dilation > 0)
            && self.feature_groups.min(self.batch_groups) == 1
            && x[0] % self.batch_groups == 0
            && w[0] % self.feature_groups.max(self.batch_groups) == 0
            && w[1].checked_mul(self.feature_groups) == Some(x[1]);
        verify!(fits, "{self:?} does not convolve {x:?} with {w:?}");
        let mut sizes = vec![x[0] / self.batch_groups, w[0]];
        for (slide, &size, &dilation) in izip!(&self.window, &x[2..], &self.input_dilation) {
            sizes.push(slide.places((size - 1).saturating_mul(dilation).saturating_add(1).max(0))?);
        }
        Ok(sizes)
    }
}

/// Correlates `input`, `[batch, channels, ..]`, with `kernel`, `[out, channels / groups, ..]`.
pub fn convolve(input: Value, kernel: Value, how: &Convolving) -> Value {
    or_poison(input, || {
        verify_factors(input, kernel)?;
        let (dtype, sizes) =
            (input.dtype(), how.result_sizes(&input.ty().sizes, &kernel.ty().sizes)?);
        if input.numel() == 0 {
            return splat(0.into(), dtype, &sizes);
        }
        let op = Op::Convolution { how: Box::new(how.clone()), is_channels_last: false };
        Ok(cast(emit(op, &[widen(input), widen(kernel)], dtype.widened(), &sizes)?, dtype))
    })
}

/// A grouped cross-correlation, from `[batch, channels, ..]` and a weight of
/// `[out, channels / groups, ..]` to `[batch, out, ..]`. No operand is empty.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Correlation {
    /// Its last place ends where the padding does, so the padding can be negative.
    pub window: Vec<Slide>,
    pub groups: i64,
}

impl Correlation {
    /// The correlation of `x` with `weight`.
    pub fn apply(&self, x: Value, weight: Value) -> Value {
        composite(Composite::Convolution(self.clone()), [x, weight], [], |[x, weight], []| {
            // An image's few colours are read as fast from their planes, and are slow to transpose.
            let is_image = self.groups == 1 && x.sizes()[1] <= 4;
            [convolve(if is_image { x } else { to_channels_last(x) }, weight, &self.convolving())]
        })[0]
    }

    /// The gradient of the input, from `dy`, that of the output.
    pub fn input_gradient(&self, dy: Value, weight: Value) -> Value {
        let kind = Composite::ConvolutionInputGradient(self.clone());
        composite(kind, [dy, weight], [], |[dy, weight], []| {
            [convolve(to_channels_last(dy), self.swap_channels(weight), &self.transposed())]
        })[0]
    }

    /// The gradient of the weight, from the input and from `dy`, the gradient of the output.
    pub fn weight_gradient(&self, x: Value, dy: Value) -> Value {
        let kind = Composite::ConvolutionWeightGradient(self.clone());
        composite(kind, [x, dy], [], |[x, dy], []| [self.correlate_over_batch(x, dy)])[0]
    }

    pub(crate) fn convolving(&self) -> Convolving {
        Convolving { feature_groups: self.groups, ..Convolving::new(self.window.clone()) }
    }

    /// The convolution that takes the output's gradient to the input's.
    pub(crate) fn transposed(&self) -> Convolving {
        let backwards = |slide: &Slide| {
            let padding = (slide.reach() - slide.padding.0, slide.reach() - slide.padding.1);
            Slide { stride: 1, padding, ..*slide }
        };
        Convolving {
            input_dilation: self.window.iter().map(|slide| slide.stride).collect(),
            feature_groups: self.groups,
            is_mirrored: true,
            ..Convolving::new(self.window.iter().map(backwards).collect())
        }
    }

    /// `weight`, with each group's input and output channels exchanged.
    pub(crate) fn swap_channels(&self, weight: Value) -> Value {
        let (sizes, groups) = (weight.sizes(), self.groups);
        let (outputs, inputs, kernel) = (sizes[0] / groups, sizes[1], &sizes[2..]);
        let grouped = reshape(weight, &[&[groups, outputs, inputs], kernel].concat());
        reshape(move_axis(grouped, 1, 2), &[&[groups * inputs, outputs], kernel].concat())
    }

    /// The weight's gradient as a convolution: `dy` is the kernel, and the batch is summed.
    pub(crate) fn correlate_over_batch(&self, x: Value, dy: Value) -> Value {
        let across = |(slide, &size): (&Slide, &i64)| Slide {
            size,
            stride: slide.dilation,
            dilation: slide.stride,
            ..*slide
        };
        let mut how =
            Convolving::new(self.window.iter().zip(&dy.sizes()[2..]).map(across).collect());
        (how.batch_groups, how.is_for_weight) = (self.groups, true);
        move_axis(convolve(move_axis(x, 0, 1), move_axis(dy, 0, 1), &how), 0, 1)
    }
}

pub(crate) fn to_channels_last(x: Value) -> Value {
    lay_out(x, &channels_last(x.rank(), 1))
}
