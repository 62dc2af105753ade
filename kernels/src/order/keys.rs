//! Unsigned integers that are ordered as the elements are, whatever their dtype.

use crate::{Element, ElementType};
use num_traits::{AsPrimitive, PrimInt};

/// The bits of an element.
pub(super) trait Bits: Element + PrimInt + Into<u64> + Send + Sync + 'static {
    const SIGN: Self;

    /// The low bits of `wide`.
    fn truncated(wide: u64) -> Self;
}

macro_rules! bits {
    ($($rust:ty),*) => {$(
        impl Bits for $rust {
            const SIGN: Self = 1 << (Self::BITS - 1);

            fn truncated(wide: u64) -> Self {
                wide.as_()
            }
        }
    )*};
}
bits!(u8, u16, u32, u64);

/// How an element's bits become its key. It is data, so that one loop serves all dtypes of a width.
#[derive(Clone, Copy)]
pub(super) struct Keys<B> {
    /// The bits that are inverted in every element, and those that a negative one adds.
    flip: B,
    negative_flip: B,
    /// The bits that count as zero.
    negative_zero: B,
    /// An element of a larger magnitude is NaN, and has the key `nan`.
    infinity: B,
    nan: B,
}

impl<B: Bits> Keys<B> {
    /// In rising order, with equal zeros, and NaN last.
    pub fn new(ty: ElementType, is_signed: bool) -> Self {
        let (none, all) = (B::zero(), B::max_value());
        let flip = if is_signed { B::SIGN } else { none };
        let infinity = B::truncated(match ty {
            ElementType::F16 => half::f16::INFINITY.to_bits().into(),
            ElementType::BF16 => half::bf16::INFINITY.to_bits().into(),
            ElementType::F32 => f32::INFINITY.to_bits().into(),
            ElementType::F64 => f64::INFINITY.to_bits(),
            _ => {
                return Self {
                    flip,
                    negative_flip: none,
                    negative_zero: none,
                    infinity: all,
                    nan: all,
                };
            }
        });
        Self { flip: B::SIGN, negative_flip: !B::SIGN, negative_zero: B::SIGN, infinity, nan: all }
    }

    pub fn descending(self) -> Self {
        Self { flip: !self.flip, nan: !self.nan, ..self }
    }

    /// In IEEE's total order, in which the signs of zeros and NaNs count.
    pub fn total(self) -> Self {
        Self { negative_zero: B::zero(), infinity: B::max_value(), ..self }
    }

    pub fn with_nan_first(self) -> Self {
        Self { nan: B::zero(), ..self }
    }

    #[inline(always)]
    pub fn is_nan(self, bits: B) -> bool {
        bits & !B::SIGN > self.infinity
    }

    #[inline(always)]
    pub fn of(self, bits: B) -> B {
        let bits = if bits == self.negative_zero { B::zero() } else { bits };
        let key = bits ^ self.flip ^ if bits >= B::SIGN { self.negative_flip } else { B::zero() };
        if self.is_nan(bits) { self.nan } else { key }
    }

    #[inline(always)]
    pub fn least(self, elements: &[B]) -> B {
        let mut least = B::max_value();
        for &bits in elements {
            least = least.min(self.of(bits));
        }
        least
    }

    /// The least key, and how far above it the largest is.
    #[inline(always)]
    pub fn range(self, elements: &[B]) -> (u64, u64) {
        let (mut least, mut largest) = (B::max_value(), B::zero());
        for &bits in elements {
            (least, largest) = (least.min(self.of(bits)), largest.max(self.of(bits)));
        }
        (least.into(), (largest - least).into())
    }
}

/// How many bits it takes to write `number`.
pub(super) fn bit_length(number: u64) -> u32 {
    u64::BITS - number.leading_zeros()
}
