//! Factorizations of batches of dense matrices, in LAPACK's conventions, built on `faer`.
//!
//! This crate is internal to opwright. Its items may change in any release.
//!
//! `faer` takes long to instantiate, so nothing generic leaves this crate, and it depends on no other
//! of ours. `faer` has the products, and the reduction to a tridiagonal matrix. The rest is here, since in
//! `faer` 0.24 the LU divides by a zero pivot, the QR skips dependent columns, the SVD gives NaN or loses
//! ten digits for some matrices of low rank, and none can use the caller's threads.

mod cholesky;
mod field;
mod householder;
mod lu;
mod pool;
mod product;
mod qr;
mod scratch;
mod spectral;
mod triangular;

pub use pool::{Pool, Serial};
pub use triangular::Triangle;

use faer::{c32, c64};

/// Why a factorization has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A buffer does not hold the matrices that the sizes describe, or one of those is empty.
    #[error("buffers that do not fit its sizes")]
    Sizes,
    /// This many bytes of scratch memory could not be allocated.
    #[error("out of memory for {0} bytes")]
    OutOfMemory(usize),
    /// An iteration reached its limit.
    #[error("the algorithm failed to converge")]
    NoConvergence,
}

/// The outcome of a factorization.
pub type Result<T = ()> = std::result::Result<T, Error>;

/// `count` matrices, one after the other.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "their names say all")]
pub struct Batch {
    pub count: usize,
    pub rows: usize,
    pub columns: usize,
}

impl Batch {
    /// Fails unless each buffer, given by its length, holds `count` matrices with the sizes beside it.
    fn check(self, buffers: &[(usize, [usize; 2])]) -> Result {
        let fits = |&(length, [rows, columns]): &(usize, [usize; 2])| {
            let elements = rows.checked_mul(columns).and_then(|each| each.checked_mul(self.count));
            length > 0 && elements == Some(length)
        };
        if buffers.iter().all(fits) { Ok(()) } else { Err(Error::Sizes) }
    }

    /// The order of the number of multiplications in one factorization.
    fn terms(self) -> f64 {
        self.rows as f64 * self.columns as f64 * self.rows.min(self.columns) as f64
    }
}

/// Declares [`Lapack`], and implements each of its functions by a generic one.
macro_rules! instantiate {
    ($($(#[$doc:meta])* fn $function:ident($($argument:ident: $kind:ty),*) = $generic:path;)*) => {
        /// The types of element that can be factored.
        pub trait Lapack: Sized {
            $($(#[$doc])* fn $function($($argument: $kind),*, pool: &dyn Pool) -> Result;)*
        }
        instantiate!([f32, f64, c32, c64] {$(
            #[inline(never)]
            fn $function($($argument: $kind),*, pool: &dyn Pool) -> Result {
                $generic($($argument),*, pool)
            }
        )*});
    };
    ([$($element:ty),*] $functions:tt) => {
        $(impl Lapack for $element $functions)*
    };
}

instantiate! {
    /// `potrf`, by columns, from the lower triangle. `info` is the order of the first leading minor
    /// that is not positive definite, or 0.
    fn cholesky(batch: Batch, a: &[Self], lower: &mut [Self], info: &mut [i64]) = cholesky::factor_each;
    /// `trsm`, by rows: the `x` for which `a @ x` is `b`. The `batch` is that of `b`.
    fn solve_triangular(batch: Batch, triangle: Triangle, a: &[Self], b: &[Self], x: &mut [Self]) = triangular::solve_each;
    /// `getrf`, by rows. The pivots are the row that each step swapped with its own, and the row of
    /// `a` that each row of the factors comes from. Both count from 0.
    fn lu(batch: Batch, a: &[Self], factors: &mut [Self], pivots: [&mut [i64]; 2]) = lu::factor_each;
    /// `geqrf`, by columns.
    fn qr(batch: Batch, a: &[Self], packed: &mut [Self], tau: &mut [Self]) = qr::factor_each;
    /// `orgqr`, by columns.
    fn householder_product(batch: Batch, vectors: &[Self], tau: &[Self], q: &mut [Self]) = qr::multiply_each;
    /// `syevd`, by columns, from the lower triangle. The values rise. All results are NaN for a matrix
    /// that is not finite, as are those of `svd`.
    fn eigh(batch: Batch, a: &[Self], values: &mut [f64], vectors: Option<&mut [Self]>) = spectral::eigh::factor_each;
    /// `gesdd`, by columns, for at least as many rows as columns. The values fall. The vectors are
    /// U and V, and the length of U says whether it is square.
    fn svd(batch: Batch, a: &[Self], values: &mut [f64], vectors: Option<[&mut [Self]; 2]>) = spectral::svd::factor_each;
}
