//! `contract`: each element of the output is a sum of products of elements of two operands.
//!
//! The plan is one or more [`StridedLoops`]s through the two operands and the output, which together write
//! all of that. An axis that stands still in the output is summed. Views may overlap, so a
//! convolution is a contraction of a view of its padded input, and needs no matrix of patches.
#![allow(unsafe_code)]

mod blocked;
mod blocking;
mod grid;
mod inner_products;
mod method;
mod tile;

use crate::loops::StridedLoops;
use crate::threads::{Team, Threads};
use crate::{InvalidCall, Invocation};
use method::{Tiling, Vectorization};
use pulp::{Arch, Simd, WithSimd};

// The buffers, as a method sees them.
/// The operand that is always read where it lies.
const A: usize = 0;
/// The operand that is read a vector at a time, from a packed copy if need be.
const B: usize = 1;
pub(crate) const OUT: usize = 2;

/// The start of one walk in each buffer.
#[derive(Clone, Copy)]
struct BasePointers {
    a: *const f32,
    b: *const f32,
    out: *mut f32,
}

// SAFETY: the operands are only read, and no two tasks write one element of the output.
unsafe impl Sync for BasePointers {}

impl BasePointers {
    fn moved(self, offsets: [isize; 3]) -> Self {
        Self {
            a: self.a.wrapping_offset(offsets[A]),
            b: self.b.wrapping_offset(offsets[B]),
            out: self.out.wrapping_offset(offsets[OUT]),
        }
    }
}

pub(crate) fn contract(arch: Arch, call: Invocation) -> Result<(), InvalidCall> {
    let Invocation { mut plan, operands, output, threads } = call;
    let &[a, b] = operands else { return Err(InvalidCall("other than two operands")) };
    let mut walks = Vec::new();
    while !plan.is_empty() {
        walks.push(StridedLoops::take(&mut plan, [a.len(), b.len(), output.len()])?);
    }
    if !walks.iter().all(StridedLoops::writes_apart) {
        return Err(InvalidCall("writes that overlap"));
    }
    if !StridedLoops::fill(&walks, output.len()) {
        return Err(InvalidCall("a plan that does not cover its output"));
    }
    for walk in walks {
        let buffers = BasePointers { a: a.as_ptr(), b: b.as_ptr(), out: output.as_mut_ptr() };
        arch.dispatch(ContractionJob { buffers: buffers.moved(walk.starts), walk, threads });
    }
    Ok(())
}

/// A walk that stays within its buffers, and writes no element twice.
struct ContractionJob<'a> {
    walk: StridedLoops<3>,
    buffers: BasePointers,
    threads: &'a dyn Threads,
}

impl WithSimd for ContractionJob<'_> {
    type Output = ();

    // Left out of line, this gets no vector instructions. So each tile stays a function of its own,
    // with all the registers.
    #[inline(never)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (method, cycles) = Tiling::fastest(&self.walk.axes, S::F32_LANES);
        let BasePointers { a, b, out } = self.buffers;
        let buffers =
            if method.is_swapped { BasePointers { a: b, b: a, out } } else { self.buffers };
        let team = Team::for_work(self.threads, cycles);
        // SAFETY: `contract` has checked the walk, and the method only regroups its axes.
        unsafe {
            match method.kind {
                Vectorization::Outer | Vectorization::Lanewise => {
                    blocked::run(simd, &method, buffers, team)
                }
                Vectorization::Inner => inner_products::run(simd, &method, buffers, team),
            }
        }
    }
}
