//! Ops that compute each element from the elements at its position.

mod approximation;
mod arithmetic;
mod bessel;
mod clamp;
mod comparison;
mod division;
mod erf;
mod exp_log;
mod gamma;
mod polynomials;
mod pow;
mod rounding;

pub use approximation::*;
pub use arithmetic::*;
pub use bessel::*;
pub use clamp::*;
pub use comparison::*;
pub use division::*;
pub use erf::*;
pub use exp_log::*;
pub use gamma::*;
pub use polynomials::*;
pub use pow::*;
pub use rounding::*;
