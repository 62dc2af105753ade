//! Tensors on a quantized grid, held in plain floats or integers.

mod fake_quantize;
mod int4;
mod observer;
mod quantized_decomposed;

pub use fake_quantize::*;
pub use int4::*;
pub use observer::*;
pub use quantized_decomposed::*;
