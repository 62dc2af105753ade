//! Turns a function of elements into a pointer to a loop, in this processor's instruction set.

use num_complex::Complex;
use pulp::{Arch, Simd, WithSimd};
use std::marker::PhantomData;
use std::slice::{from_raw_parts, from_raw_parts_mut};

/// One call of a [`LaneFunction`]. `out` overlaps no operand.
#[derive(Clone, Copy)]
pub(crate) struct Lanes {
    pub out: *mut u8,
    pub operands: [*const u8; 3],
    pub count: usize,
}

/// Its caller promises `count` elements of the right type at each pointer that it uses.
pub(crate) type LaneFunction = unsafe fn(Lanes);

pub(crate) trait Element: Copy + 'static {
    /// A rare type gets one plain loop, which keeps the build short.
    const IS_COMMON: bool = false;
}

macro_rules! elements {
    ($is_common:literal: $($element:ty),*) => {$(
        impl Element for $element {
            const IS_COMMON: bool = $is_common;
        }
    )*};
}
elements!(true: u8, u32, i32, u64, i64, f32, f64, half::bf16);
elements!(false: i8, u16, i16, [u64; 2], Complex<f32>, Complex<f64>);

/// A value of a type that has no bytes.
///
/// # Safety
/// The program must have had such a value.
#[inline(always)]
unsafe fn conjure<T: Copy>() -> T {
    const { assert!(size_of::<T>() == 0, "the closure must capture nothing") };
    // SAFETY: the caller's promise. The type is `Copy`, so one value is as good as many.
    unsafe { std::mem::zeroed() }
}

/// `body`, compiled for the widest vectors that this processor has. It must be inlined always.
pub(crate) fn vectorized<Args, Body: Fn(Args) + Copy>(_: Body) -> unsafe fn(Args) {
    struct Choice<Args, Body>(PhantomData<(Args, Body)>);
    struct Call<Args, Body>(Args, Body);

    impl<Args, Body: Fn(Args) + Copy> WithSimd for Choice<Args, Body> {
        type Output = unsafe fn(Args);

        fn with_simd<S: Simd>(self, _: S) -> Self::Output {
            // SAFETY: this call was given an `S`, and `vectorized` a `Body`.
            |args| unsafe { conjure::<S>().vectorize(Call(args, conjure::<Body>())) }
        }
    }

    impl<Args, Body: Fn(Args)> WithSimd for Call<Args, Body> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, _: S) {
            (self.1)(self.0)
        }
    }

    Arch::new().dispatch(Choice::<Args, Body>(PhantomData))
}

fn plain<Body: Fn(Lanes) + Copy>(_: Body) -> LaneFunction {
    // SAFETY: this function was given a `Body`.
    |lanes| unsafe { conjure::<Body>()(lanes) }
}

fn compiled<A: Element, R: Element>(body: impl Fn(Lanes) + Copy) -> LaneFunction {
    if const { A::IS_COMMON && R::IS_COMMON } { vectorized(body) } else { plain(body) }
}

impl Lanes {
    /// # Safety
    /// The output must be of `R`.
    #[inline(always)]
    pub unsafe fn out<'a, R>(self) -> &'a mut [R] {
        // SAFETY: see `LaneFunction`.
        unsafe { from_raw_parts_mut(self.out.cast(), self.count) }
    }

    /// # Safety
    /// The operand must be of `A`.
    #[inline(always)]
    pub unsafe fn operand<'a, A>(self, place: usize) -> &'a [A] {
        // SAFETY: see `LaneFunction`.
        unsafe { from_raw_parts(self.operands[place].cast(), self.count) }
    }
}

/// As parameters, the slices are known not to overlap, which the vectoriser needs.
#[inline(always)]
pub(super) fn map<A: Copy, B: Copy, C: Copy, R>(
    out: &mut [R],
    a: &[A],
    b: &[B],
    c: &[C],
    f: impl Fn(A, B, C) -> R,
) {
    for (((out, &a), &b), &c) in out.iter_mut().zip(a).zip(b).zip(c) {
        *out = f(a, b, c);
    }
}

pub(super) fn unary<A: Element, R: Element>(f: impl Fn(A) -> R + Copy) -> LaneFunction {
    // SAFETY: see `LaneFunction`.
    compiled::<A, R>(
        #[inline(always)]
        move |lanes: Lanes| unsafe {
            let a = lanes.operand(0);
            map(
                lanes.out(),
                a,
                a,
                a,
                #[inline(always)]
                |a, _, _| f(a),
            );
        },
    )
}

pub(super) fn binary<A: Element, R: Element>(f: impl Fn(A, A) -> R + Copy) -> LaneFunction {
    // SAFETY: see `LaneFunction`.
    compiled::<A, R>(
        #[inline(always)]
        move |lanes: Lanes| unsafe {
            let (a, b) = (lanes.operand(0), lanes.operand(1));
            map(
                lanes.out(),
                a,
                b,
                b,
                #[inline(always)]
                |a, b, _| f(a, b),
            );
        },
    )
}

pub(super) fn ternary<A: Element, R: Element>(f: impl Fn(A, R, R) -> R + Copy) -> LaneFunction {
    // SAFETY: see `LaneFunction`.
    compiled::<A, R>(
        #[inline(always)]
        move |lanes: Lanes| unsafe {
            map(lanes.out(), lanes.operand(0), lanes.operand(1), lanes.operand(2), f);
        },
    )
}

/// For a function that is a call for each element, and so gains nothing from vectors.
pub(super) fn unary_call<A: Copy, R>(f: impl Fn(A) -> R + Copy) -> LaneFunction {
    binary_call(move |a, _| f(a))
}

pub(super) fn binary_call<A: Copy, R>(f: impl Fn(A, A) -> R + Copy) -> LaneFunction {
    // SAFETY: see `LaneFunction`. A function of one operand is given it twice.
    plain(move |lanes: Lanes| unsafe {
        let (a, b) = (lanes.operand(0), lanes.operand(1));
        map(lanes.out(), a, b, b, |a, b, _| f(a, b));
    })
}
