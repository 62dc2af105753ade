//! Matrix products, norms and factorizations.

mod cholesky;
mod distance;
pub mod eig;
mod einsum;
mod grouped_mm;
mod host_matrices;
pub mod ldl;
pub mod lstsq;
mod lu;
mod matmul;
mod matrices;
mod matrix_functions;
mod norm;
mod products;
mod qr;
mod svd;

pub use cholesky::*;
pub use distance::*;
pub use einsum::*;
pub use grouped_mm::*;
pub use lstsq::*;
pub use lu::*;
pub use matmul::*;
pub use matrices::*;
pub use matrix_functions::*;
pub use norm::*;
pub use products::*;
pub use qr::*;
pub use svd::*;
