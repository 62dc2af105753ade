//! Element types, and PyTorch's rules for combining them.

use std::fmt;

/// The type of a tensor's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum DType {
    Bool,
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F16,
    BF16,
    F32,
    F64,
    /// Two `f32`s.
    C64,
    /// Two `f64`s.
    C128,
}

/// The kinds of dtype, in the order in which they promote.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub enum Category {
    Bool,
    Int,
    Float,
    Complex,
}

impl DType {
    /// Every dtype.
    pub const ALL: &[DType] = {
        use DType::*;
        &[Bool, U8, U16, U32, U64, I8, I16, I32, I64, F16, BF16, F32, F64, C64, C128]
    };

    fn describe(self) -> (&'static str, Category, usize) {
        match self {
            Self::Bool => ("bool", Category::Bool, 1),
            Self::U8 => ("u8", Category::Int, 1),
            Self::U16 => ("u16", Category::Int, 2),
            Self::U32 => ("u32", Category::Int, 4),
            Self::U64 => ("u64", Category::Int, 8),
            Self::I8 => ("i8", Category::Int, 1),
            Self::I16 => ("i16", Category::Int, 2),
            Self::I32 => ("i32", Category::Int, 4),
            Self::I64 => ("i64", Category::Int, 8),
            Self::F16 => ("f16", Category::Float, 2),
            Self::BF16 => ("bf16", Category::Float, 2),
            Self::F32 => ("f32", Category::Float, 4),
            Self::F64 => ("f64", Category::Float, 8),
            Self::C64 => ("c64", Category::Complex, 8),
            Self::C128 => ("c128", Category::Complex, 16),
        }
    }

    /// The name that the registry and messages use, such as `f32`.
    pub fn name(self) -> &'static str {
        self.describe().0
    }

    /// The dtype with this [`name`](Self::name).
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|dtype| dtype.name() == name)
    }

    /// Whether this is bool, an integer, a float or a complex number.
    pub fn category(self) -> Category {
        self.describe().1
    }

    /// The size of one element, in bytes.
    pub fn bytes(self) -> usize {
        self.describe().2
    }

    /// Whether this is `bool`.
    pub fn is_bool(self) -> bool {
        self == Self::Bool
    }

    /// Whether this is a signed or unsigned integer.
    pub fn is_int(self) -> bool {
        self.category() == Category::Int
    }

    /// Whether this is an unsigned integer.
    pub fn is_unsigned(self) -> bool {
        matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    /// Whether this is an integer or `bool`.
    pub fn is_integral(self) -> bool {
        self.category() <= Category::Int
    }

    /// Whether this is a real floating-point type.
    pub fn is_float(self) -> bool {
        self.category() == Category::Float
    }

    /// Whether this is a complex type.
    pub fn is_complex(self) -> bool {
        self.category() == Category::Complex
    }

    /// The dtype that arithmetic runs in: `f32` for `f16` and `bf16`, else this one.
    pub fn widened(self) -> Self {
        if matches!(self, Self::F16 | Self::BF16) { Self::F32 } else { self }
    }

    /// The dtype of a complex number's parts, or this one if it is not complex.
    pub fn real(self) -> Self {
        match self {
            Self::C64 => Self::F32,
            Self::C128 => Self::F64,
            other => other,
        }
    }

    /// The complex dtype whose parts can hold this one.
    pub fn complex(self) -> Self {
        if self.real() == Self::F64 { Self::C128 } else { Self::C64 }
    }

    /// Whether PyTorch writes a result of this dtype into a tensor of `target`.
    pub fn can_cast_to(self, target: Self) -> bool {
        self.category() <= target.category()
    }

    /// The smallest dtype that holds both, as `torch.promote_types` gives it. The unsigned
    /// integers above `u8` have none with other integers.
    pub fn promote(self, other: Self) -> Option<Self> {
        let rank = |dtype: Self| (dtype.category(), dtype.bytes());
        let (low, high) = if rank(self) <= rank(other) { (self, other) } else { (other, self) };
        let is_wide_unsigned = |dtype: Self| dtype.is_unsigned() && dtype != Self::U8;
        match (low, high) {
            _ if low == high => Some(low),
            _ if !high.is_float() && (is_wide_unsigned(low) || is_wide_unsigned(high)) => None,
            (Self::U8, Self::I8) | (Self::I8, Self::U8) => Some(Self::I16),
            (Self::F16, Self::BF16) | (Self::BF16, Self::F16) => Some(Self::F32),
            (Self::F64, Self::C64) => Some(Self::C128),
            _ => Some(high),
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
