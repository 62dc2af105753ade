//! Vectorised, threaded kernels, which XLA's graphs and the interpreter call. They are tuned for `f32`.
//!
//! This crate is internal to opwright. Its items and the format of its plans may change in any release.
//!
//! A kernel knows no ATen op. It gets flat buffers of any dtypes, and a plan: a list of integers that gives the
//! sizes and strides of its loops. `opwright-ir` writes the plans, and emits equivalent StableHLO
//! for other backends. The instruction set is chosen at run time.
//!
//! | Kernel | Computes | Serves |
//! | --- | --- | --- |
//! | `attention`, `attention_gradient` | weighted sums of values, block by block | attention |
//! | `contract` | sums of products of two strided views | matrix products, convolutions and their gradients |
//! | `contract_unpadded` | the same, without the products of padding | transposed convolutions |
//! | `contract_narrow` | the same, with an operand of `bf16`, `f16` or `i8` | products with narrow weights |
//! | `depthwise` | a filter for each channel | depthwise convolutions, and their inputs' gradients |
//! | `softmax`, `layer_norm`, `batch_norm` and others | statistics of rows or columns, and what follows from them | softmax, the norms and their gradients |
//! | `recurrent`, `recurrent_gradient` | a product and a cell at each step | LSTM, GRU and Elman layers |
//! | `sort`, `top_k`, `select`, `find_extreme` | the order of each row, or a part of it | sorting, medians, `argmax` |
//! | `pad` | a strided view, copied among zeros | a convolution's padding |
//! | `reduce` | sums, sums of products or maxima along one axis | reductions |
//! | `cholesky`, `lu`, `qr`, `eigh`, `svd` and others | what `opwright-linalg` does | `torch.linalg` |

mod attention;
#[doc(hidden)]
mod buffer;
#[doc(hidden)]
mod contraction;
mod depthwise;
mod epilogue;
#[cfg(feature = "linalg")]
mod linalg;
#[doc(hidden)]
mod loops;
mod norm;
#[doc(hidden)]
mod number;
mod order;
mod pad;
#[doc(hidden)]
mod philox;
mod recurrent;
mod reduce;
mod scratch;
#[doc(hidden)]
mod threads;
mod unpadded;
mod vector;
#[doc(hidden)]
#[allow(missing_docs)]
pub mod vector_math;

#[doc(hidden)]
pub use {
    buffer::{Element, ElementType, Flag, Operand, Output},
    contraction::{MatrixLayout, copy_matrix},
    loops::{Axis, Loops, block},
    number::Number,
    philox::philox,
    threads::{Team, Threads},
};

use ElementType::{C64, C128, F32, F64, Int8, Int16, Int32, Int64};
use KernelError::InvalidCall;
use epilogue::Epilogue;
use num_complex::{Complex32, Complex64};
use pulp::Arch;
use std::num::Wrapping;

/// One run of a kernel.
#[doc(hidden)]
pub struct Call<'a, 'memory> {
    /// The sizes and strides, in the format that each kernel's module documents.
    pub plan: &'a [i64],
    /// What it reads.
    pub operands: &'a [Operand<'memory>],
    /// What it writes.
    pub results: &'a mut [Output<'memory>],
    /// The thread pool that may share the work.
    pub threads: &'a dyn Threads,
}

