//! Kernels that run on the host.

pub mod boxes;
