//! Interpolation to other spatial sizes, one axis at a time, and its gradient.

use super::interpolation::{Filter, ResampledAxis};
use super::sliding_window::{is_channels_last, spatial_sizes, with_innermost};
use super::stencil::{Stencil, Tap};
use crate::prelude::require_gradient;
use opwright_ir::{DType, Error, Meta, Result, Value, cast, channels_last, ensure};

/// A change in the sizes of the spatial axes of `[batch, channels, ..]`, or the gradient of one.
pub struct Resampling {
    axes: Vec<ResampledAxis>,
    output: Meta,
    /// Whether PyTorch would take its kernel for channels-last tensors, which rounds otherwise.
    is_vectorized: bool,
    is_gradient: bool,
}

impl Resampling {
    /// To `output_size`. There is one of `scales` for each spatial axis.
    pub fn new(x: &Meta, output_size: &[i64], scales: &[Option<f64>]) -> Result<Self> {
        let count = scales.len();
        ensure!(x.rank() == count + 2, "The input must have {} dimensions, but is {x}.", count + 2);
        ensure!(
            output_size.len() == count && output_size.iter().all(|&size| size > 0),
            "The output must have {count} spatial sizes above 0, but has {output_size:?}."
        );
        let lengths = spatial_sizes(x, count)?;
        let axis = |at: usize| ResampledAxis {
            from: lengths[at],
            to: output_size[at],
            scale: scales[at].filter(|&scale| scale > 0.0),
            aligns_corners: false,
            is_precise: [DType::F64, DType::U8].contains(&x.dtype()),
        };
        let output = resized(x, output_size)?;
        let has_vectors = x.sizes()[1] > 3 && x.is_dense_in(channels_last(x.rank(), 1).into_iter());
        let is_small_image = count == 2 && output_size.iter().sum::<i64>() <= 128;
        let is_vectorized = (count > 1 && has_vectors) || is_small_image;
        Ok(Self { axes: (0..count).map(axis).collect(), output, is_vectorized, is_gradient: false })
    }

    /// The way back, from the gradient of the output to that of an input of `input_size`.
    pub fn backward(
        grad: &Meta,
        input_size: &[i64],
        output_size: &[i64],
        scales: &[Option<f64>],
    ) -> Result<Self> {
        let forward = Self::new(&Meta::contiguous(grad.dtype(), input_size)?, output_size, scales)?;
        require_gradient(grad, &forward.output)?;
        let output = resized(grad, &input_size[2..])?;
        Ok(Self { output, is_vectorized: true, is_gradient: true, ..forward })
    }

    /// Of `count` spatial axes, either to `output_size` or by `factors`.
    pub fn either(
        x: &Meta,
        count: usize,
        output_size: Option<&[i64]>,
        factors: Option<&[f64]>,
    ) -> Result<Self> {
        match (output_size, factors) {
            (Some(sizes), None) => Self::new(x, sizes, &vec![None; count]),
            (None, Some(factors)) => {
                ensure!(factors.len() == count, "It takes {count} scale factors, not {factors:?}.");
                let scaled = |(&size, factor): (&i64, &f64)| (size as f64 * factor) as i64;
                let sizes: Vec<i64> = x.sizes().iter().skip(2).zip(factors).map(scaled).collect();
                Self::new(x, &sizes, &factors.iter().copied().map(Some).collect::<Vec<_>>())
            }
            _ => Err(Error::Invalid("Give either `output_size` or `scale_factors`.".into())),
        }
    }

    /// The output, which is channels-last if the input is.
    pub fn output(&self) -> Meta {
        self.output.clone()
    }

    /// The element on which each output's corner falls, or its centre if `is_exact`.
    pub fn nearest(&self, x: Value, is_exact: bool) -> Result<Value> {
        let is_precise = x.dtype() == DType::F64 && !self.is_vectorized;
        self.along_each_axis(x, |x, at, axis| {
            let axis = ResampledAxis { is_precise, ..axis };
            let taps = |place| axis.nearest(place, is_exact, self.is_vectorized);
            Ok(self.stencil(axis, taps)?.apply(x, at))
        })
    }

