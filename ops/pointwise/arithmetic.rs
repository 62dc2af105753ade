//! The parts of pointwise arithmetic that are too long for a formula.

use crate::prelude::fits_in;
use opwright_ir::{DType, Scalar, Value, abs, cast, lt, select};

/// Whether `add` and `sub` take this `alpha` for a result of `dtype`.
pub fn can_scale(dtype: DType, alpha: Scalar) -> bool {
    match alpha {
        Scalar::Bool(_) => dtype.is_bool(),
        Scalar::Int(_) => fits_in(alpha, dtype),
        _ => alpha.dtype().can_cast_to(dtype) && fits_in(alpha, dtype),
    }
}

/// `x * alpha`, in the dtype of `x`. A real `alpha` that is known to be 1 costs nothing.
pub fn scale(x: Value, alpha: Value) -> Value {
    // Even by 1, PyTorch's product spreads an infinite part of a complex number into the other.
    if !x.dtype().is_complex() && alpha.as_constant().is_some_and(|alpha| alpha.to_f64() == 1.0) {
        return x;
    }
    x * cast(alpha, x.dtype())
}

/// The point at `weight` from `start` to `end`. It is measured from the nearer, so both are exact.
pub fn part_way(start: Value, end: Value, weight: Value) -> Value {
    let distance = end - start;
    select(lt(abs(weight), 0.5), start + weight * distance, end - distance * (1.0 - weight))
}
