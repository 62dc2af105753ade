//! `roi_align`, `ps_roi_align` and their gradients: a loop over a bin's samples, which reads or adds
//! to whole pixels of a channels-last image.
//!
//! With a fixed `sampling_ratio`, each step serves all the regions. With an adaptive one, an outer
//! loop takes them one by one, so that small regions do not pay for the largest.

use super::pixels::{Images, per_channel, repeat};
use super::sampling::{Bins, Grid, row, row_start};
use opwright_ops::ir::{
    DType, Value, broadcast_to, cast, ceil, check, eq, floor, gather, lay_out, le, max_over,
    maximum, reshape, select, stored, transpose, update_slice,
};

/// The regions of one call, in images of given sizes.
#[derive(Clone, Copy)]
pub struct Regions {
    /// `[regions, 1, 1]`.
    image: Value,
    rows: Bins,
    columns: Bins,
    images: Images,
    pooled: [i64; 2],
    is_adaptive: bool,
}

/// For each bin, `[regions, height, width]`: one of the four pixels of a sample.
struct Corner {
    /// Its place among the pixels of all the images.
    pixel: Value,
    /// With a last axis of size 1, for the channels.
    weight: Value,
    is_inside: Value,
}

impl Regions {
    /// Each row of `rois` is an image's index, then the left, top, right and bottom edges.
    pub fn new(
        rois: Value,
        spatial_scale: Value,
        images: Images,
        pooled: [i64; 2],
        sampling_ratio: i64,
        aligned: bool,
    ) -> Self {
        let image = images.named_by(rois);
        let scaled = rois * cast(spatial_scale, rois.dtype());
        let grid = Grid { scaled, sampling_ratio, aligned };
        let (rows, columns) = (grid.bins(1, pooled[0]), grid.bins(2, pooled[1]));
        let regions =
            Self { image, rows, columns, images, pooled, is_adaptive: sampling_ratio <= 0 };
        check(regions.is_bounded(), "A region has too many samples to count in 32 bits.");
        regions
    }

    /// The mean of each bin's samples of `input`, as `[regions, channels, height, width]`.
    pub fn pool(self, input: Value) -> Value {
        self.pool_terms(input, |corner, pixel| corner.weight * pixel)
    }

    fn pool_terms(self, input: Value, term: fn(&Corner, Value) -> Value) -> Value {
        let (pixels, channels) = (self.images.rows_of(input), self.images.channels);
        let zeros = |regions: Self| {
            let sizes = [regions.count(), self.pooled[0], self.pooled[1], channels];
            broadcast_to(cast(0, input.dtype()), &sizes)
        };
        let means = |regions: Self| {
            let sums = regions.fold_samples(zeros(regions), |sums, corners| {
                let [a, b, c, d] =
                    corners.map(|corner| term(&corner, gather(pixels, &[0], &[corner.pixel])));
                sums + (a + b + c + d)
            });
            regions.per_sample(sums)
        };
        let pooled = if self.is_adaptive {
            repeat(cast(self.count(), DType::I64), zeros(self), |all, index| {
                update_slice(all, means(self.one(index)), &row_start(all, index))
            })
        } else {
            means(self)
        };
        transpose(pooled, &[0, 3, 1, 2])
    }

    /// As `ps_roi_align` pools: a sample outside the image reads no pixel, and a region with no
    /// samples gives NaN.
    pub fn pool_sensitive(self, input: Value) -> Value {
        let is_empty = eq(ceil(self.rows.size), 0) | eq(ceil(self.columns.size), 0);
        let means = self.pool_terms(input, |corner, pixel| {
            select(per_channel(corner.is_inside), corner.weight * pixel, 0)
        });
        if self.is_adaptive { select(per_channel(is_empty), f64::NAN, means) } else { means }
    }

    /// The gradient of [`pool`](Self::pool)'s input, from that of its result.
    pub fn unpool(self, grad: Value) -> Value {
        let shares = lay_out(self.per_sample(transpose(grad, &[0, 2, 3, 1])), &[0, 1, 2, 3]);
        let spread = |pixels, regions: Self, shares: Value| {
            regions.fold_samples(pixels, |pixels, corners| {
                corners.into_iter().fold(pixels, |pixels, Corner { pixel, weight, is_inside }| {
                    self.images.add(pixels, pixel, is_inside, shares * weight)
                })
            })
        };
        let zeros = self.images.zero_rows(grad.dtype());
        let pixels = if self.is_adaptive {
            repeat(cast(self.count(), DType::I64), zeros, |pixels, index| {
                spread(pixels, self.one(index), row(shares, index))
            })
        } else {
            spread(zeros, self, shares)
        };
        self.images.join(pixels)
    }

    fn count(self) -> i64 {
        self.image.numel()
    }

    fn one(self, index: Value) -> Self {
        let (rows, columns) = (self.rows.of_region(index), self.columns.of_region(index));
        Self { image: row(self.image, index), rows, columns, ..self }
    }

    /// How many samples each region has in a bin.
    fn samples(self) -> Value {
        cast(self.rows.samples, DType::F64) * cast(self.columns.samples, DType::F64)
    }

    /// torchvision overflows on a larger region, and a loop over it would not end.
    fn is_bounded(self) -> Value {
        le(self.samples() * self.pooled[0] * self.pooled[1], i64::from(i32::MAX))
    }

    /// `x`, `[regions, height, width, channels]`, over the count of samples in a bin.
    fn per_sample(self, x: Value) -> Value {
        let samples = cast(maximum(self.samples(), 1), x.dtype());
        x / reshape(samples, &[self.count(), 1, 1, 1])
    }

    /// Gives `step` the corners of each sample in turn. The regions must have the same grid.
    fn fold_samples(self, start: Value, step: impl FnOnce(Value, [Corner; 4]) -> Value) -> Value {
        let shared = |x: Value| max_over(x, &[0, 1, 2]);
        let steps = cast(shared(select(self.is_bounded(), self.samples(), 0)), DType::I64);
        let across = shared(cast(self.columns.samples, DType::F64));
        repeat(steps, start, |state, sample| {
            let sample = cast(sample, DType::F64);
            let down = floor(sample / across);
            step(state, self.corners(down, sample - down * across))
        })
    }

    fn corners(self, down: Value, across: Value) -> [Corner; 4] {
        let Images { height, width, .. } = self.images;
        let (rows, is_in_rows) = self.rows.taps(down, height);
        let (columns, is_in_columns) = self.columns.taps(across, width);
        let is_inside = is_in_rows & is_in_columns;
        std::array::from_fn(|corner| {
            let (y, x) = (rows[corner / 2], columns[corner % 2]);
            let within = select(is_inside, y.pixel * width + x.pixel, 0);
            // Unless they are stored, XLA would compute these anew for each channel.
            let pixel = stored(self.images.origin(self.image) + within);
            let sizes = [self.count(), self.pooled[0], self.pooled[1], 1];
            Corner { pixel, weight: reshape(stored(y.weight * x.weight), &sizes), is_inside }
        })
    }
}
