//! The four types of element, and loops over them that the compiler vectorises.

use faer::traits::{ComplexField, math_utils};
use faer::{ColMut, ColRef, c32, c64};
use num_traits::NumAssign;
use std::array::from_fn;
use std::ops::Neg;

/// How many elements a loop takes at a time.
pub(crate) const LANES: usize = 16;

pub(crate) trait Field:
    ComplexField<Canonical = Self> + Copy + Default + NumAssign + Neg<Output = Self>
{
    /// A power of two. The square of a larger number keeps all of its digits.
    const TINY: f64;

    /// A real type drops the imaginary part.
    fn from_complex(x: c64) -> Self;
    /// The real and the imaginary part.
    fn parts(self) -> [f64; 2];
    fn conjugate(self) -> Self;
    /// A quotient that does not square a complex divisor.
    fn over(self, divisor: Self) -> Self;

    #[inline(always)]
    fn from_real(real: f64) -> Self {
        Self::from_complex(real.into())
    }

    /// LAPACK's measure of size, which needs no root, as an integer. NaN is the largest.
    #[inline(always)]
    fn size_key(self) -> u64 {
        let [real, imaginary] = self.parts();
        (if Self::IS_REAL { real } else { real.abs() + imaginary.abs() }).abs().to_bits()
    }
}

macro_rules! fields {
    ($($real:ty, $complex:ty, $tiny:expr;)*) => {$(
        impl Field for $real {
            const TINY: f64 = $tiny;

            #[inline(always)]
            fn from_complex(x: c64) -> Self {
                x.re as $real
            }

            #[inline(always)]
            fn parts(self) -> [f64; 2] {
                [self.into(), 0.0]
            }

            #[inline(always)]
            fn conjugate(self) -> Self {
                self
            }

            #[inline(always)]
            fn over(self, divisor: Self) -> Self {
                self / divisor
            }
        }

        impl Field for $complex {
            const TINY: f64 = $tiny;

            #[inline(always)]
            fn from_complex(x: c64) -> Self {
                Self::new(x.re as $real, x.im as $real)
            }

            #[inline(always)]
            fn parts(self) -> [f64; 2] {
                [self.re.into(), self.im.into()]
            }

            #[inline(always)]
            fn conjugate(self) -> Self {
                self.conj()
            }

            /// Smith's method.
            #[inline(always)]
            fn over(self, divisor: Self) -> Self {
                let turn = |z: Self| Self::new(z.im, -z.re);
                let is_steep = divisor.re.abs() < divisor.im.abs();
                let (x, y) = if is_steep { (turn(self), turn(divisor)) } else { (self, divisor) };
                let slope = y.im / y.re;
                (x + turn(x) * slope) / (y.re + y.im * slope)
            }
        }
    )*};
}

fields! {
    f32, c32, power_of_two(-50);
    f64, c64, power_of_two(-480);
}

/// The exponent must be that of a normal number.
pub(crate) const fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// Runs `work` with the processor's widest vectors. It must be inlined, with all that it calls.
#[inline(always)]
pub(crate) fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(work)
}

/// `y -= factor * x`.
#[inline(always)]
pub(crate) fn subtract_multiple<T: Field>(y: &mut [T], factor: T, x: &[T]) {
    for (y, &x) in y.iter_mut().zip(x) {
        *y -= factor * x;
    }
}

#[inline(always)]
pub(crate) fn divide<T: Field>(x: &mut [T], divisor: T) {
    for x in x {
        *x = x.over(divisor);
    }
}

/// Adds by halves, which vectors can do.
#[inline(always)]
pub(crate) fn total<T: Field>(lanes: [T; LANES]) -> T {
    let half: [T; 8] = from_fn(|lane| lanes[lane] + lanes[lane + 8]);
    let quarter: [T; 4] = from_fn(|lane| half[lane] + half[lane + 4]);
    (quarter[0] + quarter[2]) + (quarter[1] + quarter[3])
}

/// `xᴴ y`.
#[inline(always)]
pub(crate) fn inner_product<T: Field>(x: &[T], y: &[T]) -> T {
    let ((x, x_rest), (y, y_rest)) = (x.as_chunks::<LANES>(), y.as_chunks::<LANES>());
    let mut sum = T::zero();
    if !x.is_empty() {
        let mut sums = [T::zero(); LANES];
        for (x, y) in x.iter().zip(y) {
            for lane in 0..LANES {
                sums[lane] += x[lane].conjugate() * y[lane];
            }
        }
        sum = total(sums);
    }
    x_rest.iter().zip(y_rest).fold(sum, |sum, (x, &y)| sum + x.conjugate() * y)
}

/// The Euclidean length, also where the squares overflow or underflow.
#[inline(always)]
pub(crate) fn length<T: Field>(x: &[T]) -> f64 {
    let length = inner_product(x, x).parts()[0].sqrt();
    if x.is_empty() || (length > T::TINY && length.is_finite()) {
        return length;
    }
    math_utils::from_real::<T>(&ColRef::from_slice(x).norm_l2()).parts()[0]
}

/// The elements of a column that has no gaps.
#[inline(always)]
pub(crate) fn elements<T>(column: ColMut<'_, T>) -> &mut [T] {
    column.try_as_col_major_mut().expect("the column has no gaps").as_slice_mut()
}

/// A power of two by which to divide `x`, so that its largest part is near 1. There is none unless all are finite.
pub(crate) fn unit_of<'a, T: Field + 'a>(x: impl Iterator<Item = &'a [T]>) -> Option<f64> {
    let key = |x: &T| x.parts().map(|part| part.abs().to_bits());
    let largest = |x: &[T]| x.iter().map(key).fold(0, |most, [a, b]| a.max(b).max(most));
    let exponent = (x.map(largest).max()? >> 52) as i64 - 1023;
    (exponent < 1024).then(|| power_of_two(exponent.max(-1022)).max(T::TINY * T::TINY))
}
