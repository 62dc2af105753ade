//! The types of element that the kernels multiply.
#![allow(unsafe_code)]

use crate::loops::Axis;
use matrixmultiply::CGemmOption::Standard;
use num_complex::{Complex32, Complex64};
use num_traits::Zero;
use std::num::Wrapping;
use std::ops::Mul;

/// Below this many terms, plain loops beat packing the factors.
const FEWEST_PACKED_TERMS: usize = 2048;

/// An element of a product.
pub trait Number: Copy + Send + Sync + Zero + Mul<Output = Self> {
    fn is_nan(self) -> bool {
        false
    }

    fn is_finite(self) -> bool {
        true
    }

    /// Adds a matrix product to `out`. The axes are its rows, its depth and its columns.
    ///
    /// # Safety
    /// The axes must stay within the buffers, and only the depth may leave `out` in place.
    unsafe fn add_product(axes: [Axis<3>; 3], a: *const Self, b: *const Self, out: *mut Self) {
        // SAFETY: the caller's promise.
        unsafe { add_product_plainly(axes, a, b, out) }
    }
}

/// # Safety
/// As for [`Number::add_product`].
unsafe fn add_product_plainly<T: Number>(
    axes: [Axis<3>; 3],
    a: *const T,
    b: *const T,
    out: *mut T,
) {
    let [rows, depth, columns] = axes;
    for row in 0..rows.size as isize {
        for column in 0..columns.size as isize {
            let at = |buffer: usize| row * rows.strides[buffer] + column * columns.strides[buffer];
            // SAFETY: the caller's promise.
            unsafe {
                let (a, b, out) = (a.offset(at(0)), b.offset(at(1)), out.offset(at(2)));
                let term = |k| *a.offset(k * depth.strides[0]) * *b.offset(k * depth.strides[1]);
                *out = (0..depth.size as isize).map(term).fold(*out, T::add);
            }
        }
    }
}

macro_rules! floats {
    ($($float:ty: $gemm:ident($($option:expr),*), $one:expr;)*) => {$(
        impl Number for $float {
            fn is_nan(self) -> bool {
                <$float>::is_nan(self)
            }

            fn is_finite(self) -> bool {
                <$float>::is_finite(self)
            }

            unsafe fn add_product(axes: [Axis<3>; 3], a: *const Self, b: *const Self, out: *mut Self) {
                let [m, k, n] = axes;
                // SAFETY: the caller's promise. A complex number is laid out as its two parts.
                unsafe {
                    if m.size.min(n.size) == 1 || m.size * k.size * n.size < FEWEST_PACKED_TERMS {
                        return add_product_plainly(axes, a, b, out);
                    }
                    matrixmultiply::$gemm(
                        $($option,)* m.size, k.size, n.size,
                        $one, a.cast(), m.strides[0], k.strides[0], b.cast(), k.strides[1], n.strides[1],
                        $one, out.cast(), m.strides[2], n.strides[2],
                    );
                }
            }
        }
    )*};
}

floats! {
    f32: sgemm(), 1.0;
    f64: dgemm(), 1.0;
    Complex32: cgemm(Standard, Standard), [1.0, 0.0];
    Complex64: zgemm(Standard, Standard), [1.0, 0.0];
}

// Signed integers multiply as these do.
impl Number for Wrapping<u8> {}
impl Number for Wrapping<u16> {}
impl Number for Wrapping<u32> {}
impl Number for Wrapping<u64> {}
