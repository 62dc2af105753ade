//! The runtime's behaviour on the interpreter and on real XLA. What each op computes is the samples' job.

mod builder;
mod checks;
mod device;
mod early_checks;
mod footprint;
mod gate;
mod graph;
mod interpreter;
mod kernels;
mod layout;
mod loans;
mod loops;
mod moving;
mod random;
mod recovery;
mod segments;
mod sharing;
mod shims;
mod split;
mod tables;
mod threads;
mod tiers;
mod views;
