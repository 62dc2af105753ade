//! Random numbers.

mod distributions;
mod philox;
mod rand;
mod reparameterization;
mod sobol;

pub use distributions::*;
pub use philox::*;
pub use rand::*;
pub use reparameterization::*;
pub use sobol::*;
