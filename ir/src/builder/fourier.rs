//! The discrete Fourier transform.

use super::state::{Instruction, or_keep_error};
use super::{Value, move_axis, verify};

/// The transform of the complex `x` along one axis, with no scaling.
pub fn fourier(x: Value, axis: usize) -> Value {
    or_keep_error(x, || {
        verify!(
            x.dtype().is_complex() && axis < x.rank(),
            "`fourier` needs an axis of complex numbers"
        );
        if x.numel() == 0 {
            return Ok(x);
        }
        let last = move_axis(x, axis, x.rank() - 1);
        let ssa = Instruction::new("stablehlo.fft", [last.symbol().in_logical_order()?])
            .attribute("fft_type", "#stablehlo<fft_type FFT>")
            .attribute("fft_length", format!("array<i64: {}>", x.sizes()[axis]))
            .emit(x.dtype(), last.sizes())?;
        Ok(move_axis(Value::of(ssa), x.rank() - 1, axis))
    })
}
