//! The constants that a schema gives as defaults.

use super::words;

/// An argument's default. It prints as it was written.
#[derive(Clone, Debug, PartialEq)]
pub struct DefaultValue {
    /// Its meaning for the argument's type: `int[2] x=1` is `Ints([1, 1])`, and `ScalarType x=4`
    /// is `DType(I64)`.
    pub value: Literal,
    pub(super) text: String,
}

/// A constant.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Literal {
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(String),
    Ints(Vec<i64>),
    DType(DType),
    MemoryFormat(MemoryFormat),
}

words! {
    /// The type of a tensor's elements.
    DType {
        Bool = "bool",
        U8 = "u8",
        U16 = "u16",
        U32 = "u32",
        U64 = "u64",
        I8 = "i8",
        I16 = "i16",
        I32 = "i32",
        I64 = "i64",
        F16 = "f16",
        BF16 = "bf16",
        F32 = "f32",
        F64 = "f64",
        C64 = "c64",
        C128 = "c128",
    }
}

impl DType {
    /// The dtype that a schema writes as c10's number or as a word.
    pub(super) fn from_schema(text: &str) -> Option<Self> {
        Some(match text {
            "3" | "int" => Self::I32,
            "4" | "long" => Self::I64,
            "5" | "half" => Self::F16,
            "6" | "float" => Self::F32,
            "7" | "double" => Self::F64,
            "11" | "bool" => Self::Bool,
            _ => return None,
        })
    }
}

words! {
    /// An order of a tensor's axes in memory. The variants are in the order of c10's numbers.
    MemoryFormat {
        Contiguous = "contiguous_format",
        Preserve = "preserve_format",
        ChannelsLast = "channels_last",
        ChannelsLast3d = "channels_last_3d",
    }
}

impl MemoryFormat {
    /// The format that a schema writes as c10's number or as a word.
    pub(super) fn from_schema(text: &str) -> Option<Self> {
        match text.parse::<usize>() {
            Ok(number) => Self::ALL.get(number).copied(),
            Err(_) => Self::from_name(text),
        }
    }
}
