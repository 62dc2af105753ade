//! Observers, which choose a grid for the values that pass.

use super::fake_quantized;
use crate::pointwise::is_infinite;
use opwright_ir::{
    DType, Value, abs, broadcast_along, cast, check, gt, le, lt, max_over, maximum, min_over,
    minimum, other_axes, reshape, round, select,
};

/// The least scale that is a normal number in `f16`.
const LEAST_SCALE: f32 = 6.1e-5;

/// The settings of an observer that follows a moving average of the extremes.
pub struct Observer {
    /// The least and the greatest level.
    pub bounds: [i64; 2],
    /// The axis whose items each have a grid of their own.
    pub channels: Option<usize>,
    /// Whether a range with both signs is centred on zero.
    pub is_symmetric: bool,
}

impl Observer {
    /// `x` on its grid, the mask of what lay within it, and the next `state`: the least and the
    /// greatest value, the scale and the zero point. The `switches` turn on observing and rounding.
    pub fn observe(
        self,
        x: Value,
        switches: [Value; 2],
        state: [Value; 4],
        rate: Value,
    ) -> Vec<Value> {
        let [observes, rounds] = switches.map(|on| cast(reshape(on, &[]), DType::Bool));
        let kept = self.channels.as_slice();
        let sizes: Vec<i64> = kept.iter().map(|&axis| x.sizes()[axis]).collect();
        let [low, high, old_scale, old_zero] = state.map(|each| reshape(each, &sizes));
        let moved = |old: Value, seen: Value| {
            let seen = cast(seen, DType::F32);
            let mixed = old + cast(rate, DType::F32) * (seen - old);
            select(observes, select(is_infinite(old), seen, mixed), old)
        };
        let over = other_axes(x.rank(), kept);
        let (low, high) = (moved(low, min_over(x, &over)), moved(high, max_over(x, &over)));
        check(le(low, high) | !rounds, "The observer has seen no values, or has seen NaN.");
        let (scale, zero) = self.grid(low, high);
        let spread = |each| broadcast_along(each, &x.sizes(), kept);
        let (rounded, is_inside) = fake_quantized(x, spread(scale), spread(zero), self.bounds);
        let zero = select(rounds, cast(zero, old_zero.dtype()), old_zero);
        let next = [low, high, select(rounds, scale, old_scale), zero];
        let next = next.into_iter().zip(state).map(|(new, old)| reshape(new, &old.sizes()));
        [select(rounds, rounded, x), is_inside | !rounds].into_iter().chain(next).collect()
    }

    /// The scale and the zero point that cover a range. It rounds to `f32` where FBGEMM does.
    fn grid(&self, low: Value, high: Value) -> (Value, Value) {
        let (single, double) = (|x| cast(x, DType::F32), |x| cast(x, DType::F64));
        let [first, last] = self.bounds.map(|level| level as f64);
        let is_centred = lt(low, 0) & gt(high, 0) & cast(self.is_symmetric, DType::Bool);
        let above = ((last - first) / 2.0).floor();
        let step = double(maximum(low / -(above + 1.0), high / above));
        let low = select(is_centred, single(step * -(above + 1.0)), minimum(low, 0));
        let high = select(is_centred, single(step * above), maximum(high, 0));

        let exact = single((double(high) - double(low)) / (last - first));
        let exact = select(is_infinite(1.0 / exact), 0.1, exact);
        let scale = maximum(exact, f64::from(LEAST_SCALE));
        // A range that is too narrow is stretched about zero.
        let stretched = |end: Value| double(end * (scale / exact)) / double(scale);
        let (below, beyond) = (stretched(low), stretched(high));
        let is_from_low = lt(first.abs() + abs(below), last.abs() + abs(beyond));
        let zero = select(is_from_low, first - below, last - beyond);
        let zero = round(select(is_centred, (first + last) / 2.0, zero));
        (scale, cast(minimum(maximum(zero, first), last), DType::I32))
    }
}
