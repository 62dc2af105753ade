//! Python numbers.

use crate::{Category, DType};
use std::fmt;
use std::hash::{Hash, Hasher};

/// A Python number, as ATen's `Scalar` holds it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Scalar {
    Bool(bool),
    Int(i64),
    Float(f64),
    /// The real and the imaginary part.
    Complex(f64, f64),
}

impl Scalar {
    /// The dtype that holds any number of this kind: `bool`, `i64`, `f64` or `c128`.
    pub fn dtype(self) -> DType {
        match self {
            Self::Bool(_) => DType::Bool,
            Self::Int(_) => DType::I64,
            Self::Float(_) => DType::F64,
            Self::Complex(..) => DType::C128,
        }
    }

    /// The real part.
    #[inline]
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Bool(flag) => f64::from(flag),
            Self::Int(int) => int as f64,
            Self::Float(real) | Self::Complex(real, _) => real,
        }
    }

    /// The real part, rounded towards zero.
    #[inline]
    pub fn to_i64(self) -> i64 {
        match self {
            Self::Int(int) => int,
            other => other.to_f64() as i64,
        }
    }

    /// Whether this differs from zero.
    #[inline]
    pub fn to_bool(self) -> bool {
        self.to_f64() != 0.0 || self.imaginary() != 0.0
    }

    /// The imaginary part.
    pub fn imaginary(self) -> f64 {
        if let Self::Complex(_, imaginary) = self { imaginary } else { 0.0 }
    }

    /// This number as one of another kind.
    pub fn to_category(self, category: Category) -> Self {
        match category {
            Category::Bool => Self::Bool(self.to_bool()),
            Category::Int => Self::Int(self.to_i64()),
            Category::Float => Self::Float(self.to_f64()),
            Category::Complex => Self::Complex(self.to_f64(), self.imaginary()),
        }
    }
}

/// By bits, so that a cache key tells `0.0` from `-0.0`.
impl Hash for Scalar {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.dtype().hash(state);
        (self.to_i64(), self.to_f64().to_bits(), self.imaginary().to_bits()).hash(state);
    }
}

impl From<bool> for Scalar {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<i64> for Scalar {
    fn from(int: i64) -> Self {
        Self::Int(int)
    }
}

impl From<f64> for Scalar {
    fn from(float: f64) -> Self {
        Self::Float(float)
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(flag) => write!(f, "{flag}"),
            Self::Int(int) => write!(f, "{int}"),
            Self::Float(float) => write!(f, "{float:?}"),
            Self::Complex(real, imaginary) => write!(f, "{real:?}{imaginary:+?}j"),
        }
    }
}
