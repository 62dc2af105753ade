//! Kernels that run on the host. An entry names one as `file::function`.
//!
//! A kernel takes the schema's arguments in order, without those that are ignored. It returns the
//! outputs, and then the new value of each mutated argument.

pub mod counting;
pub mod packing;
pub mod search;
