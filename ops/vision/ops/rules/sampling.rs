//! Where `roi_align` samples an image, and the four pixels that each sample reads.

use opwright_ops::ir::{
    DType, Value, cast, ceil, dynamic_slice, floor, full, ge, iota, is_finite, le, maximum,
    minimum, narrow, reshape, select,
};

/// The bins of some regions along one axis of the image. Each value is `[regions, 1, 1]`, but
/// `starts`, which also runs along that axis.
#[derive(Clone, Copy)]
pub(super) struct Bins {
    starts: Value,
    pub size: Value,
    /// How many samples each bin has along this axis, in the dtype of the coordinates.
    pub samples: Value,
}

/// One pixel for each bin along an axis, and its share in a sample.
#[derive(Clone, Copy)]
pub(super) struct Tap {
    pub pixel: Value,
    pub weight: Value,
}

/// What is the same for both axes.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    /// The rows of `rois`, on the image's scale.
    pub scaled: Value,
    pub sampling_ratio: i64,
    pub aligned: bool,
}

impl Grid {
    /// `count` bins along `axis`, which is 1 for the height and 2 for the width.
    ///
    /// The count of samples jumps at a whole bin size, and a sample's weight at the image's edge.
    /// So each step must round as torchvision's does.
    pub fn bins(self, axis: usize, count: i64) -> Bins {
        let regions = self.scaled.sizes()[0];
        let edge = |column: usize| {
            let edge = reshape(narrow(self.scaled, 1, column as i64, 1), &[regions, 1, 1]);
            if self.aligned { edge - 0.5 } else { edge }
        };
        let (start, end) = (edge(3 - axis), edge(5 - axis));
        let length = if self.aligned { end - start } else { maximum(end - start, 1) };
        let size = length / count;
        let samples = match self.sampling_ratio {
            ..=0 => select(is_finite(size), maximum(ceil(size), 0), 0),
            fixed => full(size, fixed),
        };
        let mut sizes = [1; 3];
        sizes[axis] = count;
        let starts = start + cast(iota(&sizes, axis), size.dtype()) * size;
        Bins { starts, size, samples }
    }
}

impl Bins {
    /// Those of one region.
    pub fn of_region(self, region: Value) -> Self {
        let [starts, size, samples] =
            [self.starts, self.size, self.samples].map(|x| row(x, region));
        Self { starts, size, samples }
    }

    /// The pixels on either side of each bin's sample number `sample`, and whether that lies in an
    /// image of `extent` pixels. Where it does not, the pixels and their weights are 0.
    pub fn taps(self, sample: Value, extent: i64) -> ([Tap; 2], Value) {
        let offset = (cast(sample, self.size.dtype()) + 0.5) * self.size;
        let place = self.starts + offset / self.samples;
        let is_inside = ge(place, -1) & le(place, extent);
        let place = select(is_inside, minimum(maximum(place, 0), extent - 1), 0);
        let (low, beyond) = (cast(floor(place), DType::I64), place - floor(place));
        let taps = [(low, 1.0 - beyond), (minimum(low + 1, extent - 1), beyond)];
        (taps.map(|(pixel, weight)| Tap { pixel, weight: select(is_inside, weight, 0) }), is_inside)
    }
}

/// The item `index` of the first axis, which it keeps.
pub(super) fn row(x: Value, index: Value) -> Value {
    let mut sizes = x.sizes();
    sizes[0] = 1;
    dynamic_slice(x, &row_start(x, index), &sizes)
}

/// The place in `x` at which the item `index` of the first axis starts.
pub(super) fn row_start(x: Value, index: Value) -> Vec<Value> {
    (0..x.rank()).map(|axis| if axis == 0 { index } else { cast(0, DType::I64) }).collect()
}
