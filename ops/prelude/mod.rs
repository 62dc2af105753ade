//! The prelude: shape rules and parts of lowerings that every formula can name, beside the
//! builder's functions. The generator adds the `?` to a call of one that returns a `Result`.
//!
//! ```
//! use opwright_ops::ir::{DType, Meta};
//! use opwright_ops::rules::{common_dtype, pointwise};
//!
//! let rows = Meta::contiguous(DType::F16, &[2, 1])?;
//! let columns = Meta::contiguous(DType::F32, &[3])?;
//! let sum = pointwise(common_dtype(&[&&rows, &&columns])?, &[&&rows, &&columns])?;
//! assert_eq!(sum.to_string(), "f32[2, 3]");
//! # Ok::<(), opwright_ops::ir::Error>(())
//! ```
//!
//! Any registry can rely on the items that this documentation shows. The others serve the built-in
//! families, and may change in any release.

mod axes;
mod blocks;
mod broadcasting;
mod conversion;
mod gradients;
mod indices;
mod kinds;
mod lanes;
mod memory_format;
mod optional;
mod out;
mod promotion;
mod sizes;

pub use axes::*;
pub use broadcasting::require_broadcast_to;
pub use indices::*;
pub use kinds::*;
pub use memory_format::*;
pub use promotion::*;
pub use sizes::*;

pub use crate::linalg::{matrix_product, matrix_transpose, product_output};
pub use crate::nn::{log_softmax_over, softmax_over};
pub use crate::pointwise::{E, PI, divide, is_infinite, power, scale};
pub use crate::random::{coin_flips, standard_normal};
pub use crate::reduction::{
    any_element, log_sum_exp_over, mean_over, require_elements_along, scan_along, sort_along,
    spread_over,
};

// A new file goes here, unless its items are to be promised to other crates.
#[doc(hidden)]
pub use self::{broadcasting::*, conversion::*, gradients::*, optional::*, out::*};
pub(crate) use {blocks::*, lanes::*};
