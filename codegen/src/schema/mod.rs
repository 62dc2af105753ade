//! PyTorch's schemas: a typed model that prints back the text it was parsed from, and ATen's dump.

mod cursor;
mod dump;
mod literal;
mod parse;
mod print;

pub(crate) use cursor::Cursor;
pub use dump::{ATEN, Autocast, CastPolicy, Dump, DumpedOp, aten};
pub use literal::{DType, DefaultValue, Literal, MemoryFormat};
pub use parse::SchemaError;

/// The signature of one overload.
#[derive(Clone, Debug, PartialEq)]
pub struct Schema {
    /// The overload's name.
    pub name: OpName,
    /// Its arguments, the positional ones first.
    pub args: Vec<Argument>,
    /// Its results.
    pub returns: Vec<Argument>,
}

impl Schema {
    /// The position of the first argument that is exactly one tensor.
    pub(crate) fn first_tensor(&self) -> Option<usize> {
        let tensor = Type { base: BaseType::Tensor, list: None, optional: false };
        self.args.iter().position(|arg| arg.ty == tensor)
    }

    /// Parses text such as `aten::relu(Tensor self) -> Tensor`. The namespace can be left out.
    pub fn parse(text: &str) -> Result<Self, SchemaError> {
        parse::schema(text)
    }

    /// The position of the argument with this name.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.args.iter().position(|arg| arg.name == name)
    }

    /// The position of the argument that is an offset from the start of a storage, as in
    /// `as_strided`. A schema marks that only by its name.
    pub fn storage_offset(&self) -> Option<usize> {
        self.position("storage_offset")
    }
}

/// The name of an overload, which prints as `aten::add.Tensor`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct OpName {
    /// `aten`. Empty if the text had none.
    pub namespace: String,
    /// `add`.
    pub base: String,
    /// `Tensor`. Empty for the default overload.
    pub overload: String,
}

/// An argument or a result.
#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    /// Empty for a result that has no name.
    pub name: String,
    /// Its type.
    pub ty: Type,
    /// What it shares storage with.
    pub alias: Option<Alias>,
    /// The value that it takes when it is left out.
    pub default: Option<DefaultValue>,
    /// Whether it follows the `*`.
    pub keyword_only: bool,
}

impl Argument {
    /// Whether the schema says that the op writes to it.
    pub fn is_written(&self) -> bool {
        self.alias.as_ref().is_some_and(|alias| alias.writes)
    }

    /// Whether it is one of the destinations of an `out=` overload.
    pub fn is_out(&self) -> bool {
        self.keyword_only && self.is_written()
    }
}

/// An annotation such as the `(a!)` in `Tensor(a!)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Alias {
    /// Tensors in one set share a storage. Empty in the short form, `Tensor!`.
    pub set: String,
    /// `!`: the op writes to the tensor.
    pub writes: bool,
    /// `-> *`: its aliases end up in a list.
    pub escapes: bool,
}

/// A type such as `Tensor?[]` or `int[2]?`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    /// The type of the value, or of each item of a list.
    pub base: BaseType,
    /// Present if this is a list.
    pub list: Option<List>,
    /// Whether the whole value can be `None`.
    pub optional: bool,
}

/// What a list type says beyond the type of its items.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct List {
    /// The length to which a single number is repeated. It does not bind a list.
    pub length: Option<usize>,
    /// Whether an item can be `None`.
    pub optional_items: bool,
}

/// Defines an enum of words, with the way to and from their text.
macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $(#[doc = concat!("`", $text, "`")] $variant,)*
        }

        impl $name {
            /// Every variant.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// How it is spelled.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }

            /// The variant that is spelled so.
            pub fn from_name(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|word| word.name() == name)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.name())
            }
        }
    };
}
use words;

words! {
    /// A type that is neither a list nor optional.
    BaseType {
        Tensor = "Tensor",
        Scalar = "Scalar",
        Bool = "bool",
        SymBool = "SymBool",
        Int = "int",
        SymInt = "SymInt",
        Float = "float",
        Str = "str",
        ScalarType = "ScalarType",
        MemoryFormat = "MemoryFormat",
        Layout = "Layout",
        Device = "Device",
        Generator = "Generator",
        Storage = "Storage",
        Stream = "Stream",
        QScheme = "QScheme",
        TensorDict = "Dict(Tensor, Tensor)",
        CellParams = "__torch__.torch.classes.rnn.CellParamsBase",
    }
}

#[cfg(test)]
mod tests;
