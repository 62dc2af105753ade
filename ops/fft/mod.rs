//! Fourier transforms, and windows for signals.

mod fft;
mod window;

pub use fft::*;
pub use window::*;
