//! `deform_conv2d` and its gradients. Each tap is sampled at its offset, and the samples are then
//! multiplied with the weight as one matrix for each group.

use super::pixels::{Images, per_channel};
use opwright_ops::ir::{
    DType, Error, Result, Value, cast, concatenate, dot, floor, gather, ge, iota, lt, narrow,
    reshape, select, sum_over, transpose,
};

/// How many windows fit along an axis of `size` pixels.
pub fn window_count(
    size: i64,
    kernel: i64,
    stride: i64,
    padding: i64,
    dilation: i64,
) -> Result<i64> {
    let is_within = |least: i64, number: i64| (least..=i32::MAX.into()).contains(&number);
    if ![kernel, stride, dilation].iter().all(|&n| is_within(1, n)) || !is_within(0, padding) {
        let rule = "The kernel, the stride and the dilation must be positive, and the padding not negative.";
        return Err(Error::Invalid(rule.into()));
    }
    let room = size.saturating_add(2 * padding) - dilation * (kernel - 1) - 1;
    // torchvision divides towards zero, so a window may overhang by less than a stride.
    match room / stride + 1 {
        ..=0 => Err(Error::Invalid(format!("A kernel of {kernel} does not fit in {size} pixels."))),
        count => Ok(count),
    }
}

/// Where one call samples its input.
pub struct Deformation {
    /// Each group of channels that shares its offsets counts as an image.
    images: Images,
    rows: Value,
    /// The row and the column of each sample, as `[batch, offset groups, taps, height, width]`.
    places: [Value; 2],
    /// The factor of each sample.
    mask: Option<Value>,
    /// `[groups, a group's output channels, its input channels * taps]`.
    weight: Value,
}

/// One of the four pixels around each sample.
struct Corner {
    pixel: Value,
    is_inside: Value,
    /// Its share along each axis.
    shares: [Value; 2],
    /// The derivative of each of those by the sample's place.
    slopes: [i64; 2],
}

impl Deformation {
    /// `geometry` has the stride, the padding and the dilation of each axis.
    pub fn new(
        [input, weight, offset]: [Value; 3],
        mask: Option<Value>,
        geometry: [[i64; 3]; 2],
        [groups, offset_groups]: [i64; 2],
    ) -> Self {
        let (sizes, kernel, out) = (input.sizes(), weight.sizes(), offset.sizes());
        let (batch, taps) = (sizes[0], kernel[2] * kernel[3]);
        let grouped = [batch * offset_groups, sizes[1] / offset_groups, sizes[2], sizes[3]];
        let samples = [batch, offset_groups, taps, out[2], out[3]];
        let offset = reshape(offset, &[batch, offset_groups, taps, 2, out[2], out[3]]);
        let places = [0, 1].map(|axis| {
            let [stride, padding, dilation] = geometry[axis];
            let tap = reshape(iota(&kernel[2..], axis), &[taps, 1, 1]);
            let regular = iota(&out[2..], axis) * stride - padding + tap * dilation;
            cast(regular, input.dtype()) + reshape(narrow(offset, 3, axis as i64, 1), &samples)
        });
        let images = Images::new(&grouped, [1, 1]);
        Self {
            images,
            rows: images.rows_of(input),
            places,
            mask: mask.map(|mask| reshape(mask, &samples)),
            weight: reshape(weight, &[groups, kernel[0] / groups, kernel[1] * taps]),
        }
    }

    /// The convolution's result.
    pub fn apply(&self, bias: Value) -> Value {
        let ([batch, _, _, height, width], channels) = (self.sizes(), bias.numel());
        let product = dot(self.weight, self.columns(self.sampled(Corner::weight)));
        let product = transpose(reshape(product, &[channels, batch, height, width]), &[1, 0, 2, 3]);
        product + reshape(bias, &[channels, 1, 1])
    }

    /// The gradients of the input, the weight, the offsets and the mask, which the caller reshapes.
    pub fn gradients(&self, grad: Value) -> [Value; 4] {
        let [batch, offset_groups, taps, height, width] = self.sizes();
        let by_group = [self.weight.sizes()[0], self.weight.sizes()[1], batch * height * width];
        let grad = reshape(transpose(grad, &[1, 0, 2, 3]), &by_group);
        let samples = self.sampled(Corner::weight);
        let of_weight = dot(grad, transpose(self.columns(samples), &[0, 2, 1]));
        let of_columns = dot(transpose(self.weight, &[0, 2, 1]), grad);
        let split = [offset_groups, self.images.channels, taps, batch, height, width];
        let of_masked = transpose(reshape(of_columns, &split), &[3, 0, 2, 4, 5, 1]);
        let of_samples = self.masked(of_masked);

        let zeros = self.images.zero_rows(grad.dtype());
        let of_rows = self.corners().iter().fold(zeros, |rows, each| {
            self.images.add(
                rows,
                each.pixel,
                each.is_inside,
                of_samples * per_channel(each.weight()),
            )
        });
        let of_places = [0, 1].map(|axis| {
            let slope = self.sampled(|each| each.shares[1 - axis] * each.slopes[axis]);
            let sizes = [batch, offset_groups, taps, 1, height, width];
            reshape(sum_over(of_samples * slope, &[5]), &sizes)
        });
        let of_mask = sum_over(of_masked * samples, &[5]);
        [self.images.join(of_rows), of_weight, concatenate(&of_places, 3), of_mask]
    }

    fn sizes(&self) -> [i64; 5] {
        std::array::from_fn(|axis| self.places[0].sizes()[axis])
    }

    fn corners(&self) -> [Corner; 4] {
        let [batch, offset_groups, ..] = self.sizes();
        let (height, width) = (self.images.height, self.images.width);
        let image = reshape(iota(&[batch * offset_groups], 0), &[batch, offset_groups, 1, 1, 1]);
        [[0, 0], [0, 1], [1, 0], [1, 1]].map(|steps: [i64; 2]| {
            let [y, x] = [0, 1].map(|axis| floor(self.places[axis]) + steps[axis]);
            let is_inside = ge(y, 0) & lt(y, height) & ge(x, 0) & lt(x, width);
            let [y, x] = [y, x].map(|at| cast(select(is_inside, at, 0), DType::I64));
            let shares = [0, 1].map(|axis| {
                let beyond = self.places[axis] - floor(self.places[axis]);
                if steps[axis] == 0 { 1.0 - beyond } else { beyond }
            });
            let slopes = steps.map(|step| 2 * step - 1);
            Corner { pixel: (image * height + y) * width + x, is_inside, shares, slopes }
        })
    }

    /// The sum of each sample's corners, each times its `factor`. The last axis is the channels.
    fn sampled(&self, factor: impl Fn(&Corner) -> Value) -> Value {
        let [a, b, c, d] = self.corners().map(|each| {
            let term = per_channel(factor(&each)) * gather(self.rows, &[0], &[each.pixel]);
            select(per_channel(each.is_inside), term, 0)
        });
        a + b + c + d
    }

    fn masked(&self, x: Value) -> Value {
        self.mask.map_or(x, |mask| x * per_channel(mask))
    }

    /// The masked `samples` as the weight's right factor.
    fn columns(&self, samples: Value) -> Value {
        let ([batch, _, _, height, width], weight) = (self.sizes(), self.weight.sizes());
        let sizes = [weight[0], weight[2], batch * height * width];
        reshape(transpose(self.masked(samples), &[1, 5, 2, 0, 3, 4]), &sizes)
    }
}

impl Corner {
    fn weight(&self) -> Value {
        self.shares[0] * self.shares[1]
    }
}
