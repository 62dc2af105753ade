//! `contract`: each element of the output is a sum of products of elements of two operands.
//!
//! The plan is one or more [`StridedLoops`] over the two operands and the output, which together
//! cover the output. An axis with stride 0 in the output is summed. An operand's view may overlap
//! itself, so a convolution is a contraction of a view of its padded input, and needs no im2col.
//! For `f32`, an [`Epilogue`] may come first.
#![allow(unsafe_code)]

mod blocked;
mod blocking;
mod destination;
mod factor;
mod generic;
mod inner_products;
mod lookahead;
mod mapping;
mod matrix;
mod narrow;
mod packing;
#[cfg(target_arch = "x86_64")]
mod pairs;
pub(crate) mod tile;

pub(crate) use generic::contract_generic;
pub(crate) use inner_products::inner_products_of_rows;
pub(crate) use lookahead::prefetch;
pub use matrix::{MatrixLayout, copy_matrix};
pub(crate) use narrow::contract_narrow;

use crate::epilogue::Epilogue;
use crate::loops::StridedLoops;
use crate::threads::{Team, Threads};
use crate::{InvalidCall, Invocation, KernelError};
use blocked::Blocked;
use destination::Destination;
use factor::Factor;
use mapping::{GemmMapping, Vectorization};
use pulp::{Arch, Simd, WithSimd};
use tile::{Lanewise, Outer};

// The buffers, as a mapping sees them.
/// The operand that is always read where it lies.
const A: usize = 0;
/// The operand that is read a vector at a time, from a packed copy if need be.
const B: usize = 1;
pub(crate) const OUT: usize = 2;

/// Where one loop nest starts in each buffer.
#[derive(Clone, Copy)]
struct BasePointers<T = f32, First = T> {
    a: *const First,
    b: *const T,
    out: *mut T,
}

// SAFETY: the operands are only read, and no two tasks write one element of the output.
unsafe impl<T, First> Sync for BasePointers<T, First> {}

impl<T, First> BasePointers<T, First> {
    fn moved(self, offsets: [isize; 3]) -> Self {
        Self {
            a: self.a.wrapping_offset(offsets[A]),
            b: self.b.wrapping_offset(offsets[B]),
            out: self.out.wrapping_offset(offsets[OUT]),
        }
    }
}

pub(crate) fn contract(
    arch: Arch,
    call: Invocation,
    epilogue: &Epilogue,
) -> Result<(), KernelError> {
    let (factors, nests) = checked_nests(&call)?;
    let Invocation { output, threads, .. } = call;
    arch.dispatch(ContractionJob { nests, factors, output, epilogue, threads })
}

type Factors<'a, T> = [&'a [T]; 2];

/// The operands, and their loop nests.
fn checked_nests<'a, T>(
    call: &Invocation<'a, T>,
) -> Result<(Factors<'a, T>, Vec<StridedLoops<3>>), KernelError> {
    let &[a, b] = call.operands else { return Err(InvalidCall("other than two operands")) };
    Ok(([a, b], nests_of(call.plan, [a.len(), b.len(), call.output.len()])?))
}

/// Loop nests that stay within buffers of these lengths, and write each element of the output once.
fn nests_of(mut plan: &[i64], lengths: [usize; 3]) -> Result<Vec<StridedLoops<3>>, KernelError> {
    let mut nests = Vec::new();
    while !plan.is_empty() {
        nests.push(StridedLoops::take(&mut plan, lengths)?);
    }
    if !nests.iter().all(StridedLoops::has_disjoint_writes) {
        return Err(InvalidCall("writes that overlap"));
    }
    if !StridedLoops::cover(&nests, lengths[OUT]) {
        return Err(InvalidCall("a plan that does not cover its output"));
    }
    Ok(nests)
}

/// Loop nests that have been checked: they stay within these buffers, and write no element twice.
struct ContractionJob<'a> {
    nests: Vec<StridedLoops<3>>,
    factors: Factors<'a, f32>,
    output: &'a mut [f32],
    epilogue: &'a Epilogue<'a>,
    threads: &'a dyn Threads,
}

impl WithSimd for ContractionJob<'_> {
    type Output = Result<(), KernelError>;

    // Not inlined, this function is compiled without the vector features. So the tiles cannot be
    // inlined into it, and each has all the registers to itself.
    #[inline(never)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self { nests, factors, output, epilogue, threads } = self;
        let mappings: Vec<_> =
            nests.iter().map(|nest| GemmMapping::fastest(&nest.axes, S::F32_LANES)).collect();
        let fuses = mappings.iter().all(|(mapping, _)| mapping.can_have_epilogue());
        let finishing = epilogue.cycles(output.len()) / nests.len() as f64;
        Destination::fill(simd, output, epilogue, threads, fuses, |out| {
            nests.iter().zip(&mappings).try_for_each(|(nest, (mapping, cycles))| {
                let starts = [A, B].map(|at| factors[at].as_ptr().wrapping_offset(nest.starts[at]));
                let team = Team::for_work(
                    threads,
                    cycles.max(mapping.fetching(size_of::<f32>())) + finishing,
                );
                // SAFETY: `contract` has checked the nest, and the mapping only regroups its axes.
                unsafe { multiply(simd, mapping, starts, out.moved(nest.starts[OUT]), team) }
            })
        })
    }
}

/// # Safety
/// The mapping's axes must stay within the buffers, and write no element twice.
unsafe fn multiply<S: Simd>(
    simd: S,
    mapping: &GemmMapping,
    starts @ [first, second]: [*const f32; 2],
    out: Destination,
    team: Team,
) -> Result<(), KernelError> {
    let factors = starts.map(Factor::new);
    // SAFETY: the caller's promise.
    unsafe {
        match mapping.kind {
            Vectorization::Outer => Blocked::new::<Outer>(simd, mapping, factors, out).run(team),
            Vectorization::Lanewise => {
                Blocked::new::<Lanewise>(simd, mapping, factors, out).run(team)
            }
            Vectorization::Inner => {
                let (a, b) = if mapping.is_swapped { (second, first) } else { (first, second) };
                inner_products::run(simd, mapping, BasePointers { a, b, out: out.start }, team)
            }
        }
    }
}
