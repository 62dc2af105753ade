//! Nearest, linear and cubic resampling, one spatial axis at a time.
//!
//! Which element a position falls on turns on rounding, so positions are computed in the same
//! precision and by the same steps as in PyTorch's CPU kernels.

use super::windows::spatial_sizes;
use super::windows::{
    before_axes, channels_last, gather_in_place, is_channels_last, with_innermost,
};
use opwright_ir::{
    DType, Error, Meta, Result, Value, barrier, cast, ensure, floor, iota, maximum, minimum, widen,
};

/// A change in the sizes of the spatial axes of `[batch, channels, ..]`.
pub struct Resampling {
    axes: Vec<ResampledAxis>,
    output: Meta,
    /// Whether PyTorch would take its kernel for channels-last tensors, which rounds otherwise.
    is_vectorized: bool,
}

#[derive(Clone, Copy)]
struct ResampledAxis {
    from: i64,
    to: i64,
    /// The factor that the caller gave, which can differ from `to / from`.
    scale: Option<f64>,
}

/// Indices along an axis, and the weights of the elements there.
type Tap = (Value, Value);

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
        let axis = |at: usize| {
            let scale = scales[at].filter(|&scale| scale > 0.0);
            ResampledAxis { from: lengths[at], to: output_size[at], scale }
        };
        let innermost = (count > 1 && is_channels_last(x, count)?).then_some(1);
        let output =
            with_innermost(x.dtype(), &[&x.sizes()[..2], output_size].concat(), innermost)?;
        let has_vectors = x.sizes()[1] > 3 && x.is_dense_in(channels_last(x.rank(), 1).into_iter());
        let is_small_image = count == 2 && output_size.iter().sum::<i64>() <= 128;
        let is_vectorized = (count > 1 && has_vectors) || is_small_image;
        Ok(Self { axes: (0..count).map(axis).collect(), output, is_vectorized })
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
    pub fn nearest(&self, x: Value, is_exact: bool) -> Value {
        let is_precise = x.dtype() == DType::F64 && !self.is_vectorized;
        let dtype = if is_precise { DType::F64 } else { DType::F32 };
        self.axes.iter().enumerate().rev().fold(x, |x, (at, &axis)| {
            let ResampledAxis { from, to, .. } = axis;
            let ignores_scale = self.is_vectorized && !is_exact && (to == from || to == 2 * from);
            let axis = if ignores_scale { ResampledAxis { scale: None, ..axis } } else { axis };
            let position = match (is_exact, self.is_vectorized) {
                (false, _) => axis.places(dtype) * axis.step(dtype, false),
                (true, true) => (axis.places(dtype) + 0.5) * axis.step(dtype, false),
                (true, false) => axis.positions(dtype, false) + 0.5,
            };
            gather_in_place(x, at + 2, barrier(axis.index_at(position)))
        })
    }

    /// Linear interpolation between the two nearest elements along each axis.
    pub fn linear(&self, x: Value, align_corners: bool) -> Value {
        self.interpolate(x, |axis, dtype| {
            if axis.from == axis.to {
                let same = iota(&[axis.to], 0);
                return vec![(same, cast(1, dtype)), (same, cast(0, dtype))];
            }
            let (index, fraction) = axis.split(maximum(axis.positions(dtype, align_corners), 0));
            vec![(index, 1.0 - fraction), (index + 1, fraction)]
        })
    }

    /// Keys' cubic convolution over the four nearest elements along each axis.
    pub fn cubic(&self, x: Value, align_corners: bool) -> Value {
        const A: f64 = -0.75;
        let near = |t: Value| ((A + 2.0) * t - (A + 3.0)) * t * t + 1.0;
        let far = |t: Value| ((A * t - 5.0 * A) * t + 8.0 * A) * t - 4.0 * A;
        self.interpolate(x, |axis, dtype| {
            let (index, t) = axis.split(axis.positions(dtype, align_corners));
            let weights = [far(t + 1.0), near(t), near(1.0 - t), far(2.0 - t)];
            (-1..).zip(weights).map(|(offset, weight): (i64, _)| (index + offset, weight)).collect()
        })
    }

    /// The weighted sum of `taps` along each axis in turn. One beyond an edge takes the edge.
    fn interpolate(&self, x: Value, taps: impl Fn(ResampledAxis, DType) -> Vec<Tap>) -> Value {
        let wide = self.axes.iter().enumerate().rev().fold(widen(x), |x, (at, &axis)| {
            // The barriers have these computed once, and not anew for every element.
            let term = |(index, weight): Tap| {
                let index = barrier(minimum(maximum(index, 0), axis.from - 1));
                let weight = before_axes(barrier(weight), self.axes.len() - at - 1);
                gather_in_place(x, at + 2, index) * weight
            };
            taps(axis, x.dtype()).into_iter().map(term).reduce(|a, b| a + b).unwrap_or(x)
        });
        cast(wide, x.dtype())
    }
}

impl ResampledAxis {
    fn places(self, dtype: DType) -> Value {
        cast(iota(&[self.to], 0), dtype)
    }

    /// How far apart in the input two neighbours of the output lie.
    fn step(self, dtype: DType, align_corners: bool) -> Value {
        let step = match self.scale {
            _ if align_corners && self.to == 1 => 0.0,
            _ if align_corners => (self.from - 1) as f64 / (self.to - 1) as f64,
            Some(scale) => 1.0 / scale,
            None => self.from as f64 / self.to as f64,
        };
        cast(step, dtype)
    }

    /// Where each element of the output lies in the input.
    fn positions(self, dtype: DType, align_corners: bool) -> Value {
        let step = self.step(dtype, align_corners);
        if align_corners {
            return self.places(dtype) * step;
        }
        // Rounded once, as by the fused multiply-add that PyTorch's kernels compile to.
        cast((self.places(DType::F64) + 0.5) * cast(step, DType::F64) - 0.5, dtype)
    }

    /// The element at or before each position. PyTorch rounds even an `f64` to `f32` first.
    fn index_at(self, position: Value) -> Value {
        minimum(cast(floor(cast(position, DType::F32)), DType::I64), self.from - 1)
    }

    /// That element, and how far past it the position lies.
    fn split(self, position: Value) -> (Value, Value) {
        let index = self.index_at(position);
        (index, minimum(maximum(position - cast(index, position.dtype()), 0), 1))
    }
}
