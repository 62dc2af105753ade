//! `contract`: each element of the output is a sum of products of elements of two operands.
//!
//! The plan is one or more [`Walk`]s through the two operands and the output, which together write
//! all of that. An axis that stands still in the output is summed. Views may overlap, so a
//! convolution is a contraction of a view of its padded input, and needs no matrix of patches.
#![allow(unsafe_code)]

mod blocked;
mod blocking;
mod grid;
mod inner_products;
mod method;
mod tile;

use crate::loops::Walk;
use crate::threads::{Team, Threads};
use crate::{Call, Malformed};
use method::{Kind, Method};
use pulp::{Arch, Simd, WithSimd};

// The buffers, as a method sees them.
/// The operand that is always read where it lies.
const A: usize = 0;
/// The operand that is read a vector at a time, from a packed copy if need be.
const B: usize = 1;
pub(crate) const OUT: usize = 2;

/// The start of one walk in each buffer.
#[derive(Clone, Copy)]
struct Buffers {
    a: *const f32,
    b: *const f32,
    out: *mut f32,
}

// SAFETY: the operands are only read, and no two tasks write one element of the output.
unsafe impl Sync for Buffers {}

impl Buffers {
    fn moved(self, offsets: [isize; 3]) -> Self {
        Self {
            a: self.a.wrapping_offset(offsets[A]),
            b: self.b.wrapping_offset(offsets[B]),
            out: self.out.wrapping_offset(offsets[OUT]),
        }
    }
}

pub(crate) fn contract(arch: Arch, call: Call) -> Result<(), Malformed> {
    let Call { mut plan, operands, output, threads } = call;
    let &[a, b] = operands else { return Err(Malformed("other than two operands")) };
    let mut walks = Vec::new();
    while !plan.is_empty() {
        walks.push(Walk::take(&mut plan, [a.len(), b.len(), output.len()])?);
    }
    if !walks.iter().all(Walk::writes_apart) {
        return Err(Malformed("writes that overlap"));
    }
    if !Walk::fill(&walks, output.len()) {
        return Err(Malformed("a plan that does not cover its output"));
    }
    for walk in walks {
        let buffers = Buffers { a: a.as_ptr(), b: b.as_ptr(), out: output.as_mut_ptr() };
        arch.dispatch(Contraction { buffers: buffers.moved(walk.starts), walk, threads });
    }
    Ok(())
}

/// A walk that stays within its buffers, and writes no element twice.
struct Contraction<'a> {
    walk: Walk<3>,
    buffers: Buffers,
    threads: &'a dyn Threads,
}

impl WithSimd for Contraction<'_> {
    type Output = ();

    // Left out of line, this gets no vector instructions. So each tile stays a function of its own,
    // with all the registers.
    #[inline(never)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (method, cycles) = Method::fastest(&self.walk.axes, S::F32_LANES);
        let Buffers { a, b, out } = self.buffers;
        let buffers = if method.is_swapped { Buffers { a: b, b: a, out } } else { self.buffers };
        let team = Team::for_work(self.threads, cycles);
        // SAFETY: `contract` has checked the walk, and the method only regroups its axes.
        unsafe {
            match method.kind {
                Kind::Outer | Kind::Lanewise => blocked::run(simd, &method, buffers, team),
                Kind::Inner => inner_products::run(simd, &method, buffers, team),
            }
        }
    }
}
