//! Random numbers.

mod distributions;
mod rand;
mod reparameterization;

pub use distributions::*;
pub use rand::*;
pub use reparameterization::*;
