//! Interpolation to other spatial sizes, one axis at a time, and its gradient.

use super::interpolation::{Filter, ResampledAxis};
use super::sliding_window::{image_strides, is_channels_last, require_nonempty_planes};
use super::stencil::{Stencil, Tap};
use opwright_ir::{DType, Error, Meta, Result, Value, cast, channels_last, ensure};

/// A change in the sizes of the spatial axes of `[batch, channels, ..]`, or the gradient of one.
pub struct Resampling {
    axes: Vec<ResampledAxis>,
    /// Whether PyTorch would take its kernel for channels-last tensors, which rounds otherwise.
    is_vectorized: bool,
    is_gradient: bool,
}

impl Resampling {
    /// To `output_size`. There is one of `scales` for each spatial axis.
    pub fn new(x: &Meta, output_size: &[i64], scales: &[Option<f64>]) -> Result<Self> {
        let count = scales.len();
        let fits = output_size.iter().all(|&size| size > 0);
        ensure!(fits, "The output's spatial sizes must be above 0, but are {output_size:?}.");
        require_nonempty_planes(x, count)?;
        let axis = |at: usize| ResampledAxis {
            from: x.sizes()[2 + at],
            to: output_size[at],
            scale: scales[at].filter(|&scale| scale > 0.0),
            aligns_corners: false,
            is_precise: [DType::F64, DType::U8].contains(&x.dtype()),
        };
        let has_vectors = x.sizes()[1] > 3 && x.is_dense_in(channels_last(x.rank(), 1).into_iter());
        let is_small_image = count == 2 && output_size[0].saturating_add(output_size[1]) <= 128;
        let is_vectorized = (count > 1 && has_vectors) || is_small_image;
        Ok(Self { axes: (0..count).map(axis).collect(), is_vectorized, is_gradient: false })
    }

    /// The way back, from the gradient of the output to that of an input of `input_size`.
    pub fn backward(
        grad: &Meta,
        input_size: &[i64],
        output_size: &[i64],
        scales: &[Option<f64>],
    ) -> Result<Self> {
        let forward = Self::new(&Meta::contiguous(grad.dtype(), input_size)?, output_size, scales)?;
        Ok(Self { is_vectorized: true, is_gradient: true, ..forward })
    }

    /// The same as [`Self::new`], for a `.vec` overload.
    pub fn by_factors(x: &Meta, output_size: &[i64], factors: Option<&[f64]>) -> Result<Self> {
        let scale = |at| factors?.get(at).copied();
        Self::new(x, output_size, &Vec::from_iter((0..output_size.len()).map(scale)))
    }

    /// The element on which each output's corner falls, or its centre if `is_exact`.
    pub fn nearest(&self, x: Value, is_exact: bool) -> Result<Value> {
        let is_precise = x.dtype() == DType::F64 && !self.is_vectorized;
        self.along_each_axis(x, false, |x, at, axis| {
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
        // Bytes are rounded after each axis, so the order shows in them.
        self.along_each_axis(x, has_bytes, |x, at, axis| {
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
        keeps_order: bool,
        resample: impl Fn(Value, usize, ResampledAxis) -> Result<Value>,
    ) -> Result<Value> {
        let mut axes: Vec<_> = self.axes.iter().enumerate().rev().collect();
        // With the axes that shrink first, no step's result is larger than both the input and the
        // output.
        if !keeps_order {
            axes.sort_by_key(|(_, axis)| {
                if self.is_gradient { axis.from > axis.to } else { axis.to > axis.from }
            });
        }
        Ok(cast(
            axes.into_iter().try_fold(x, |x, (at, &axis)| resample(x, at + 2, axis))?,
            x.dtype(),
        ))
    }
}

/// `output_size`, or else `sizes` times `factors`, rounded down.
pub fn upsampled_size(
    sizes: &[i64],
    output_size: Option<&[i64]>,
    factors: Option<&[f64]>,
) -> Result<Vec<i64>> {
    let count = sizes.len();
    match (output_size, factors) {
        (Some(given), None) => {
            ensure!(given.len() == count, "It takes {count} output sizes, not {given:?}.");
            Ok(given.to_vec())
        }
        (None, Some(factors)) => {
            ensure!(factors.len() == count, "It takes {count} scale factors, not {factors:?}.");
            Ok(sizes.iter().zip(factors).map(|(&size, by)| (size as f64 * by) as i64).collect())
        }
        _ => Err(Error::Invalid("Give either `output_size` or `scale_factors`.".into())),
    }
}

/// The strides of `out`, which is channels-last if `x` is.
pub fn upsample_strides(out: &Meta, x: &Meta) -> Result<Vec<i64>> {
    let axes = x.rank() - 2;
    Ok(image_strides(out, axes, axes > 1 && is_channels_last(x, axes)?))
}
