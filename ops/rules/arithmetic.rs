//! The parts of pointwise arithmetic that are too long for a formula.

use super::fits_in;
use opwright_ir::{DType, Scalar, Value, barrier, cast};

/// Whether `add` and `sub` take this `alpha` for a result of `dtype`.
pub fn can_scale(dtype: DType, alpha: Scalar) -> bool {
    match alpha {
        Scalar::Bool(_) => dtype.is_bool(),
        Scalar::Int(_) => fits_in(alpha, dtype),
        _ => alpha.dtype().can_cast_to(dtype) && fits_in(alpha, dtype),
    }
}

/// `x * alpha`, in the dtype of `x`. An `alpha` that is known to be 1 costs nothing.
pub fn scale(x: Value, alpha: Value) -> Value {
    if alpha.as_constant().is_some_and(|alpha| alpha.to_f64() == 1.0 && alpha.imaginary() == 0.0) {
        return x;
    }
    x * cast(alpha, x.dtype())
}

/// `a / b`, correctly rounded. XLA would multiply by the reciprocal of a constant, which leaves
/// some whole quotients just short, to be rounded down by a later op.
pub fn divide(a: Value, b: Value) -> Value {
    a / if b.as_constant().is_some() { barrier(b) } else { b }
}
