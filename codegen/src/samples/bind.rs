//! Matches written arguments to a schema's, as a Python call does, and checks their types.

use super::parse::WrittenArgument;
use super::{Number, SampleArg, SampleError};
use crate::fault::suggest;
use crate::schema::{BaseType, DType, Literal, Schema, Type};
use itertools::Itertools;

/// `end` is the offset at which a missing argument is reported.
pub(super) fn bind(
    written: Vec<WrittenArgument>,
    schema: &Schema,
    end: usize,
) -> Result<Vec<Option<SampleArg>>, SampleError> {
    let mut bound = vec![None; schema.args.len()];
    let mut after_keyword = false;
    for (index, WrittenArgument { offset, keyword, value }) in written.into_iter().enumerate() {
        let fault = |message: String| SampleError::at(offset, message);
        let position = match keyword {
            Some(name) => by_name(schema, name),
            None if after_keyword => Err("a positional argument follows a named one".to_owned()),
            None => by_position(schema, index),
        };
        after_keyword |= keyword.is_some();
        let position = position.map_err(fault)?;
        let (name, ty) = (&schema.args[position].name, schema.args[position].ty);
        let value =
            value.as_type(ty).ok_or_else(|| fault(format!("`{name}` must be of type `{ty}`")));
        if bound[position].replace(value?).is_some() {
            return Err(fault(format!("`{name}` is given twice")));
        }
    }
    let mut slots = schema.args.iter().zip(&bound);
    match slots.find(|(arg, value)| value.is_none() && arg.default.is_none()) {
        Some((arg, _)) => Err(SampleError::at(end, format!("the argument `{arg}` is missing"))),
        None => Ok(bound),
    }
}

fn by_name(schema: &Schema, name: &str) -> Result<usize, String> {
    schema.position(name).ok_or_else(|| {
        let names = schema.args.iter().map(|arg| &arg.name);
        let all = format!("the arguments are {}", names.clone().format(", "));
        format!("there is no argument `{name}`; {}", suggest(name, names, &all))
    })
}

fn by_position(schema: &Schema, index: usize) -> Result<usize, String> {
    match schema.args.get(index) {
        Some(arg) if arg.keyword_only => Err(format!("write `{}=`: it is keyword-only", arg.name)),
        Some(_) => Ok(index),
        None => Err(format!("`{}` takes no further argument", schema.name)),
    }
}

impl SampleArg {
    /// This value as an argument of type `ty`, if PyTorch takes it for one: `1` is a `float`, and
    /// is `[1, 1]` as an `int[2]`.
    pub fn as_type(&self, ty: Type) -> Option<Self> {
        let (list, items) = match (self, ty.list) {
            (Self::None, _) => return ty.optional.then_some(Self::None),
            (_, None) => return self.as_base(ty.base),
            (Self::List(items), Some(list)) => (list, items.clone()),
            (_, Some(list)) => (list, vec![self.clone(); list.length?]),
        };
        let item = |item: &Self| match item {
            Self::None => list.optional_items.then_some(Self::None),
            Self::Number(_) if ty.base == BaseType::Tensor => None,
            _ => item.as_base(ty.base),
        };
        items.iter().map(item).collect::<Option<_>>().map(Self::List)
    }

    fn as_base(&self, base: BaseType) -> Option<Self> {
        let element = |number: &Number, dtype| number.as_element(dtype).map(Self::Number);
        match (self, base) {
            (Self::Number(number), BaseType::Bool | BaseType::SymBool) => {
                element(number, DType::Bool)
            }
            (Self::Number(number), BaseType::Int | BaseType::SymInt) => element(number, DType::I64),
            (Self::Number(number), BaseType::Float) => element(number, DType::F64),
            (Self::Number(_), BaseType::Scalar | BaseType::Tensor)
            | (Self::Tensor(_), BaseType::Tensor)
            | (Self::Str(_), BaseType::Str)
            | (Self::DType(_), BaseType::ScalarType)
            | (Self::MemoryFormat(_), BaseType::MemoryFormat)
            | (Self::Device, BaseType::Device)
            | (Self::Layout, BaseType::Layout) => Some(self.clone()),
            _ => None,
        }
    }
}

impl From<&Literal> for SampleArg {
    fn from(literal: &Literal) -> Self {
        let int = |&int: &i64| Self::Number(Number::Int(int));
        match literal {
            Literal::None => Self::None,
            Literal::Bool(flag) => Self::Number(Number::Bool(*flag)),
            Literal::Int(value) => int(value),
            Literal::Float(float) => Self::Number(Number::Float(*float)),
            Literal::Str(text) => Self::Str(text.clone()),
            Literal::Ints(ints) => Self::List(ints.iter().map(int).collect()),
            Literal::DType(dtype) => Self::DType(*dtype),
            Literal::MemoryFormat(format) => Self::MemoryFormat(*format),
        }
    }
}
