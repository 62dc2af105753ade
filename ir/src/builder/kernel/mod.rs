//! Calls of opwright's own CPU kernels, in place of the instructions at which XLA's code is slow.
//! Those instructions are each call's twin: every other target gets them.
//!
//! `opwright-kernels` describes the plans.

mod convolution;
mod product;
mod reduction;

pub(super) use convolution::convolve;
pub(super) use product::dot;
pub use reduction::LONGEST_FUSED_SUM;
pub(super) use reduction::{Fold, fold};

use super::state::{Instruction, Ssa, TensorType, or_keep_error, type_of};
use super::{Symbol, Target, Value, barrier, print, steps, target};
use crate::{DType, Result};
use itertools::Itertools;

/// The name under which a backend registers the kernels with XLA. It changes with the plans' format,
/// since executables on disk refer to it.
#[doc(hidden)]
pub const KERNEL_TARGET: &str = "opwright_kernel_2";

/// The name of a call that does nothing to its operand, in place.
#[doc(hidden)]
pub const STORE_TARGET: &str = "opwright_store_1";

/// The name of a call that gives each element of a vector as a result of its own.
#[doc(hidden)]
pub const UNPACK_TARGET: &str = "opwright_unpack_1";

/// Whether products, convolutions and long sums of this dtype run in opwright's own kernels, which
/// take any layout and any grouping.
#[doc(hidden)]
pub fn has_kernels(dtype: DType) -> bool {
    target() == Target::CpuWithKernels && dtype.widened() == DType::F32
}

/// A value as a kernel reads it.
struct Strided {
    buffer: Ssa,
    start: i64,
    steps: Vec<i64>,
}

impl Strided {
    /// `symbol` as it lies, with no transpose and no broadcast carried out.
    fn of(symbol: &Symbol) -> Result<Self> {
        let steps = steps(&symbol.sizes, &symbol.axes);
        Ok(Self { buffer: symbol.in_order(&symbol.axes)?, start: 0, steps })
    }
}

/// A nest of loops through `N` buffers, of which the last is the output.
struct Walk<const N: usize> {
    starts: [i64; N],
    /// Each loop's size, and its step in each buffer.
    loops: Vec<(i64, [i64; N])>,
}

impl<const N: usize> Walk<N> {
    fn plan(&self) -> Vec<i64> {
        let loops = self.loops.iter().filter(|(size, _)| *size != 1).collect_vec();
        let numbers = loops.iter().flat_map(|(size, steps)| [size].into_iter().chain(steps));
        [&(loops.len() as i64)].into_iter().chain(&self.starts).chain(numbers).copied().collect()
    }
}

/// `x`, computed once and kept in memory. XLA's CPU compiler computes a value that it finds cheap
/// anew in each loop that reads it, even across a [`barrier`], and a loop that gathers is scalar.
pub fn stored(x: Value) -> Value {
    let symbol = x.symbol();
    if target() != Target::CpuWithKernels || symbol.axes.is_empty() {
        return barrier(x);
    }
    or_keep_error(x, || {
        let (operand, sizes) = (symbol.in_order(&symbol.axes)?, symbol.sizes_of(&symbol.axes));
        let in_place = "[#stablehlo.output_operand_alias<output_tuple_indices = [], \
                        operand_index = 0, operand_tuple_indices = []>]";
        let ssa = foreign_call(STORE_TARGET, &[operand], &[sizes.len()])
            .attribute("backend_config", "{}")
            .attribute("output_operand_aliases", in_place)
            .emit(symbol.dtype, sizes)?;
        Ok(Value::laid_out(ssa, &symbol.sizes, symbol.axes.iter().copied()))
    })
}

/// Each element of a vector, as a 0-d value. XLA compiles equal loops once, and a slice would be a
/// part of the loop that reads it, so that no two loops were equal.
pub(super) fn unpack(vector: Ssa) -> Result<Vec<Value>> {
    let TensorType { dtype, sizes } = type_of(vector);
    let types = vec![TensorType::new(dtype, []); sizes[0] as usize];
    let call = foreign_call(UNPACK_TARGET, &[vector], &vec![0; types.len()]);
    Ok(call.attribute("backend_config", "{}").emit_all(types)?.into_iter().map(Value::of).collect())
}

fn call(kernel: &str, operands: &[Ssa], plan: &[i64], sizes: Vec<i64>) -> Result<Ssa> {
    foreign_call(KERNEL_TARGET, operands, &[sizes.len()])
        .attribute(
            "backend_config",
            format!("{{kernel = {kernel:?}, plan = {}}}", print::array(plan)),
        )
        .emit(DType::F32, sizes)
}

/// A call with results of these ranks. They and the operands are row-major.
fn foreign_call(target: &str, operands: &[Ssa], ranks: &[usize]) -> Instruction {
    let row_major = |rank: usize| match rank {
        0 => "dense<> : tensor<0xindex>".to_owned(),
        _ => format!("dense<[{}]> : tensor<{rank}xindex>", (0..rank).rev().format(", ")),
    };
    let layouts =
        operands.iter().map(|&operand| row_major(type_of(operand).sizes.len())).join(", ");
    Instruction::custom_call(target, operands)
        .attribute("api_version", "4 : i32")
        .attribute("operand_layouts", format!("[{layouts}]"))
        .attribute(
            "result_layouts",
            format!("[{}]", ranks.iter().copied().map(row_major).format(", ")),
        )
}
