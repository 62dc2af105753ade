//! The innermost loop: a few rows by a few vectors of the output, summed in registers.

use super::lookahead::prefetch;
use pulp::{Simd, WithSimd};
use std::array::from_fn;
use std::marker::PhantomData;

/// The most rows in a tile of full width. With four vectors each, they and the operands fill 29 of 32 registers.
pub(crate) const ROWS: usize = 6;
/// The most in a narrower one, which needs them to keep the multipliers busy.
pub(super) const NARROW_ROWS: usize = 8;

pub(crate) const fn most_vectors<S: Simd>() -> usize {
    if S::REGISTER_COUNT >= 32 { 4 } else { 2 }
}

/// How many of the `remaining` rows the next tile takes. Short tiles are slow, so the last ones share alike.
pub(crate) fn height(remaining: usize, most: usize) -> usize {
    if remaining >= 3 * most { most } else { remaining.div_ceil(remaining.div_ceil(most)) }
}

/// How a tile multiplies.
pub(crate) trait Product {
    /// Whether each lane has an element of `A` of its own.
    const IS_LANEWISE: bool = false;

    #[inline(always)]
    fn add<S: Simd>(simd: S, a: S::f32s, b: S::f32s, sum: S::f32s) -> S::f32s {
        simd.mul_add_e_f32s(a, b, sum)
    }

    /// Runs `tile`, compiled for the instructions that [`add`](Self::add) needs.
    #[inline(always)]
    fn compiled<S: Simd>(simd: S, tile: impl WithSimd<Output = ()>) {
        simd.vectorize(tile)
    }
}

pub(crate) struct Outer;
impl Product for Outer {}

pub(super) struct Lanewise;
impl Product for Lanewise {
    const IS_LANEWISE: bool = true;
}

#[derive(Clone, Copy)]
pub(crate) struct Tile<'a> {
    pub a: *const f32,
    pub a_rows: &'a [isize],
    pub a_depth: &'a [isize],
    pub b: *const f32,
    pub b_stride: isize,
    pub out: *mut f32,
    pub out_rows: &'a [isize],
    pub width: usize,
    /// Whether the sums are added to the output, or replace it.
    pub adds: bool,
    /// What later tiles will read. It prefetches one of these for every two terms.
    pub ahead: &'a [*const u8],
}

impl Tile<'_> {
    /// # Safety
    /// For each row and term, `a` must hold an element, or `width` of them if `P` is lanewise. For
    /// each term, `b` must hold the whole vectors that cover `width`. For each row, `out` must hold
    /// `width` elements that no other thread uses. There are at most [`ROWS`] rows, or [`NARROW_ROWS`] if
    /// the tile has fewer vectors than it could.
    pub unsafe fn run<S: Simd, P: Product>(&self, simd: S) {
        match self.a_rows.len() {
            NARROW_ROWS => self.by_vectors::<S, P, NARROW_ROWS>(simd),
            7 => self.by_vectors::<S, P, 7>(simd),
            ROWS => self.by_vectors::<S, P, ROWS>(simd),
            5 => self.by_vectors::<S, P, 5>(simd),
            4 => self.by_vectors::<S, P, 4>(simd),
            3 => self.by_vectors::<S, P, 3>(simd),
            2 => self.by_vectors::<S, P, 2>(simd),
            _ => self.by_vectors::<S, P, 1>(simd),
        }
    }

    fn by_vectors<S: Simd, P: Product, const R: usize>(&self, simd: S) {
        macro_rules! fixed {
            ($($vectors:literal)*) => {$(
                if const { $vectors <= most_vectors::<S>() - (R > ROWS) as usize }
                    && self.width > ($vectors - 1) * S::F32_LANES
                {
                    return P::compiled(simd, FixedTile::<P, R, $vectors>(self, PhantomData));
                }
            )*};
        }
        fixed!(4 3 2 1);
    }
}

/// A tile of `R` rows and `V` vectors, whose caller has made the promises of [`Tile::run`].
struct FixedTile<'a, P, const R: usize, const V: usize>(&'a Tile<'a>, PhantomData<P>);

impl<P: Product, const R: usize, const V: usize> WithSimd for FixedTile<'_, P, R, V> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let last_width = self.0.width - (V - 1) * S::F32_LANES;
        // SAFETY: see the type. With a constant width, the compiler drops the masks.
        unsafe {
            let sums = match !P::IS_LANEWISE || last_width == S::F32_LANES {
                true => self.sums(simd, S::F32_LANES),
                false => self.sums(simd, last_width),
            };
            if last_width == S::F32_LANES {
                self.store(simd, sums, S::F32_LANES);
            } else {
                self.store(simd, sums, last_width);
            }
        }
    }
}

