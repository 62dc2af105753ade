//! Images as a matrix with a row for each pixel, so that one index reads or adds to all its channels.

use opwright_ops::ir::{
    DType, Value, broadcast_to, cast, check_range, gt, iota, lay_out, lt, narrow, reshape, scatter,
    select, transpose, while_loop,
};

/// The sizes of some images. A position-sensitive op splits the channels into a plane for each bin.
#[derive(Clone, Copy)]
pub struct Images {
    batch: i64,
    /// Those of one plane.
    pub(super) channels: i64,
    /// `[1, 1]` if all bins read all channels.
    planes: [i64; 2],
    pub(super) height: i64,
    pub(super) width: i64,
}

impl Images {
    /// `sizes` is `[batch, channels, height, width]`.
    pub fn new(sizes: &[i64], planes: [i64; 2]) -> Self {
        let channels = sizes[1] / planes[0] / planes[1];
        Self { batch: sizes[0], channels, planes, height: sizes[2], width: sizes[3] }
    }

    fn count(self) -> i64 {
        self.batch * self.planes[0] * self.planes[1] * self.height * self.width
    }

    pub(super) fn rows_of(self, images: Value) -> Value {
        let split = reshape(images, &[self.batch, self.channels, self.count() / self.batch.max(1)]);
        lay_out(reshape(transpose(split, &[0, 2, 1]), &[self.count(), self.channels]), &[0, 1])
    }

    /// The inverse of [`rows_of`](Self::rows_of).
    pub(super) fn join(self, rows: Value) -> Value {
        let Self { batch, channels, planes: [down, across], height, width } = self;
        let split = reshape(rows, &[batch, down * across * height * width, channels]);
        reshape(transpose(split, &[0, 2, 1]), &[batch, channels * down * across, height, width])
    }

    pub(super) fn zero_rows(self, dtype: DType) -> Value {
        broadcast_to(cast(0, dtype), &[self.count(), self.channels])
    }

    /// `rows`, with the `shares` added at each `pixel` that `is_inside`.
    pub(super) fn add(self, rows: Value, pixel: Value, is_inside: Value, shares: Value) -> Value {
        // XLA drops a write past the end.
        let pixel = select(is_inside, pixel, self.count());
        scatter(rows, &[0], &[pixel], shares, |old, share| old + share)
    }

    /// The image that each row of `rois` names, as `[regions, 1, 1]`.
    pub(super) fn named_by(self, rois: Value) -> Value {
        let index = reshape(narrow(rois, 1, 0, 1), &[rois.sizes()[0], 1, 1]);
        let image = cast(index, DType::I64);
        let is_known = gt(index, -1) & lt(image, self.batch);
        check_range(is_known, image, "A region is in image {}, which the batch does not have.");
        image
    }

    /// The first pixel of each bin's plane in the `image` of each region.
    pub(super) fn origin(self, image: Value) -> Value {
        let [down, across] = self.planes;
        let plane = reshape(iota(&[down * across], 0), &[1, down, across]);
        (image * (down * across) + plane) * (self.height * self.width)
    }
}

/// The input channel that each result of a position-sensitive op reads.
pub fn channel_mapping(sizes: &[i64]) -> Value {
    let channel = (iota(sizes, 1) * sizes[2] + iota(sizes, 2)) * sizes[3] + iota(sizes, 3);
    cast(channel, DType::I32)
}

/// `x` with a last axis of size 1, for the channels.
pub(super) fn per_channel(x: Value) -> Value {
    reshape(x, &[x.sizes(), vec![1]].concat())
}

/// Applies `step` to the state with each index below `count`.
pub(super) fn repeat(
    count: Value,
    start: Value,
    step: impl FnOnce(Value, Value) -> Value,
) -> Value {
    let [end, _] = while_loop(
        [start, cast(0, DType::I64)],
        |[_, index]| lt(index, count),
        |[state, index]| [step(state, index), index + 1],
    );
    end
}
