//! Factorizations of batches of dense matrices, in LAPACK's conventions, built on `faer`.
//!
//! This crate is internal to opwright. Its items may change in any release.
//!
//! `faer` takes long to instantiate, so nothing generic leaves this crate, and it depends on no other
//! of ours. `faer` has the products, the tridiagonal reduction and `eig`. The rest is here, since in
//! `faer` 0.24 the LU divides by a zero pivot, the QR skips dependent columns, the SVD gives NaN or loses
//! ten digits for some matrices of low rank, and none can use the caller's threads.

mod cholesky;
mod eig;
mod field;
mod householder;
mod ldl;
mod lstsq;
mod lu;
mod pool;
mod product;
mod qr;
mod scratch;
mod spectral;
mod triangular;

pub use faer::{c32, c64};
pub use lstsq::Fit;
pub use pool::{Pool, Serial};
pub use triangular::Triangle;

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
    /// Only `eig` refuses such a matrix.
    #[error("a matrix has elements that are not finite")]
    NotFinite,
    /// The pivots are not those of an LDL factorization.
    #[error("each pivot must be a row, counting from 1, and the negative ones come in pairs")]
    Pivots,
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

/// Declares a trait, and implements each of its functions by a generic one.
macro_rules! instantiate {
    (
        $(#[$own:meta])* $name:ident for $elements:tt;
        $($(#[$doc:meta])* fn $function:ident($($argument:ident: $kind:ty),*) -> $result:ty = $generic:path;)*
    ) => {
        $(#[$own])*
        pub trait $name: Sized {
            $($(#[$doc])* fn $function($($argument: $kind),*) -> $result;)*
        }
        instantiate!(@each $name $elements {$(
            #[inline(never)]
            fn $function($($argument: $kind),*) -> $result {
                $generic($($argument),*)
            }
        )*});
    };
    (@each $name:ident [$($element:ty),*] $functions:tt) => {
        $(impl $name for $element $functions)*
    };
}

instantiate! {
    /// What the kernels do to a batch.
    Lapack for [f32, f64, c32, c64];

    /// `potrf`, by columns, from the lower triangle. `info` is the order of the first leading minor
    /// that is not positive definite, or 0.
    fn cholesky(batch: Batch, a: &[Self], lower: &mut [Self], info: &mut [i64], pool: &dyn Pool) -> Result = cholesky::factor_each;
    /// `trsm`, by rows: the `x` for which `a @ x` is `b`. The `batch` is that of `b`.
    fn solve_triangular(batch: Batch, triangle: Triangle, a: &[Self], b: &[Self], x: &mut [Self], pool: &dyn Pool) -> Result = triangular::solve_each;
    /// `getrf`, by rows. The pivots are the row that each step swapped with its own, and the row of
    /// `a` that each row of the factors comes from. Both count from 0.
    fn lu(batch: Batch, a: &[Self], factors: &mut [Self], pivots: [&mut [i64]; 2], pool: &dyn Pool) -> Result = lu::factor_each;
    /// `geqrf`, by columns.
    fn qr(batch: Batch, a: &[Self], packed: &mut [Self], tau: &mut [Self], pool: &dyn Pool) -> Result = qr::factor_each;
    /// `orgqr`, by columns.
    fn householder_product(batch: Batch, vectors: &[Self], tau: &[Self], q: &mut [Self], pool: &dyn Pool) -> Result = qr::multiply_each;
    /// `syevd`, by columns, from the lower triangle. The values rise. All results are NaN for a matrix
    /// that is not finite, as are those of `svd`.
    fn eigh(batch: Batch, a: &[Self], values: &mut [f64], vectors: Option<&mut [Self]>, pool: &dyn Pool) -> Result = spectral::eigh::factor_each;
    /// `gesdd`, by columns, for at least as many rows as columns. The values fall. The vectors are
    /// U and V, and the length of U says whether it is square.
    fn svd(batch: Batch, a: &[Self], values: &mut [f64], vectors: Option<[&mut [Self]; 2]>, pool: &dyn Pool) -> Result = spectral::svd::factor_each;
}

instantiate! {
    /// What the host does to one matrix, by columns and in double precision.
    Lapack64 for [f64, c64];

    /// `geev`, which overwrites `a`. Each vector has the length 1.
    fn eig(a: &mut [Self], values: &mut [c64], vectors: Option<&mut [c64]>) -> Result = eig::factor;
    /// `sytrf` or `hetrf`, from the lower triangle. It gives `info`.
    fn ldl(a: &mut [Self], is_hermitian: bool, pivots: &mut [i32]) -> Result<usize> = ldl::factor;
    /// `sytrs` or `hetrs`, which replaces the right-hand side.
    fn ldl_solve(factors: &[Self], is_hermitian: bool, pivots: &[i32], x: &mut [Self]) -> Result = ldl::solve;
    /// `gelss`, for at least as many rows as columns. It overwrites `b`.
    fn lstsq(a: &[Self], rows: usize, b: &mut [Self], rcond: f64) -> Result<Fit<Self>> = lstsq::fit;
}
