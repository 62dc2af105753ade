//! Random numbers.

mod distributions;
mod rand;

pub use distributions::*;
pub use rand::*;
