//! Shape rules, and the parts of lowerings that are too long for a formula.
//!
//! Formulas see all of these in one flat namespace, beside the builder's functions. The generator
//! adds the `?` to a call of one that returns a `Result`.

mod axes;
pub use axes::*;

mod kinds;
pub use kinds::*;

mod memory_format;
pub use memory_format::*;

mod promotion;
pub use promotion::*;

mod sizes;
pub use sizes::*;

mod arithmetic;
pub use arithmetic::*;

mod comparison;
pub use comparison::*;

mod conversion;
pub use conversion::*;

mod random;
pub use random::*;

mod math;
pub use math::*;

mod approximation;

mod bessel;
pub use bessel::*;

mod calculus;
pub use calculus::*;

mod distances;
pub use distances::*;

mod floats;
pub use floats::*;

mod gamma;
pub use gamma::*;

mod gaussian;
pub use gaussian::*;

mod norms;
pub use norms::*;

mod polynomials;
pub use polynomials::*;

mod powers;
pub use powers::*;

mod ranking;
pub use ranking::*;

mod scans;
pub use scans::*;

mod statistics;
pub use statistics::*;

mod bounds;
pub use bounds::*;

mod assertion;
pub use assertion::*;

mod gradients;
pub use gradients::*;

mod activation;
pub use activation::*;

mod factory;
pub use factory::*;

mod views;
pub use views::*;

mod slicing;
pub use slicing::*;

mod view_gradients;
pub use view_gradients::*;

mod joining;
pub use joining::*;

mod indices;
pub use indices::*;

mod reductions;
pub use reductions::*;

mod products;
pub use products::*;

mod softmax;
pub use softmax::*;

mod attention;
pub use attention::*;

mod losses;
pub use losses::*;

mod class_losses;
pub use class_losses::*;
mod cells;
pub use cells::*;

mod sweep;

mod recurrent;
pub use recurrent::*;
mod correlation;
mod windows;

mod convolution;
pub use convolution::*;

mod normalization;
pub use normalization::*;

mod norm_gradients;
pub use norm_gradients::*;

mod optimizers;
pub use optimizers::*;

mod pooling;
pub use pooling::*;

mod unpooling;
pub use unpooling::*;

mod fractional_pooling;
pub use fractional_pooling::*;

mod embedding;
pub use embedding::*;

mod resampling;
pub use resampling::*;

mod stencil;

mod interpolation;
pub use interpolation::*;

mod patches;
pub use patches::*;
mod advanced_indexing;
pub use advanced_indexing::*;

mod gathering;
pub use gathering::*;

mod masks;
pub use masks::*;

mod padding;
pub use padding::*;

mod rearranging;
pub use rearranging::*;

mod sorting;
pub use sorting::*;

mod einsum;
pub use einsum::*;

mod loss_gradients;
pub use loss_gradients::*;

mod reducing;
pub use reducing::*;

mod searching;
pub use searching::*;

mod blocks;
pub use blocks::*;

mod contraction;
pub use contraction::*;

mod distributions;
pub use distributions::*;

mod patterns;
pub use patterns::*;

mod grid_sampling;
pub use grid_sampling::*;

mod transforms;
pub use transforms::*;

mod lanes;

mod matrices;
pub use matrices::*;

mod elimination;
pub use elimination::*;

mod triangles;
pub use triangles::*;

mod reflections;
pub use reflections::*;

mod jacobi;
pub use jacobi::*;

mod matrix_functions;
pub use matrix_functions::*;

mod least_squares;
pub use least_squares::*;

mod bags;
pub use bags::*;

mod alignments;
pub use alignments::*;

mod segments;
pub use segments::*;

mod histograms;
pub use histograms::*;

mod grouped_products;
pub use grouped_products::*;
