//! The discrete Fourier transform.

use super::state::or_poison;
use super::{Value, emit, move_axis, verify};
use crate::program::Op;

/// The transform of the complex `x` along one axis, with no scaling.
pub fn fourier(x: Value, axis: usize) -> Value {
    or_poison(x, || {
        verify!(
            x.dtype().is_complex() && axis < x.rank(),
            "`fourier` needs an axis of complex numbers"
        );
        let last = move_axis(x, axis, x.rank() - 1);
        Ok(move_axis(emit(Op::Fft, &[last], x.dtype(), &last.sizes())?, x.rank() - 1, axis))
    })
}
