//! Shape rules, and the parts of lowerings that are too long for a formula.
//!
//! Formulas see all of these in one flat namespace, beside the builder's functions. The generator
//! adds the `?` to a call of one that returns a `Result`.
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

mod activation;
mod advanced_indexing;
mod alignments;
mod approximation;
mod arithmetic;
mod assertion;
mod attention;
mod axes;
mod bags;
mod bessel;
mod blocks;
mod bounds;
mod calculus;
mod cells;
mod class_losses;
mod comparison;
mod contraction;
mod conversion;
mod convolution;
mod distances;
mod distributions;
mod einsum;
mod elimination;
mod embedding;
mod factory;
mod floats;
mod fractional_pooling;
mod gamma;
mod gathering;
mod gaussian;
mod gradients;
mod grid_sampling;
mod grouped_products;
mod histograms;
mod indices;
mod interpolation;
mod jacobi;
mod joining;
mod kinds;
mod lanes;
mod least_squares;
mod loss_gradients;
mod losses;
mod masks;
mod math;
mod matrices;
mod matrix_functions;
mod memory_format;
mod norm_gradients;
mod normalization;
mod norms;
mod optimizers;
mod padding;
mod patches;
mod patterns;
mod polynomials;
mod pooling;
mod powers;
mod products;
mod promotion;
mod random;
mod ranking;
mod rearranging;
mod recurrent;
mod reducing;
mod reductions;
mod reflections;
mod resampling;
mod scans;
mod searching;
mod segments;
mod sizes;
mod slicing;
mod softmax;
mod sorting;
mod statistics;
mod stencil;
mod sweep;
mod transforms;
mod triangles;
mod unpooling;
mod view_gradients;
mod views;
mod windows;

pub use arithmetic::{divide, scale};
pub use axes::*;
pub use comparison::is_infinite;
pub use indices::*;
pub use kinds::*;
pub use math::{E, PI};
pub use memory_format::*;
pub use powers::power;
pub use products::{matrix_product, matrix_transpose, product_output, require_broadcast_to};
pub use promotion::*;
pub use random::{coin_flips, standard_normal};
pub use reductions::{
    any_element, log_sum_exp_over, mean_over, require_elements_along, spread_over,
};
pub use scans::scan_along;
pub use sizes::*;
pub use softmax::{log_softmax_over, softmax_over};
pub use sorting::sort_along;

// A new file goes here, unless its items are to be promised to other crates.
#[doc(hidden)]
pub use self::{
    activation::*, advanced_indexing::*, alignments::*, arithmetic::*, assertion::*, attention::*,
    bags::*, bessel::*, blocks::*, bounds::*, calculus::*, cells::*, class_losses::*,
    comparison::*, contraction::*, conversion::*, convolution::*, distances::*, distributions::*,
    einsum::*, elimination::*, embedding::*, factory::*, floats::*, fractional_pooling::*,
    gamma::*, gathering::*, gaussian::*, gradients::*, grid_sampling::*, grouped_products::*,
    histograms::*, interpolation::*, jacobi::*, joining::*, least_squares::*, loss_gradients::*,
    losses::*, masks::*, math::*, matrices::*, matrix_functions::*, norm_gradients::*,
    normalization::*, norms::*, optimizers::*, padding::*, patches::*, patterns::*, polynomials::*,
    pooling::*, powers::*, products::*, random::*, ranking::*, rearranging::*, recurrent::*,
    reducing::*, reductions::*, reflections::*, resampling::*, scans::*, searching::*, segments::*,
    slicing::*, softmax::*, sorting::*, statistics::*, transforms::*, triangles::*, unpooling::*,
    view_gradients::*, views::*,
};
