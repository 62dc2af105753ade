//! The runtime's behaviour on real XLA. What each op computes is the samples' job.

mod builder;
mod checks;
mod device;
mod graph;
mod kernels;
mod layout;
mod loops;
mod random;
mod shims;
mod tables;
mod views;
