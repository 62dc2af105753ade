//! `contract_narrow`: a contraction whose second operand is of `bf16`, and is widened in registers.
//!
//! The plan is one for `contract`, whose summed axis is contiguous in both operands. With few rows,
//! reading the weight is all the time that a product takes, and this reads half the bytes.

use super::inner_products::{self, Widened};
use super::mapping::GemmMapping;
use super::{A, B, BasePointers, OUT, nests_of};
use crate::threads::{Team, Threads};
use crate::{Call, InvalidCall, KernelError};
use half::bf16;
use pulp::{Arch, Simd, WithSimd};

/// Its bits are the upper half of an `f32`.
impl Widened for bf16 {
    #[inline(always)]
    unsafe fn load<S: Simd>(simd: S, from: *const bf16, width: usize) -> S::f32s {
        let mut vector = simd.splat_f32s(0.0);
        let lanes: &mut [u32] = pulp::bytemuck::cast_slice_mut(std::slice::from_mut(&mut vector));
        // SAFETY: the caller vouches for them.
        let narrow = unsafe { std::slice::from_raw_parts(from, width) };
        lanes.iter_mut().zip(narrow).for_each(|(lane, x)| *lane = u32::from(x.to_bits()) << 16);
        vector
    }
}

pub(crate) fn contract_narrow(arch: Arch, call: Call) -> Result<(), KernelError> {
    let Call { plan, operands: [a, b], results: [output], threads } = call else {
        return Err(InvalidCall("other than two operands and one result"));
    };
    let (a, b, output) = (a.elements::<f32>()?, b.elements::<bf16>()?, output.elements()?);
    for nest in nests_of(plan, [a.len(), b.len(), output.len()])? {
        let mapping = GemmMapping::inner_with_second_as_rows(&nest.axes)
            .ok_or(InvalidCall("a summed axis with gaps"))?;
        let starts = [nest.starts[B], nest.starts[A], nest.starts[OUT]];
        let buffers =
            BasePointers { a: b.as_ptr(), b: a.as_ptr(), out: output.as_mut_ptr() }.moved(starts);
        arch.dispatch(NarrowJob { mapping, buffers, threads })?;
    }
    Ok(())
}

struct NarrowJob<'a> {
    mapping: GemmMapping,
    buffers: BasePointers<f32, bf16>,
    threads: &'a dyn Threads,
}

impl WithSimd for NarrowJob<'_> {
    type Output = Result<(), KernelError>;

    #[inline(never)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let team = Team::for_work(self.threads, self.mapping.cycles(S::F32_LANES));
        // SAFETY: the nest has been checked, and the mapping only regroups its axes.
        unsafe { inner_products::run(simd, &self.mapping, self.buffers, team) }
    }
}
