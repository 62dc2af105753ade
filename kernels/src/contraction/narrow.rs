//! `contract_narrow`: a contraction whose second operand is of `bf16`, and is widened in registers.
//!
//! The plan is one for `contract`, whose summed axis is contiguous in both operands. With few rows,
//! reading the weight is all the time that a product takes, and this reads half the bytes.

use super::inner_products::{self, Widened};
use super::mapping::GemmMapping;
use super::{A, B, BasePointers, OUT, nests_of};
use crate::InvalidCall;
use crate::threads::{Team, Threads};
use pulp::{Arch, Simd, WithSimd};

/// The bits of a `bf16`, which are the upper half of an `f32`.
impl Widened for u16 {
    #[inline(always)]
    unsafe fn load<S: Simd>(simd: S, from: *const u16, width: usize) -> S::f32s {
        let mut vector = simd.splat_f32s(0.0);
        let lanes: &mut [u32] = pulp::bytemuck::cast_slice_mut(std::slice::from_mut(&mut vector));
        // SAFETY: the caller vouches for them.
        let narrow = unsafe { std::slice::from_raw_parts(from, width) };
        lanes.iter_mut().zip(narrow).for_each(|(lane, &bits)| *lane = u32::from(bits) << 16);
        vector
    }
}

/// `b` has the bits of the `bf16` elements.
pub fn contract_narrow(
    plan: &[i64],
    a: &[f32],
    b: &[u16],
    output: &mut [f32],
    threads: &dyn Threads,
) -> Result<(), InvalidCall> {
    for nest in nests_of(plan, [a.len(), b.len(), output.len()])? {
        let mapping = GemmMapping::inner_with_second_as_rows(&nest.axes)
            .ok_or(InvalidCall("a summed axis with gaps"))?;
        let starts = [nest.starts[B], nest.starts[A], nest.starts[OUT]];
        let buffers =
            BasePointers { a: b.as_ptr(), b: a.as_ptr(), out: output.as_mut_ptr() }.moved(starts);
        Arch::new().dispatch(NarrowJob { mapping, buffers, threads });
    }
    Ok(())
}

struct NarrowJob<'a> {
    mapping: GemmMapping,
    buffers: BasePointers<f32, u16>,
    threads: &'a dyn Threads,
}

impl WithSimd for NarrowJob<'_> {
    type Output = ();

    #[inline(never)]
    fn with_simd<S: Simd>(self, simd: S) {
        let team = Team::for_work(self.threads, self.mapping.cycles(S::F32_LANES));
        // SAFETY: the nest has been checked, and the mapping only regroups its axes.
        unsafe { inner_products::run(simd, &self.mapping, self.buffers, team) }
    }
}
