//! Vectorised, threaded kernels, which XLA's graphs and the interpreter call. They are tuned for `f32`.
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
//! | `contract_narrow` | inner products with `bf16` elements | few rows times a `bf16` weight |
//! | `pad` | a strided view, copied among zeros | a convolution's padding |
//! | `reduce` | sums, sums of products or maxima along one axis | reductions, norms and softmax |

#[doc(hidden)]
mod contraction;
#[doc(hidden)]
mod loops;
#[doc(hidden)]
mod number;
mod pad;
mod reduce;
#[doc(hidden)]
mod threads;
mod unpadded;

#[doc(hidden)]
pub use {
    contraction::{MatrixLayout, contract_narrow, copy_matrix},
    loops::{Axis, Loops, block},
    number::Number,
    threads::{Team, Threads},
};

/// One run of a kernel.
#[doc(hidden)]
pub struct Invocation<'a, T = f32> {
    /// The sizes and strides, in the format that each kernel's module documents.
    pub plan: &'a [i64],
    /// What it reads.
    pub operands: &'a [&'a [T]],
    /// What it writes.
    pub output: &'a mut [T],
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

/// The same for another type of element. It has no `reduce`.
#[doc(hidden)]
pub fn run_generic<T: Number>(kernel: &str, call: Invocation<T>) -> Result<(), InvalidCall> {
    match kernel {
        "contract" => contraction::contract_generic(call),
        "contract_unpadded" => unpadded::contract_unpadded(contraction::contract_generic, call),
        "pad" => pad::pad(call),
        _ => Err(InvalidCall("an unknown name")),
    }
}

fn run_on(arch: pulp::Arch, kernel: &str, call: Invocation) -> Result<(), InvalidCall> {
    match kernel {
        "contract" => contraction::contract(arch, call),
        "contract_unpadded" => {
            unpadded::contract_unpadded(|call| contraction::contract(arch, call), call)
        }
        "pad" => pad::pad(call),
        "reduce" => reduce::reduce(arch, call),
        _ => Err(InvalidCall("an unknown name")),
    }
}

#[cfg(test)]
mod tests;