/// Why a kernel gave no results.
#[doc(hidden)]
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum KernelError {
    /// A call that no kernel can carry out, such as one whose plan reaches out of bounds.
    #[error("a kernel was called with {0}")]
    InvalidCall(&'static str),
    /// XLA passes on only the text, which the runtime knows by its first words.
    #[error("Out of memory allocating {0} bytes for a kernel")]
    OutOfMemory(usize),
}

/// Runs the kernel of this name.
#[doc(hidden)]
pub fn run(kernel: &str, call: Call) -> Result<(), KernelError> {
    run_on(Arch::new(), kernel, call)
}

fn run_on(arch: Arch, kernel: &str, call: Call) -> Result<(), KernelError> {
    match kernel {
        "attention" => attention::attention(arch, call),
        "attention_gradient" => attention::attention_gradient(arch, call),
        "contract" | "contract_unpadded" | "pad" => run_product(arch, kernel, call),
        "contract_narrow" => contraction::contract_narrow(arch, call),
        "depthwise" => depthwise::depthwise(arch, call),
        "softmax"
        | "rms_norm"
        | "layer_norm"
        | "layer_norm_gradient"
        | "batch_norm"
        | "batch_norm_gradient" => norm::run(arch, kernel, call),
        "recurrent" | "recurrent_gradient" => recurrent::run(arch, kernel, call),
        "sort" | "top_k" | "select" | "find_extreme" => order::run(arch, kernel, call),
        "reduce" => call.with_one_dtype(|call| reduce::reduce(arch, call)),
        #[cfg(feature = "linalg")]
        "cholesky" | "solve_triangular" | "lu" | "qr" | "householder_product" | "eigh" | "svd" => {
            linalg::factorize(kernel, call)
        }
        _ if cfg!(feature = "linalg") => Err(InvalidCall("an unknown name")),
        _ => Err(InvalidCall("a matrix to factor, which needs opwright's feature `linalg`")),
    }
}

/// The kernels of products and convolutions, which take any dtype but `bool` and half precision.
fn run_product(arch: Arch, kernel: &str, mut call: Call) -> Result<(), KernelError> {
    fn of<T: Number + Element>(
        kernel: &str,
        call: Call,
        contract: impl Fn(Invocation<T>) -> Result<(), KernelError>,
    ) -> Result<(), KernelError> {
        call.with_one_dtype(|call| match kernel {
            "contract" => contract(call),
            "contract_unpadded" => unpadded::contract_unpadded(contract, call),
            _ => pad::pad(call),
        })
    }
    use contraction::contract_generic;
    let epilogue =
        &if kernel == "contract" { Epilogue::take(&mut call)? } else { Epilogue::default() };
    match call.results.first().map(Output::ty) {
        Some(F32) => of(kernel, call, |call| contraction::contract(arch, call, epilogue)),
        Some(F64) => of::<f64>(kernel, call, contract_generic),
        Some(C64) => of::<Complex32>(kernel, call, contract_generic),
        Some(C128) => of::<Complex64>(kernel, call, contract_generic),
        Some(Int64) => of::<Wrapping<u64>>(kernel, call, contract_generic),
        Some(Int32) => of::<Wrapping<u32>>(kernel, call, contract_generic),
        Some(Int16) => of::<Wrapping<u16>>(kernel, call, contract_generic),
        Some(Int8) => of::<Wrapping<u8>>(kernel, call, contract_generic),
        _ => Err(InvalidCall("a buffer of the wrong dtype")),
    }
}

/// A [`Call`] with one result, whose buffers are all of `T`.
struct Invocation<'a, T = f32> {
    plan: &'a [i64],
    operands: &'a [&'a [T]],
    output: &'a mut [T],
    threads: &'a dyn Threads,
}

impl Call<'_, '_> {
    /// Runs a kernel that has one or two operands and one result, all of `T`.
    fn with_one_dtype<T: Element>(
        self,
        kernel: impl FnOnce(Invocation<T>) -> Result<(), KernelError>,
    ) -> Result<(), KernelError> {
        let Self { plan, operands, results, threads } = self;
        let [output] = results else { return Err(InvalidCall("other than one result")) };
        let operands: &[&[T]] = match operands {
            [a] => &[a.elements()?],
            [a, b] => &[a.elements()?, b.elements()?],
            _ => return Err(InvalidCall("other than one or two operands")),
        };
        kernel(Invocation { plan, operands, output: output.elements()?, threads })
    }
}

#[cfg(test)]
mod tests;
