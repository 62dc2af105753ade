//! Runs a typed program in host memory, at any sizes, with nothing to compile.
//!
//! This crate is internal to opwright. It knows the instructions, and no ATen op.
//!
//! A [`Plan`] is a list of steps over numbered slots of [`Memory`]. `planner` makes it in one walk
//! over the program:
//!
//! - A reshape, transpose, broadcast, slice or reversal is a strided `View`, and no step.
//! - Pointwise instructions, with a reduction that follows them, become one `fused` loop. That
//!   applies the functions of `elements` to one cache-sized tile after another.
//! - Each other instruction is one of `steps`. Products and convolutions call the kernels.
//!
//! A slot is freed after its last step, which may write its own result there instead.
//!
//! # Safety of the steps
//!
//! Steps read and write through pointers. They are sound because each view lies within its slot,
//! and is aligned for its dtype: the builder has checked every instruction's types, a plan checks the
//! lengths of its arguments, and an index or a start that is data is clamped or dropped.
#![allow(unsafe_code)]

#[doc(hidden)]
pub mod blocks;
mod combiner;
mod copy;
mod elements;
mod expression;
mod float_mode;
mod fused;
mod memory;
mod plan;
mod planner;
mod steps;
mod threads;
mod view;

#[doc(hidden)]
pub use float_mode::FloatMode;
pub use memory::Memory;
pub use plan::{Plan, Work};
pub use threads::{set_thread_limit, thread_limit};

/// The result of planning or running a program.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a program could not be planned or run.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// There is no memory for a tensor of this many bytes.
    #[error("{0} bytes could not be allocated")]
    OutOfMemory(usize),
    /// The program has something that only XLA can run.
    #[error("the interpreter cannot run {0}")]
    Unsupported(String),
    /// A plan or a kernel was called wrongly, which is a fault of opwright's.
    #[error("{0}")]
    InvalidCall(String),
}
