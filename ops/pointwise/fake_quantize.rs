//! Rounding to a quantized grid, in floats.

use opwright_ir::{DType, Value, cast, ge, le, minimum, round, select};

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
