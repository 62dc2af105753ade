//! `contract_narrow`: a contraction whose second operand is of `bf16`, `f16` or `i8`, and is widened only
//! as it is used. With few rows, reading a weight is all the time that a product takes.
//!
//! The plan is one nest for `contract`. Either the summed axis or the columns are contiguous in that operand. The
//! first operand is of `f32`, or of `bf16` so that the two can be multiplied in pairs. If they cannot, it is widened first.

use super::blocked::Blocked;
use super::factor::{Factor, Widened, widen};
use super::mapping::{GemmMapping, Vectorization};
use super::tile::Outer;
use super::{A, B, BasePointers, Destination, OUT, inner_products, nests_of};
use crate::epilogue::Epilogue;
use crate::loops::StridedLoops;
use crate::threads::{Team, Threads};
use crate::{Call, Element, ElementType, InvalidCall, KernelError, scratch};
use half::{bf16, f16};
use pulp::{Arch, Simd, WithSimd};

const TASK_ELEMENTS: usize = 16 << 10;

pub(crate) fn contract_narrow(arch: Arch, mut call: Call) -> Result<(), KernelError> {
    let epilogue = &Epilogue::take(&mut call)?;
    match call.operands.get(1).map(|weight| weight.ty()) {
        Some(ElementType::F16) => contract::<f16>(arch, call, epilogue),
        Some(ElementType::Int8) => contract::<i8>(arch, call, epilogue),
        _ => contract::<bf16>(arch, call, epilogue),
    }
}

fn contract<T: Widened + Element>(
    arch: Arch,
    call: Call,
    epilogue: &Epilogue,
) -> Result<(), KernelError> {
    let Call { plan, operands: [a, b], results: [output], threads } = call else {
        return Err(InvalidCall("other than two operands and one result"));
    };
    let (b, output) = (b.elements::<T>()?, output.elements()?);
    let [nest] = &nests_of(plan, [a.len(), b.len(), output.len()])?[..] else {
        return Err(InvalidCall("other than one nest"));
    };
    let Ok(narrow) = a.elements::<bf16>() else {
        return arch.dispatch(NarrowJob { nest, a: a.elements()?, b, output, epilogue, threads });
    };
    #[cfg(target_arch = "x86_64")]
    if let Some(job) = super::pairs::PairJob::new(arch, nest, narrow, b) {
        // SAFETY: the nest has been checked.
        return unsafe { job.run(output, epilogue, threads) };
    }
    let a = &widened(arch, narrow, threads)?;
    arch.dispatch(NarrowJob { nest, a, b, output, epilogue, threads })
}

fn widened(arch: Arch, narrow: &[bf16], threads: &dyn Threads) -> Result<Vec<f32>, KernelError> {
    let mut wide = scratch::filled(0.0, narrow.len())?;
    let parts = wide.chunks_mut(TASK_ELEMENTS).zip(narrow.chunks(TASK_ELEMENTS));
    Team::for_work(threads, narrow.len() as f64 / 4.0).share(parts, |parts| {
        parts.for_each(|(wide, narrow)| {
            arch.dispatch(
                #[inline(always)]
                || widen(wide, narrow),
            )
        })
    });
    Ok(wide)
}

/// A loop nest that has been checked against these buffers.
struct NarrowJob<'a, T> {
    nest: &'a StridedLoops<3>,
    a: &'a [f32],
    b: &'a [T],
    output: &'a mut [f32],
    epilogue: &'a Epilogue<'a>,
    threads: &'a dyn Threads,
}

impl<T: Widened> WithSimd for NarrowJob<'_, T> {
    type Output = Result<(), KernelError>;

    #[inline(never)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self { nest, output, epilogue, threads, .. } = self;
        let (mapping, cycles) = GemmMapping::for_narrow(&nest.axes, S::F32_LANES)
            .ok_or(InvalidCall("a narrow operand with gaps"))?;
        let (a, b) = (
            self.a.as_ptr().wrapping_offset(nest.starts[A]),
            self.b.as_ptr().wrapping_offset(nest.starts[B]),
        );
        let (team, mapping) =
            (Team::for_work(threads, cycles.max(mapping.fetching(size_of::<T>()))), &mapping);
        // SAFETY: the nest has been checked, and the mapping only regroups its axes.
        unsafe {
            Destination::fill(simd, output, epilogue, threads, mapping.can_have_epilogue(), |out| {
                let out = out.moved(nest.starts[OUT]);
                if mapping.kind == Vectorization::Inner {
                    return inner_products::run(
                        simd,
                        mapping,
                        BasePointers { a: b, b: a, out: out.start },
                        team,
                    );
                }
                let product =
                    Blocked::new::<Outer>(simd, mapping, [Factor::new(a), Factor::new(b)], out);
                product.run(team)
            })
        }
    }
}
