//! `contract`: each element of the output is a sum of products of elements of two operands.
//!
//! The plan is one or more [`StridedLoops`] over the two operands and the output, which together
//! cover the output. An axis with stride 0 in the output is summed. An operand's view may overlap
//! itself, so a convolution is a contraction of a view of its padded input, and needs no im2col.
#![allow(unsafe_code)]

mod blocked;
mod blocking;
mod generic;
mod inner_products;
mod mapping;
mod matrix;
mod narrow;
pub(crate) mod tile;

pub(crate) use generic::contract_generic;
pub(crate) use inner_products::inner_products_of_rows;
pub(crate) use matrix::prefetch;
pub use matrix::{MatrixLayout, copy_matrix};
pub(crate) use narrow::contract_narrow;

use crate::loops::StridedLoops;
use crate::threads::{Team, Threads};
use crate::{InvalidCall, Invocation, KernelError};
use mapping::{GemmMapping, Vectorization};
use pulp::{Arch, Simd, WithSimd};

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

pub(crate) fn contract(arch: Arch, call: Invocation) -> Result<(), KernelError> {
    let ([a, b], nests) = checked_nests(&call)?;
    let Invocation { output, threads, .. } = call;
    for nest in nests {
        let buffers = BasePointers { a: a.as_ptr(), b: b.as_ptr(), out: output.as_mut_ptr() };
        arch.dispatch(ContractionJob { buffers: buffers.moved(nest.starts), nest, threads })?;
    }
    Ok(())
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

/// A loop nest that has been checked: it stays within its buffers, and writes no element twice.
struct ContractionJob<'a> {
    nest: StridedLoops<3>,
    buffers: BasePointers,
    threads: &'a dyn Threads,
}

impl WithSimd for ContractionJob<'_> {
    type Output = Result<(), KernelError>;

    // Not inlined, this function is compiled without the vector features. So the tiles cannot be
    // inlined into it, and each has all the registers to itself.
    #[inline(never)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let (mapping, cycles) = GemmMapping::fastest(&self.nest.axes, S::F32_LANES);
        let BasePointers { a, b, out } = self.buffers;
        let buffers =
            if mapping.is_swapped { BasePointers { a: b, b: a, out } } else { self.buffers };
        let team = Team::for_work(self.threads, cycles);
        // SAFETY: `contract` has checked the nest, and the mapping only regroups its axes.
        unsafe {
            match mapping.kind {
                Vectorization::Outer | Vectorization::Lanewise => {
                    blocked::run(simd, &mapping, buffers, team)
                }
                Vectorization::Inner => {
                    inner_products::run::<S, f32>(simd, &mapping, buffers, team)
                }
            }
        }
    }
}
