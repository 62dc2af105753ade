//! From a schema's text to its model.

use super::{Alias, Argument, BaseType, Cursor, List, OpName, Schema, Type};
use super::{DType, DefaultValue, Literal, MemoryFormat};
use crate::limits;

/// Why a text is no schema.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct SchemaError {
    /// The byte offset of the fault in the text.
    pub offset: usize,
    /// What is wrong there.
    pub message: String,
}

type Result<T> = std::result::Result<T, SchemaError>;

pub(super) fn schema(text: &str) -> Result<Schema> {
    limits::check_length("a schema", text, limits::SCHEMA_BYTES)
        .map_err(|message| SchemaError { offset: 0, message })?;
    let text = &mut Cursor::new(text);
    let name = op_name(text)?;
    let args = arguments(text)?;
    expect(text, "->")?;
    let returns = if text.eat("(") { until(text, ")", result)? } else { vec![result(text)?] };
    if !text.rest().is_empty() {
        return Err(unexpected(text, "the end of the schema"));
    }
    Ok(Schema { name, args, returns })
}

fn unexpected(text: &Cursor, wanted: &str) -> SchemaError {
    SchemaError { offset: text.offset(), message: text.expected(wanted) }
}

fn expect(text: &mut Cursor, token: &str) -> Result<()> {
    if text.eat(token) { Ok(()) } else { Err(unexpected(text, &format!("`{token}`"))) }
}

fn identifier(text: &mut Cursor, what: &str) -> Result<String> {
    if !text.rest().starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
        return Err(unexpected(text, what));
    }
    Ok(text.word().to_owned())
}

/// Items between commas, up to and including `close`.
fn until<T>(
    text: &mut Cursor,
    close: &str,
    mut item: impl FnMut(&mut Cursor) -> Result<T>,
) -> Result<Vec<T>> {
    let mut items = Vec::new();
    while !text.eat(close) {
        if !items.is_empty() && !text.eat(",") {
            return Err(unexpected(text, &format!("`,` or `{close}`")));
        }
        items.push(item(text)?);
    }
    Ok(items)
}

fn op_name(text: &mut Cursor) -> Result<OpName> {
    let first = identifier(text, "the op's name")?;
    let (namespace, base) = match text.eat("::") {
        true => (first, identifier(text, "the op's name")?),
        false => (String::new(), first),
    };
    let overload = if text.eat(".") { identifier(text, "an overload")? } else { String::new() };
    Ok(OpName { namespace, base, overload })
}

fn arguments(text: &mut Cursor) -> Result<Vec<Argument>> {
    expect(text, "(")?;
    let mut keyword_only = false;
    let mut names = Vec::new();
    until(text, ")", |text| {
        if !keyword_only && text.eat("*") {
            expect(text, ",")?;
            keyword_only = true;
        }
        let (ty, alias) = annotated_type(text)?;
        let offset = text.offset();
        let name = identifier(text, "the argument's name")?;
        if names.contains(&name) {
            return Err(SchemaError {
                offset,
                message: format!("two arguments are named `{name}`"),
            });
        }
        names.push(name.clone());
        let default = text.eat("=").then(|| default(text, ty)).transpose()?;
        Ok(Argument { name, ty, alias, default, keyword_only })
    })
}

fn result(text: &mut Cursor) -> Result<Argument> {
    let (ty, alias) = annotated_type(text)?;
    Ok(Argument { name: text.word().to_owned(), ty, alias, default: None, keyword_only: false })
}

fn annotated_type(text: &mut Cursor) -> Result<(Type, Option<Alias>)> {
    let base = base_type(text)?;
    let alias = alias(text)?;
    let optional = text.eat("?");
    if !text.eat("[") {
        return Ok((Type { base, list: None, optional }, alias));
    }
    let mut ahead = *text;
    let length = ahead.word().parse::<u8>().ok().inspect(|_| *text = ahead).map(usize::from);
    expect(text, "]")?;
    let list = Some(List { length, optional_items: optional });
    Ok((Type { base, list, optional: text.eat("?") }, alias))
}

fn base_type(text: &mut Cursor) -> Result<BaseType> {
    let continues = |rest: &str| rest.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
    let is_next = |base: &&BaseType| {
        text.rest().strip_prefix(base.name()).is_some_and(|rest| !continues(rest))
    };
    let base = *BaseType::ALL.iter().find(is_next).ok_or_else(|| unexpected(text, "a type"))?;
    text.eat(base.name());
    Ok(base)
}

fn alias(text: &mut Cursor) -> Result<Option<Alias>> {
    if !text.eat("(") {
        return Ok(text.eat("!").then(|| Alias {
            set: String::new(),
            writes: true,
            escapes: false,
        }));
    }
    let set = identifier(text, "an alias set")?;
    let (writes, escapes) = (text.eat("!"), text.eat("->"));
    if escapes {
        expect(text, "*")?;
    }
    expect(text, ")")?;
    Ok(Some(Alias { set, writes, escapes }))
}

fn default(text: &mut Cursor, ty: Type) -> Result<DefaultValue> {
    let start = *text;
    let value = literal(text, ty);
    let value = value.ok_or_else(|| unexpected(&start, &format!("a default of type `{ty}`")))?;
    Ok(DefaultValue { value, text: text.since(start.offset()).to_owned() })
}

fn atom<'a>(text: &mut Cursor<'a>) -> &'a str {
    text.take_while(|c| c.is_ascii_alphanumeric() || "_+-.".contains(c))
}

fn literal(text: &mut Cursor, ty: Type) -> Option<Literal> {
    if text.eat("None") {
        return ty.optional.then_some(Literal::None);
    }
    match (ty.base, ty.list) {
        (BaseType::Int | BaseType::SymInt, Some(list)) => ints(text, list).map(Literal::Ints),
        (_, Some(_)) => None,
        (BaseType::Str, None) => text.quoted().map(Literal::Str),
        (base, None) => single(atom(text), base),
    }
}

fn ints(text: &mut Cursor, list: List) -> Option<Vec<i64>> {
    let int = |text: &mut Cursor| atom(text).parse().map_err(|_| unexpected(text, "an integer"));
    if text.eat("[") {
        until(text, "]", int).ok()
    } else {
        Some(vec![int(text).ok()?; list.length?])
    }
}

fn single(atom: &str, base: BaseType) -> Option<Literal> {
    use BaseType::{Bool, Float, Int, Scalar, SymBool, SymInt};
    match (base, atom) {
        (Bool | SymBool | Scalar, "True" | "False") => Some(Literal::Bool(atom == "True")),
        // `at::Reduction::Mean`, the one enumerator that a schema can name.
        (Int, "Mean") => Some(Literal::Int(1)),
        (Int | SymInt, _) => atom.parse().ok().map(Literal::Int),
        (Float, _) => atom.parse().ok().map(Literal::Float),
        (Scalar, _) => single(atom, SymInt).or_else(|| single(atom, Float)),
        (BaseType::ScalarType, _) => DType::from_schema(atom).map(Literal::DType),
        (BaseType::MemoryFormat, _) => MemoryFormat::from_schema(atom).map(Literal::MemoryFormat),
        _ => None,
    }
}
