//! Calls of the kernels that XLA's graphs call too.

use crate::planner::Planner;
use crate::threads::POOL;
use crate::view::View;
use crate::{Error, Work};
use itertools::{Itertools, chain};
use opwright_ir::DType;
use opwright_ir::program::{Instruction, Kernel};
use opwright_kernels::{Call, ElementType, KernelError, Operand, Output, run};
use smallvec::SmallVec;

pub(crate) fn call_kernel(
    planner: &mut Planner,
    Instruction { operands, results, .. }: &Instruction,
    kernel: Kernel,
    plan: &[i64],
) {
    let operands = operands.iter().map(|&operand| planner.dense(operand)).collect_vec();
    let results = results.iter().map(|&result| planner.new_result(result)).collect_vec();
    let all = || chain(&operands, &results);
    let bytes = all().map(View::bytes).sum::<usize>() as f64;
    let work = Work { bytes, products: products(&operands, &results), ..Work::default() };
    let (slots, plan): (SmallVec<[_; 4]>, _) = (all().map(View::slot).collect(), plan.to_vec());
    planner.step(slots, work, move |frame| {
        let mut outputs = SmallVec::<[_; 4]>::new();
        for view in &results {
            let start = frame.allocate(view.slot())?;
            // SAFETY: the memory is new, and the view fills it.
            outputs.push(unsafe { Output::from_raw(element_type(view), start, view.count()) });
        }
        // SAFETY: the views are dense, and their slots outlive the step.
        let read = |view: &View| unsafe {
            Operand::from_raw(element_type(view), frame.pointer(view.address), view.count())
        };
        let operands: SmallVec<[_; 4]> = operands.iter().map(read).collect();
        let call = Call { plan: &plan, operands: &operands, results: &mut outputs, threads: &POOL };
        run(kernel.name(), call).map_err(|error| match error {
            KernelError::OutOfMemory(bytes) => Error::OutOfMemory(bytes),
            KernelError::InvalidCall(_) => Error::InvalidCall(error.to_string()),
        })
    });
}

/// About how many products a call sums. That is exact for one matrix product, and too few for a
/// convolution.
fn products(operands: &[View], results: &[View]) -> f64 {
    let ([a, b, ..], [out, ..]) = (operands, results) else { return 0.0 };
    [a, b, out].iter().map(|view| view.count() as f64).product::<f64>().sqrt()
}

fn element_type(view: &View) -> ElementType {
    match view.dtype {
        DType::Bool => ElementType::Bool,
        DType::F16 => ElementType::F16,
        DType::BF16 => ElementType::BF16,
        DType::F32 => ElementType::F32,
        DType::F64 => ElementType::F64,
        DType::C64 => ElementType::C64,
        DType::C128 => ElementType::C128,
        DType::I64 | DType::U64 => ElementType::Int64,
        DType::I32 | DType::U32 => ElementType::Int32,
        DType::I16 | DType::U16 => ElementType::Int16,
        _ => ElementType::Int8,
    }
}
