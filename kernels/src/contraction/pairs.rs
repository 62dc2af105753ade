//! Products of `bf16` by `bf16` or `i8`, on a processor that multiplies pairs of them in one instruction.
//!
//! Two neighbouring terms are one element of four bytes, which the blocks move as they would an `f32`.
//! The instruction takes denormal numbers for zero, in PyTorch's kernels too.

use super::blocked::Blocked;
use super::factor::{Factor, Widened};
use super::mapping::GemmMapping;
use super::tile::Product;
use super::{A, B, Destination, OUT};
use crate::epilogue::Epilogue;
use crate::loops::{Axis, StridedLoops};
use crate::threads::{Team, Threads};
use crate::{Element, ElementType, KernelError};
use half::bf16;
use pulp::x86::V4;
use pulp::{Arch, Simd, WithSimd};
use std::arch::x86_64::_mm512_dpbf16_ps;
use std::mem::transmute_copy;

/// Only a [`PairJob`] uses it, so the processor has the instruction, and `S` is `V4`.
struct Pairs;

impl Product for Pairs {
    #[inline(always)]
    fn add<S: Simd>(_: S, a: S::f32s, b: S::f32s, sum: S::f32s) -> S::f32s {
        // SAFETY: see the type.
        unsafe {
            let (a, b, sum) = (transmute_copy(&a), transmute_copy(&b), transmute_copy(&sum));
            transmute_copy(&_mm512_dpbf16_ps(sum, a, b))
        }
    }

    fn compiled<S: Simd>(simd: S, tile: impl WithSimd<Output = ()>) {
        #[target_feature(enable = "avx512f,avx512bw,avx512cd,avx512dq,avx512vl,avx512bf16")]
        fn with_features<S: Simd>(simd: S, tile: impl WithSimd<Output = ()>) {
            tile.with_simd(simd)
        }
        // SAFETY: see the type.
        unsafe { with_features(simd, tile) }
    }
}

/// Two terms of `i8`, which become two of `bf16`. That holds each exactly.
impl Widened for [i8; 2] {
    #[inline(always)]
    fn widened(self) -> f32 {
        let [low, high] = self.map(|term| f32::from(term).to_bits());
        f32::from_bits(high | low >> 16)
    }
}

pub(super) struct PairJob {
    simd: V4,
    mapping: GemmMapping,
    factors: [Factor; 2],
    first_output: isize,
}

impl PairJob {
    /// `None` unless the processor has the instruction, and the terms lie in pairs.
    pub fn new<T: Element>(
        arch: Arch,
        nest: &StridedLoops<3>,
        a: &[bf16],
        b: &[T],
    ) -> Option<Self> {
        let Arch::V4(simd) = arch else { return None };
        let summed = nest.axes.iter().filter(|axis| axis.strides[OUT] == 0).count();
        (is_x86_feature_detected!("avx512bf16") && summed == 1).then_some(())?;
        let axes: Vec<_> = nest.axes.iter().map(in_pairs).collect::<Option<_>>()?;
        let (a, b) = (
            a.as_ptr().wrapping_offset(nest.starts[A]),
            b.as_ptr().wrapping_offset(nest.starts[B]),
        );
        let (second, mapping) = match T::TYPE {
            ElementType::BF16 => {
                (Factor::new(b.cast::<f32>()), GemmMapping::fastest_outer(&axes, V4::F32_LANES))
            }
            ElementType::Int8 => {
                (Factor::new(b.cast::<[i8; 2]>()), GemmMapping::outer(&axes, true))
            }
            _ => return None,
        };
        let factors = [Factor::new(a.cast::<f32>()), second];
        let are_aligned =
            factors.iter().all(|factor| factor.start.addr().is_multiple_of(factor.width));
        are_aligned.then_some(Self { simd, mapping, factors, first_output: nest.starts[OUT] })
    }

    /// # Safety
    /// The nest must stay within the operands and `output`, and write each element of that once.
    pub unsafe fn run(
        self,
        output: &mut [f32],
        epilogue: &Epilogue,
        threads: &dyn Threads,
    ) -> Result<(), KernelError> {
        let Self { simd, ref mapping, factors, first_output } = self;
        let team = Team::for_work(threads, mapping.cycles(V4::F32_LANES));
        Destination::fill(simd, output, epilogue, threads, mapping.can_have_epilogue(), |out| {
            let product = Blocked::new::<Pairs>(simd, mapping, factors, out.moved(first_output));
            // SAFETY: the caller's promise. The mapping has the same elements, in pairs.
            unsafe { product.run(team) }
        })
    }
}

/// The same axis, if the operands' elements are pairs of terms.
fn in_pairs(&Axis { size, strides }: &Axis<3>) -> Option<Axis<3>> {
    match strides {
        [1, 1, 0] if size % 2 == 0 => Some(Axis { size: size / 2, strides }),
        [a, b, out] if out != 0 && a % 2 == 0 && b % 2 == 0 => {
            Some(Axis { size, strides: [a / 2, b / 2, out] })
        }
        _ => None,
    }
}