#[allow(
    clippy::needless_range_loop,
    reason = "the compiler unrolls these, and keeps all in registers"
)]
impl<P: Product, const R: usize, const V: usize> FixedTile<'_, P, R, V> {
    #[inline(always)]
    unsafe fn sums<S: Simd>(&self, simd: S, last_width: usize) -> [[S::f32s; V]; R] {
        let Tile { a, a_rows, a_depth, mut b, b_stride, ahead, .. } = *self.0;
        let rows: [*const f32; R] = from_fn(|row| a.wrapping_offset(a_rows[row]));
        let mut sums = [[simd.splat_f32s(0.0); V]; R];
        let ((pairs, rest), mut ahead) = (a_depth.as_chunks(), ahead.iter());
        // SAFETY: these are the terms that the caller vouches for.
        unsafe {
            for &[first, second] in pairs {
                if let Some(&line) = ahead.next() {
                    prefetch(line);
                }
                Self::add_term(simd, &mut sums, &rows, first, b, last_width);
                Self::add_term(
                    simd,
                    &mut sums,
                    &rows,
                    second,
                    b.wrapping_offset(b_stride),
                    last_width,
                );
                b = b.wrapping_offset(2 * b_stride);
            }
            for &offset in rest {
                Self::add_term(simd, &mut sums, &rows, offset, b, last_width);
                b = b.wrapping_offset(b_stride);
            }
        }
        sums
    }

    #[inline(always)]
    unsafe fn add_term<S: Simd>(
        simd: S,
        sums: &mut [[S::f32s; V]; R],
        rows: &[*const f32; R],
        offset: isize,
        b: *const f32,
        last_width: usize,
    ) {
        let mut factors = [simd.splat_f32s(0.0); V];
        // SAFETY: these are the elements that the caller vouches for.
        unsafe {
            for vector in 0..V {
                factors[vector] = load(simd, b.add(vector * S::F32_LANES), S::F32_LANES);
            }
            for row in 0..R {
                let a = rows[row].wrapping_offset(offset);
                for vector in 0..V {
                    let width = if vector + 1 < V { S::F32_LANES } else { last_width };
                    let a = match P::IS_LANEWISE {
                        true => load(simd, a.add(vector * S::F32_LANES), width),
                        false => simd.splat_f32s(*a),
                    };
                    sums[row][vector] = P::add(simd, a, factors[vector], sums[row][vector]);
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn store<S: Simd>(&self, simd: S, sums: [[S::f32s; V]; R], last_width: usize) {
        let Tile { out, out_rows, adds, .. } = *self.0;
        let out_rows = &out_rows[..R];
        for row in 0..R {
            for vector in 0..V {
                let width = if vector + 1 < V { S::F32_LANES } else { last_width };
                let place = out.wrapping_offset(out_rows[row]).wrapping_add(vector * S::F32_LANES);
                let mut sum = sums[row][vector];
                // SAFETY: these are the elements that the caller vouches for.
                unsafe {
                    if adds {
                        sum = simd.add_f32s(sum, load(simd, place, width));
                    }
                    store(simd, place, width, sum);
                }
            }
        }
    }
}

/// A vector of `width` elements, and then zeros.
///
/// # Safety
/// That many must be readable, and at most a vector's lanes.
#[inline(always)]
pub(crate) unsafe fn load<S: Simd>(simd: S, from: *const f32, width: usize) -> S::f32s {
    // SAFETY: the caller vouches for them.
    unsafe {
        if width == S::F32_LANES {
            from.cast::<S::f32s>().read_unaligned()
        } else {
            simd.partial_load_f32s(std::slice::from_raw_parts(from, width))
        }
    }
}

/// Writes the first `width` lanes.
///
/// # Safety
/// That many elements must be writable, and at most a vector's lanes.
#[inline(always)]
pub(crate) unsafe fn store<S: Simd>(simd: S, to: *mut f32, width: usize, vector: S::f32s) {
    // SAFETY: the caller vouches for them.
    unsafe {
        if width == S::F32_LANES {
            to.cast::<S::f32s>().write_unaligned(vector);
        } else {
            simd.partial_store_f32s(std::slice::from_raw_parts_mut(to, width), vector);
        }
    }
}
