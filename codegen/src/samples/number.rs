//! Numbers, spelled as in Python.

use crate::schema::{Cursor, DType};
use std::ops::RangeInclusive;

/// A Python number, or one element of a tensor.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Number {
    Bool(bool),
    Int(i64),
    Float(f64),
    /// The real and the imaginary part.
    Complex(f64, f64),
}

impl Number {
    /// Parses text such as `True`, `-3`, `1e-5`, `-inf` or `1+2j`.
    pub fn parse(text: &str) -> Option<Self> {
        let mut text = Cursor::new(text);
        Self::read(&mut text).filter(|_| text.rest().is_empty())
    }

    /// Passes a number, if one comes next.
    pub(super) fn read(text: &mut Cursor) -> Option<Self> {
        let mut ahead = *text;
        let number = match ahead.word() {
            "True" | "true" => Self::Bool(true),
            "False" | "false" => Self::Bool(false),
            _ => {
                ahead = *text;
                sum(&mut ahead)?
            }
        };
        *text = ahead;
        Some(number)
    }

    /// The value of an integer or a float.
    pub(super) fn real(self) -> Option<f64> {
        match self {
            Self::Int(int) => Some(int as f64),
            Self::Float(float) => Some(float),
            _ => None,
        }
    }

    /// This number as an element of `dtype`, if it can be one. Floats are not rounded.
    pub(super) fn as_element(self, dtype: DType) -> Option<Self> {
        match (self, NumberRange::of(dtype)) {
            (Self::Bool(_), NumberRange::Bool) | (Self::Complex(..), NumberRange::Complex(_)) => {
                Some(self)
            }
            (Self::Int(int @ 0..=1), NumberRange::Bool) => Some(Self::Bool(int == 1)),
            (Self::Int(int), NumberRange::Int(range)) => range.contains(&int).then_some(self),
            (_, NumberRange::Float(_)) => self.real().map(Self::Float),
            (_, NumberRange::Complex(_)) => self.real().map(|real| Self::Complex(real, 0.0)),
            _ => None,
        }
    }
}

/// A real number, an imaginary one, or the sum of the two.
fn sum(text: &mut Cursor) -> Option<Number> {
    let first = term(text)?;
    let (Some(real), true) = (first.real(), text.rest().starts_with(['+', '-'])) else {
        return Some(first);
    };
    match term(text)? {
        Number::Complex(_, imaginary) => Some(Number::Complex(real, imaginary)),
        _ => None,
    }
}

fn term(text: &mut Cursor) -> Option<Number> {
    let rest = text.rest();
    let token = &rest[..term_length(rest)];
    text.eat(token);
    if let Some(imaginary) = token.strip_suffix('j') {
        Some(Number::Complex(0.0, imaginary.parse().ok()?))
    } else if token.trim_start_matches(['+', '-']).bytes().all(|byte| byte.is_ascii_digit()) {
        token.parse().ok().map(Number::Int)
    } else {
        token.parse().ok().map(Number::Float)
    }
}

/// Where a number ends. The dots of `0..9` and `9.permute(1,0)` are not part of one.
fn term_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let continues = |at: usize| match bytes[at] {
        b'+' | b'-' => at == 0 || matches!(bytes[at - 1], b'e' | b'E'),
        b'.' => !bytes.get(at + 1).is_some_and(|&next| next == b'.' || next.is_ascii_alphabetic()),
        byte => byte.is_ascii_alphanumeric(),
    };
    (0..bytes.len()).find(|&at| !continues(at)).unwrap_or(bytes.len())
}

/// The numbers that a dtype holds.
pub(super) enum NumberRange {
    Bool,
    Int(RangeInclusive<i64>),
    Float(FloatFormat),
    Complex(FloatFormat),
}

/// The limits of a binary floating-point type.
#[derive(Clone, Copy)]
pub(super) struct FloatFormat {
    /// Bits of significand, the implicit one included.
    pub digits: i32,
    /// The exponents of the normal numbers are `1 - max_exponent..=max_exponent`.
    pub max_exponent: i32,
}

impl NumberRange {
    pub fn of(dtype: DType) -> Self {
        let format = |digits, max_exponent| FloatFormat { digits, max_exponent };
        match dtype {
            DType::Bool => Self::Bool,
            DType::U8 => Self::Int(0..=u8::MAX.into()),
            DType::U16 => Self::Int(0..=u16::MAX.into()),
            DType::U32 => Self::Int(0..=u32::MAX.into()),
            DType::U64 => Self::Int(0..=i64::MAX),
            DType::I8 => Self::Int(i8::MIN.into()..=i8::MAX.into()),
            DType::I16 => Self::Int(i16::MIN.into()..=i16::MAX.into()),
            DType::I32 => Self::Int(i32::MIN.into()..=i32::MAX.into()),
            DType::I64 => Self::Int(i64::MIN..=i64::MAX),
            DType::F16 => Self::Float(format(11, 15)),
            DType::BF16 => Self::Float(format(8, 127)),
            DType::F32 => Self::Float(format(24, 127)),
            DType::F64 => Self::Float(format(53, 1023)),
            DType::C64 => Self::Complex(format(24, 127)),
            DType::C128 => Self::Complex(format(53, 1023)),
        }
    }
}
