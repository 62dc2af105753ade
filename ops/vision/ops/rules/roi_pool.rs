//! `roi_pool`, `ps_roi_pool` and their gradients: a loop over the pixels of the largest bin, each
//! step of which serves all the bins.

use super::pixels::{Images, per_channel, repeat};
use opwright_ops::ir::{
    DType, Value, abs, broadcast_to, cast, ceil, check_range, floor, full, gather, ge, gt, iota,
    lt, max_over, maximum, minimum, narrow, reshape, scatter, select, sign, transpose, while_loop,
};

/// The bins of some regions, which are rectangles of whole pixels.
#[derive(Clone, Copy)]
pub struct Cells {
    images: Images,
    origin: Value,
    /// The first row and column of each bin, and its height and width. They broadcast to
    /// `[regions, bins down, bins across]`.
    starts: [Value; 2],
    lengths: [Value; 2],
}

impl Cells {
    /// A region is `extra` pixels longer than the distance between its edges. The last `margin`
    /// rows and columns of an image are in no bin.
    pub fn new(
        rois: Value,
        spatial_scale: Value,
        images: Images,
        pooled: [i64; 2],
        [extra, margin]: [i64; 2],
    ) -> Self {
        let (dtype, regions) = (rois.dtype(), rois.sizes()[0]);
        let scaled = cast(rois * cast(spatial_scale, dtype), DType::F64);
        // Halves round away from zero.
        let whole = cast(sign(scaled) * floor(abs(scaled) + 0.5), DType::I32);
        let edge =
            |column| cast(reshape(narrow(whole, 1, column, 1), &[regions, 1, 1]), DType::I64);
        let along = |axis: usize, extent: i64| {
            let (start, count) = (edge(3 - axis as i64), pooled[axis - 1]);
            let size = cast(maximum(edge(5 - axis as i64) - start + extra, 1), dtype) / count;
            let mut sizes = [1; 3];
            sizes[axis] = count;
            let bin = cast(iota(&sizes, axis), dtype);
            let [low, high] = [floor(bin * size), ceil((bin + 1) * size)]
                .map(|at| maximum(minimum(cast(at, DType::I64) + start, extent - margin), 0));
            (low, high - low)
        };
        let ((top, height), (left, width)) = (along(1, images.height), along(2, images.width));
        let origin = images.origin(images.named_by(rois));
        Self { images, origin, starts: [top, left], lengths: [height, width] }
    }

    /// The greatest element of each bin, and its place in its image. An empty bin gives 0 and −1.
    pub fn maxima(self, input: Value) -> (Value, Value) {
        let (rows, steps) = (self.images.rows_of(input), self.steps());
        let least = cast(f64::from(f32::MIN), input.dtype());
        let start = self.in_each_channel(select(gt(self.area(), 0), least, 0));
        let [_, greatest, places] = while_loop(
            [cast(0, DType::I64), start, full(cast(start, DType::I64), -1)],
            |[step, _, _]| lt(step, steps),
            |[step, greatest, places]| {
                let (place, is_inside) = self.place(step);
                let seen = gather(rows, &[0], &[self.origin + place]);
                let wins = per_channel(is_inside) & gt(seen, greatest);
                [step + 1, select(wins, seen, greatest), select(wins, per_channel(place), places)]
            },
        );
        (channels_first(greatest), channels_first(cast(places, DType::I32)))
    }

    /// The mean of each bin. An empty bin gives 0.
    pub fn means(self, input: Value) -> Value {
        let rows = self.images.rows_of(input);
        let start = self.in_each_channel(full(cast(self.area(), input.dtype()), 0));
        let sums = repeat(self.steps(), start, |sums, step| {
            let (place, is_inside) = self.place(step);
            sums + select(per_channel(is_inside), gather(rows, &[0], &[self.origin + place]), 0)
        });
        channels_first(self.per_pixel(sums))
    }

    /// The gradient of the input of [`means`](Self::means), from that of its result.
    pub fn spread(self, grad: Value) -> Value {
        let shares = self.per_pixel(transpose(grad, &[0, 2, 3, 1]));
        self.images.join(repeat(self.steps(), self.images.zero_rows(grad.dtype()), |rows, step| {
            let (place, is_inside) = self.place(step);
            self.images.add(rows, self.origin + place, is_inside, shares)
        }))
    }

    fn area(self) -> Value {
        self.lengths[0] * self.lengths[1]
    }

    fn steps(self) -> Value {
        max_over(self.area(), &[0, 1, 2])
    }

    /// The place in its plane of each bin's pixel number `step`, and whether it has so many.
    fn place(self, step: Value) -> (Value, Value) {
        let width = maximum(self.lengths[1], 1);
        let down = cast(floor(cast(step, DType::F64) / cast(width, DType::F64)), DType::I64);
        let (row, column) = (self.starts[0] + down, self.starts[1] + step - down * width);
        (row * self.images.width + column, lt(step, self.area()))
    }

    fn in_each_channel(self, x: Value) -> Value {
        broadcast_to(per_channel(x), &[x.sizes(), vec![self.images.channels]].concat())
    }

    fn per_pixel(self, x: Value) -> Value {
        x / per_channel(cast(maximum(self.area(), 1), x.dtype()))
    }
}

fn channels_first(x: Value) -> Value {
    transpose(x, &[0, 3, 1, 2])
}

/// The gradient of `roi_pool`'s input, of these `sizes`. Each of `grad` goes to its place in `argmax`.
pub fn to_maxima(grad: Value, rois: Value, argmax: Value, sizes: &[i64]) -> Value {
    let (area, place) = (sizes[2] * sizes[3], cast(argmax, DType::I64));
    check_range(ge(place, -1) & lt(place, area), place, "An image has no pixel {}.");
    let image = per_channel(Images::new(sizes, [1, 1]).named_by(rois));
    // XLA drops a write past the end.
    let indices = [image, iota(&grad.sizes(), 1), select(ge(place, 0), place, area)];
    let zeros = broadcast_to(cast(0, grad.dtype()), &[sizes[0], sizes[1], area]);
    reshape(scatter(zeros, &[0, 1, 2], &indices, grad, |old, share| old + share), sizes)
}
