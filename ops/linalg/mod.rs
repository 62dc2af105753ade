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
#[cfg_attr(not(feature = "linalg"), allow(dead_code))]
mod matrices;
mod matrix_functions;
mod norm;
mod products;
mod qr;
mod svd;

pub use distance::*;
pub use einsum::*;
pub use grouped_mm::*;
pub use matmul::*;
pub use matrices::*;
pub use norm::*;
pub use products::*;
#[cfg(feature = "linalg")]
pub use {cholesky::*, lstsq::*, lu::*, matrix_functions::*, qr::*, svd::*};
