//! Identities that tell the passes and XLA how to keep a value in memory.

use super::state::or_poison;
use super::{Value, emit, verify, verify_permutation};
use crate::Result;
use crate::program::{Axes, AxisOrder, Op};

fn identity(op: Op, x: Value) -> Result<Value> {
    emit(op, &[x], x.dtype(), &x.ty().sizes)
}

/// `x`, laid out now with its axes in `order`, outermost first. The sizes and the values are the
/// same. It puts a transpose before a loop or before many slices, and sets the order of what follows.
pub fn lay_out(x: Value, order: &[usize]) -> Value {
    or_poison(x, || {
        verify_permutation(order, x.rank())?;
        identity(Op::LayOut(AxisOrder::Given(Axes::from_slice(order))), x)
    })
}

/// A matrix that each step of a loop multiplies by, laid out now as the product reads it fastest.
#[doc(hidden)]
pub fn lay_out_right_factor(matrix: Value) -> Value {
    or_poison(matrix, || {
        verify!(matrix.rank() == 2, "the sizes {:?} are not a matrix's", matrix.sizes());
        identity(Op::LayOut(AxisOrder::RightFactor), matrix)
    })
}

/// `x`, hidden from XLA's rewrites. An accelerator also fuses nothing across it; the CPU may, and
/// [`stored`] stops that.
pub fn barrier(x: Value) -> Value {
    or_poison(x, || identity(Op::OptimizationBarrier, x))
}

/// `x`, computed once and kept in memory. XLA's CPU compiler recomputes a value that it finds cheap
/// in each loop that reads it, even across a [`barrier`], and does not vectorise a loop that gathers.
pub fn stored(x: Value) -> Value {
    or_poison(x, || identity(Op::Store, x))
}
