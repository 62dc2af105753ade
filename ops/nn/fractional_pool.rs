//! Max pools whose windows lie at uneven distances, by a random offset for each plane.

use super::pool::larger_with_position;
use super::sliding_window::per_axis;
use crate::prelude::before_axes;
use opwright_ir::{
    DType, Meta, Result, Value, broadcast_along, cast, check, ensure, eq, gather, ge, iota, le,
    lowest, narrow, reduce, reshape, select,
};

/// A fractional max pool whose arguments agree.
pub struct FractionalPool {
    lengths: Vec<i64>,
    kernel: Vec<i64>,
    output: Meta,
}

/// `output_size` for each axis of `lengths`, if so many windows of `kernel_size` fit along it.
pub fn fractional_size(
    lengths: &[i64],
    kernel_size: &[i64],
    output_size: &[i64],
) -> Result<Vec<i64>> {
    let axes = lengths.len();
    let kernel = per_axis("kernel_size", kernel_size, axes, 1)?;
    let places = per_axis("output_size", output_size, axes, 0)?;
    // PyTorch wants one element to spare in a volume.
    let spare = i64::from(axes == 3);
    let fits = (0..axes).all(|at| places[at] + kernel[at] - 1 + spare <= lengths[at]);
    ensure!(fits, "{places:?} windows of {kernel:?} do not fit in the sizes {lengths:?}.");
    Ok(places)
}

impl FractionalPool {
    /// Windows of `kernel_size` that take axes of `lengths` to the last ones of `output`.
    pub fn new(lengths: &[i64], kernel_size: &[i64], output: &Meta) -> Result<Self> {
        let kernel = per_axis("kernel_size", kernel_size, lengths.len(), 1)?;
        Ok(Self { lengths: lengths.to_vec(), kernel, output: output.clone() })
    }

    /// The largest element of each window, and where in its plane it lies.
    pub fn max_with_indices(&self, x: Value, samples: Value) -> (Value, Value) {
        let (axes, [batch, channels]) = (self.lengths.len(), self.planes());
        let (planes, area) = (batch * channels, self.lengths.iter().product());
        let samples = reshape(narrow(samples, 0, 0, batch), &[planes, axes as i64]);
        let sizes = [&[planes], self.places(), &self.kernel].concat();
        let positions = (0..axes).fold(Value::from(0), |outer, at| {
            // An image's samples begin with the width, and a volume's end with it.
            let column = if axes == 2 { 1 - at } else { at };
            let starts = self.starts(narrow(samples, 1, column as i64, 1), at);
            let index = broadcast_along(starts, &sizes, &[0, 1 + at]) + iota(&sizes, 1 + axes + at);
            outer * self.lengths[at] + index
        });
        let plane = before_axes(iota(&[planes], 0), 2 * axes);
        let windows = gather(reshape(x, &[planes, area]), &[0, 1], &[plane, positions]);
        let (starts, within) =
            ([lowest(x.dtype()), i64::MAX.into()], Vec::from_iter(1 + axes..sizes.len()));
        let found = reduce([windows, positions], starts, &within, larger_with_position);
        found.map(|each| reshape(each, self.output.sizes())).into()
    }

    /// Where each window of each plane starts along one axis, computed in the samples' dtype.
    fn starts(&self, sample: Value, at: usize) -> Value {
        let (last, places) = (self.lengths[at] - self.kernel[at], self.places()[at]);
        let (place, dtype) = (iota(&[places], 0), sample.dtype());
        let step = cast(last, dtype) / cast((places - 1).max(1), dtype);
        let starts = cast((cast(place, dtype) + sample) * step, DType::I64)
            - cast(sample * step, DType::I64);
        let starts = select(eq(place, places - 1), last, starts);
        check(ge(starts, 0) & le(starts, last), "The samples must be from 0 to below 1.");
        starts
    }

    fn places(&self) -> &[i64] {
        &self.output.sizes()[self.output.rank() - self.lengths.len()..]
    }

    /// The sizes of the batch and of the channels.
    fn planes(&self) -> [i64; 2] {
        let channels = self.output.rank() - self.lengths.len() - 1;
        [self.output.sizes()[..channels].iter().product(), self.output.sizes()[channels]]
    }
}