    /// Linear interpolation between the two nearest elements along each axis.
    pub fn linear(&self, x: Value, align_corners: bool) -> Result<Value> {
        self.interpolate(x, align_corners, false, ResampledAxis::linear)
    }

    /// Keys' cubic convolution over the four nearest elements along each axis.
    pub fn cubic(&self, x: Value, align_corners: bool) -> Result<Value> {
        let skips = self.is_gradient && self.keeps_sizes();
        self.interpolate(x, align_corners, skips, ResampledAxis::cubic)
    }

    /// Pillow's resampling, in which every element counts when an image shrinks.
    pub fn antialiased(&self, x: Value, align_corners: bool, filter: Filter) -> Result<Value> {
        self.interpolate(x, align_corners, !self.is_gradient, |axis, place| {
            axis.antialiased(place, filter)
        })
    }

    /// OpenCV's `INTER_AREA`.
    pub fn by_area(&self, x: Value) -> Result<Value> {
        let shrinks = self.axes.iter().all(|axis| axis.step() >= 1.0);
        let taps = if shrinks { ResampledAxis::covered } else { ResampledAxis::straddled };
        self.interpolate(x, false, true, |axis, place| {
            taps(ResampledAxis { is_precise: true, ..axis }, place)
        })
    }

    /// Refuses a scale from which the output's size does not come.
    pub fn require_exact_scales(&self) -> Result<()> {
        self.axes.iter().try_for_each(|&ResampledAxis { from, to, scale, .. }| {
            let fits = scale.is_none_or(|scale| (from as f64 * scale).floor() == to as f64);
            ensure!(fits, "The scale does not take the size {from} to {to}.");
            Ok(())
        })
    }

    fn keeps_sizes(&self) -> bool {
        self.axes.iter().all(|axis| axis.from == axis.to)
    }

    /// The weighted sums of `taps`. If it `skips`, an axis that keeps its size is left alone,
    /// whatever its scale.
    fn interpolate(
        &self,
        x: Value,
        aligns_corners: bool,
        skips: bool,
        taps: impl Fn(ResampledAxis, i64) -> Vec<Tap>,
    ) -> Result<Value> {
        let has_bytes = x.dtype() == DType::U8;
        self.along_each_axis(x, |x, at, axis| {
            if (skips || has_bytes) && axis.from == axis.to {
                return Ok(x);
            }
            let stencil =
                self.stencil(axis, |place| taps(ResampledAxis { aligns_corners, ..axis }, place))?;
            Ok(if has_bytes { stencil.apply_to_bytes(x, at) } else { stencil.apply(x, at) })
        })
    }

    fn stencil(&self, axis: ResampledAxis, taps: impl Fn(i64) -> Vec<Tap>) -> Result<Stencil> {
        let stencil = Stencil::new(axis.from, axis.to, taps)?;
        if self.is_gradient { stencil.transposed() } else { Ok(stencil) }
    }

    fn along_each_axis(
        &self,
        x: Value,
        resample: impl Fn(Value, usize, ResampledAxis) -> Result<Value>,
    ) -> Result<Value> {
        let mut axes = self.axes.iter().enumerate().rev();
        Ok(cast(axes.try_fold(x, |x, (at, &axis)| resample(x, at + 2, axis))?, x.dtype()))
    }
}

/// A tensor like `x` with other spatial sizes, which is channels-last if `x` is.
fn resized(x: &Meta, sizes: &[i64]) -> Result<Meta> {
    let innermost = (sizes.len() > 1 && is_channels_last(x, sizes.len())?).then_some(1);
    with_innermost(x.dtype(), &[&x.sizes()[..2], sizes].concat(), innermost)
}
