//! Calls of the kernels that XLA's graphs call too.

use crate::plan::Frame;
use crate::planner::Planner;
use crate::threads::POOL;
use crate::view::View;
use crate::{Error, Result, Work};
use itertools::{Itertools, chain};
use num_complex::{Complex32, Complex64};
use opwright_ir::DType;
use opwright_ir::program::{Kernel, TensorType, ValueId};
use opwright_kernels::{InvalidCall, Invocation, contract_narrow, run, run_generic};
use smallvec::SmallVec;
use std::num::Wrapping;

struct KernelCall {
    kernel: Kernel,
    plan: Vec<i64>,
    operands: Vec<View>,
    out: View,
}

pub(crate) fn call_kernel(
    planner: &mut Planner,
    kernel: Kernel,
    plan: &[i64],
    operands: &[ValueId],
    ty: &TensorType,
) -> View {
    let operands = operands.iter().map(|&operand| planner.dense(operand)).collect_vec();
    let out = planner.new_tensor(ty);
    let all = || chain(&operands, [&out]);
    // That is exact for one matrix product, and too few for a convolution.
    let products = if operands.len() > 1 {
        all().map(|view| view.count() as f64).product::<f64>().sqrt()
    } else {
        0.0
    };
    let work =
        Work { bytes: all().map(View::bytes).sum::<usize>() as f64, products, ..Work::default() };
    let slots: SmallVec<[_; 3]> = all().map(View::slot).collect();
    let call = KernelCall { kernel, plan: plan.to_vec(), operands, out: out.clone() };
    // SAFETY: but for a narrow one, the operands have the result's dtype, which is not of half precision.
    planner.step(slots, work, move |frame| unsafe {
        match call.out.dtype {
            DType::F32 if call.kernel == Kernel::ContractNarrow => call.run_narrow(frame),
            DType::F32 => call.run(frame, run),
            DType::F64 => call.run::<f64>(frame, run_generic),
            DType::C64 => call.run::<Complex32>(frame, run_generic),
            DType::C128 => call.run::<Complex64>(frame, run_generic),
            DType::I64 | DType::U64 => call.run::<Wrapping<u64>>(frame, run_generic),
            DType::I32 | DType::U32 => call.run::<Wrapping<u32>>(frame, run_generic),
            DType::I16 | DType::U16 => call.run::<Wrapping<u16>>(frame, run_generic),
            _ => call.run::<Wrapping<u8>>(frame, run_generic),
        }
    });
    out
}

impl KernelCall {
    /// # Safety
    /// The second operand must be of `bf16`, and the other tensors of `f32`.
    unsafe fn run_narrow(&self, frame: &mut Frame) -> Result<()> {
        // SAFETY: the caller's promise.
        let (a, b, output) = unsafe {
            (frame.read(&self.operands[0]), frame.read(&self.operands[1]), frame.write(&self.out)?)
        };
        contract_narrow(&self.plan, a, b, output, &POOL)
            .map_err(|error| Error::InvalidCall(error.to_string()))
    }

    /// # Safety
    /// The operands and the result must be of `T`.
    unsafe fn run<T>(
        &self,
        frame: &mut Frame,
        run: fn(&str, Invocation<T>) -> Result<(), InvalidCall>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        let (output, operands): (_, SmallVec<[&[T]; 2]>) = unsafe {
            (frame.write(&self.out)?, self.operands.iter().map(|view| frame.read(view)).collect())
        };
        let call = Invocation { plan: &self.plan, operands: &operands, output, threads: &POOL };
        run(self.kernel.name(), call).map_err(|error| Error::InvalidCall(error.to_string()))
    }
}
