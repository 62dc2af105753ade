//! Eigenvalues of Hermitian matrices, and singular values.
//!
//! Reflections reduce a matrix to a real tridiagonal or bidiagonal one. That is solved in `f64`, by
//! dividing and conquering after Gu and Eisenstat (1995).

mod bidiagonal;
pub(crate) mod eigh;
mod merge;
mod qr_iteration;
mod secular;
pub(crate) mod svd;
mod update;
