//! The parts of pointwise arithmetic that are too long for a formula.

use opwright_ir::{Value, cast};

/// `x * alpha`, in the dtype of `x`. An `alpha` that is known to be 1 costs nothing.
pub fn scale(x: Value, alpha: Value) -> Value {
    if alpha.as_constant().is_some_and(|alpha| alpha.to_f64() == 1.0 && alpha.imaginary() == 0.0) {
        return x;
    }
    x * cast(alpha, x.dtype())
}
