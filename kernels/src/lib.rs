//! Vectorised, threaded `f32` kernels, for the work at which XLA's CPU code is slow.
//!
//! This crate is internal to opwright. Its items and the format of its plans may change in any release.
//!
//! A kernel knows no ATen op. It gets flat buffers and a plan: a list of integers that gives the
//! sizes and strides of its loops. `opwright-ir` writes the plans, and emits equivalent StableHLO
//! for other backends. The instruction set is chosen at run time.
//!
//! | Kernel | Computes | Serves |
//! | --- | --- | --- |
//! | `contract` | sums of products of two strided views | matrix products, convolutions and their gradients |
//! | `contract_unpadded` | the same, without the products of padding | transposed convolutions |
//! | `pad` | a strided view, copied among zeros | a convolution's padding |
//! | `reduce` | sums, sums of products or maxima along one axis | reductions, norms and softmax |

mod contraction;
mod loops;
mod pad;
mod reduce;
mod threads;
mod unpadded;

#[doc(hidden)]
pub use threads::Threads;

/// One run of a kernel.
#[doc(hidden)]
pub struct Invocation<'a> {
    /// The sizes and strides, in the format that each kernel's module documents.
    pub plan: &'a [i64],
    /// What it reads.
    pub operands: &'a [&'a [f32]],
    /// What it writes.
    pub output: &'a mut [f32],
    /// The thread pool that may share the work.
    pub threads: &'a dyn Threads,
}

/// A call that no kernel can carry out, such as one whose plan reaches out of bounds.
#[doc(hidden)]
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("a kernel was called with {0}")]
pub struct InvalidCall(&'static str);

/// Runs the kernel of this name.
#[doc(hidden)]
pub fn run(kernel: &str, call: Invocation) -> Result<(), InvalidCall> {
    run_on(pulp::Arch::new(), kernel, call)
}

fn run_on(arch: pulp::Arch, kernel: &str, call: Invocation) -> Result<(), InvalidCall> {
    match kernel {
        "contract" => contraction::contract(arch, call),
        "contract_unpadded" => unpadded::contract_unpadded(arch, call),
        "pad" => pad::pad(call),
        "reduce" => reduce::reduce(arch, call),
        _ => Err(InvalidCall("an unknown name")),
    }
}

#[cfg(test)]
mod tests;
