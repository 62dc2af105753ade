//! Rounding to a quantized grid, in floats.

use opwright_ir::{
    DType, Value, broadcast_along, cast, ge, le, minimum, other_axes, reshape, round, select,
    sum_over,
};

/// `x` on the grid of a quantization, and whether each element was within its `bounds`.
pub fn fake_quantized(x: Value, scale: Value, zero: Value, bounds: [i64; 2]) -> (Value, Value) {
    let (dtype, is_fractional) = (x.dtype().widened(), zero.dtype().is_float());
    let (scale, zero) = (cast(scale, DType::F32), cast(zero, dtype));
    let steps = cast(x, dtype) * cast(1 / scale, dtype);
    let level = if is_fractional { round(steps + zero) } else { round(steps) + zero };
    let clamped = select(ge(level, bounds[0]), minimum(level, bounds[1]), bounds[0]);
    let is_inside = ge(level, bounds[0]) & le(level, bounds[1]);
    (cast((clamped - zero) * cast(scale, dtype), x.dtype()), is_inside)
}

/// The gradients of `x`, and of the scale and the zero point in `grid`, with rounding taken as the
/// identity. The grid is in `f32`, with an element for each of the `channels`, or just one.
pub fn learned_grid_gradients(
    [grad, x]: [Value; 2],
    grid: [Value; 2],
    channels: Option<usize>,
    bounds: [i64; 2],
    factor: Value,
) -> (Value, Value, Value) {
    let (kept, sizes) = (channels.as_slice(), grid[0].sizes());
    let spread = |each| broadcast_along(reshape(each, &sizes[..kept.len()]), &x.sizes(), kept);
    let [scale, zero] = grid.map(spread);
    let (rounded, is_inside) = fake_quantized(x, scale, zero, bounds);
    let by_scale = select(is_inside, (rounded - x) / scale, round(rounded / scale));
    let total = |slope: Value| {
        reshape(sum_over(grad * slope * factor, &other_axes(x.rank(), kept)), &sizes)
    };
    (grad * cast(is_inside, x.dtype()), total(by_scale), total(select(is_inside, 0, -scale)))
}
