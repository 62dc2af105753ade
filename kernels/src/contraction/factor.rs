//! An operand of a contraction, whose elements may be narrower than `f32`.

use super::tile::load;
use half::{bf16, f16};
use pulp::{Arch, Simd};
use std::slice::from_raw_parts;

/// An element that becomes an `f32` as it is read.
pub(super) trait Widened: Copy + Sync {
    fn widened(self) -> f32;

    /// A vector of `width` elements, and then zeros.
    ///
    /// # Safety
    /// That many must be readable, and at most a vector's lanes.
    #[inline(always)]
    unsafe fn load<S: Simd>(simd: S, from: *const Self, width: usize) -> S::f32s {
        // SAFETY: the caller vouches for them.
        load_each(simd, unsafe { from_raw_parts(from, width) })
    }
}

#[inline(always)]
fn load_each<S: Simd, T: Widened>(simd: S, narrow: &[T]) -> S::f32s {
    let mut vector = simd.splat_f32s(0.0);
    widen(pulp::bytemuck::cast_slice_mut(std::slice::from_mut(&mut vector)), narrow);
    vector
}

#[inline(always)]
pub(super) fn widen<T: Widened>(wide: &mut [f32], narrow: &[T]) {
    for (wide, narrow) in wide.iter_mut().zip(narrow) {
        *wide = narrow.widened();
    }
}

impl Widened for f32 {
    #[inline(always)]
    fn widened(self) -> f32 {
        self
    }

    #[inline(always)]
    unsafe fn load<S: Simd>(simd: S, from: *const f32, width: usize) -> S::f32s {
        // SAFETY: the caller's promise.
        unsafe { load(simd, from, width) }
    }
}

impl Widened for i8 {
    #[inline(always)]
    fn widened(self) -> f32 {
        self.into()
    }
}

/// The conversions of `half` branch, and are not vectorised.
impl Widened for bf16 {
    #[inline(always)]
    fn widened(self) -> f32 {
        f32::from_bits(u32::from(self.to_bits()) << 16)
    }
}

impl Widened for f16 {
    #[inline(always)]
    fn widened(self) -> f32 {
        const REBIAS: u32 = (127 - 15) << 23;
        let bits = u32::from(self.to_bits());
        let (sign, magnitude) = ((bits & 0x8000) << 16, bits & 0x7FFF);
        let normal = (magnitude << 13) + if magnitude < 0x7C00 { REBIAS } else { 2 * REBIAS };
        let denormal = magnitude.cast_signed() as f32 * (1.0 / 16_777_216.0);
        f32::from_bits(sign | if magnitude < 0x400 { denormal.to_bits() } else { normal })
    }

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    unsafe fn load<S: Simd>(simd: S, from: *const f16, width: usize) -> S::f32s {
        use std::arch::x86_64::{__m256i, _mm512_cvtph_ps};
        // SAFETY: the caller vouches for the elements. Only AVX-512 has 16 lanes.
        unsafe {
            match width {
                16 => std::mem::transmute_copy(&_mm512_cvtph_ps(
                    from.cast::<__m256i>().read_unaligned(),
                )),
                _ => load_each(simd, from_raw_parts(from, width)),
            }
        }
    }
}

/// Fills the slice with as many elements, which must be readable at the pointer.
pub(super) type Widen = unsafe fn(&mut [f32], *const u8);

#[derive(Clone, Copy)]
pub(super) struct Factor {
    pub start: *const u8,
    /// The bytes of an element.
    pub width: usize,
    /// It has this unless its elements are `f32`.
    pub widen: Option<Widen>,
}

// SAFETY: it is only read.
unsafe impl Sync for Factor {}

impl Factor {
    pub fn new<T: Widened>(start: *const T) -> Self {
        let function: Widen = |wide, narrow| {
            // SAFETY: see `Widen`.
            let narrow = unsafe { from_raw_parts(narrow.cast::<T>(), wide.len()) };
            Arch::new().dispatch(
                #[inline(always)]
                || widen(wide, narrow),
            )
        };
        let width = size_of::<T>();
        Self { start: start.cast(), width, widen: (width < size_of::<f32>()).then_some(function) }
    }

    pub fn at(&self, offset: isize) -> *const u8 {
        self.start.wrapping_offset(offset * self.width as isize)
    }

    pub fn moved(self, offset: isize) -> Self {
        Self { start: self.at(offset), ..self }
    }
}
