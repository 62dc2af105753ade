//! A case as record.py receives it.

use crate::Entry;
use crate::case::{Case, Role, scalar_of, storage_of};
use anyhow::Result;
use itertools::Itertools;
use opwright_codegen::model::Compare;
use opwright_codegen::samples::{Number, SampleTensor, Terms, Value};
use opwright_codegen::schema::BaseType;
use opwright_ir::HostTensor;
use serde::Serialize;
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;

/// All that PyTorch needs in order to make a call.
#[derive(Serialize)]
pub struct Request<'a> {
    op: String,
    inputs: Vec<Input>,
    args: BTreeMap<&'a str, Argument<'a>>,
    /// The op that has no CPU kernel, and the expression that stands in for one.
    reference: Option<(String, &'a str)>,
    /// For an op from outside ATen that has a reference, and so needs no Python package.
    #[serde(skip_serializing_if = "Option::is_none")]
    schema: Option<String>,
}

#[derive(Serialize)]
struct Input {
    dtype: &'static str,
    bytes: Vec<u8>,
    sizes: Vec<i64>,
    strides: Vec<i64>,
    offset: i64,
    conjugated: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Argument<'a> {
    /// `None` or a string.
    Plain(Option<&'a str>),
    Input(usize),
    List(Vec<Argument<'a>>),
    Number(Input),
    /// A number in a tensor's place.
    Wrapped(Input),
    Dtype(&'static str),
    Device(&'static str),
    /// An attribute of `torch`.
    Constant(&'static str),
}

impl<'a> Request<'a> {
    /// The request for one of an entry's cases.
    pub fn new(entry: &'a Entry, case: &'a Case) -> Result<Self> {
        let reference =
            entry.terms.reference.as_deref().map(|code| (entry.schema.name.to_string(), code));
        let op = case.schema.name.to_string();
        let is_outside = entry.schema.name.namespace != "aten";
        let schema = (is_outside && reference.is_some()).then(|| entry.schema.to_string());
        let mut request = Self { op, inputs: Vec::new(), args: BTreeMap::new(), reference, schema };
        for (arg, value) in case.given() {
            let argument = request.argument(value, arg.ty.base)?;
            request.args.insert(&arg.name, argument);
        }
        Ok(request)
    }

    /// A hash of this call, and of all that decides what is kept of the answer. Recordings hold it,
    /// so what is hashed must never change: a new field is left out of the JSON where it is unused.
    pub fn digest(&self, entry: &Entry, role: Role) -> Result<String> {
        let Terms { mutates, aliases, compare, .. } = &entry.terms;
        let role = match role {
            Role::Sample => "Sample",
            Role::Reject => "Reject",
            Role::Derived => "Derived",
        };
        let compare = match compare {
            Compare::Values => "Values",
            Compare::Statistics => "Statistics",
            Compare::Magnitudes => "Magnitudes",
            Compare::Metadata => "Metadata",
        };
        let quoted = |names: &[String]| names.iter().map(|name| format!("\"{name}\"")).join(", ");
        let terms = format!("({role}, {compare}, [{}], [{}])", quoted(mutates), quoted(aliases));
        Ok(format!("{:.12x}", Sha256::digest(serde_json::to_vec(&(self, terms))?)))
    }

    fn argument(&mut self, value: &'a Value, base: BaseType) -> Result<Argument<'a>> {
        Ok(match value {
            Value::None => Argument::Plain(None),
            Value::Str(text) => Argument::Plain(Some(text)),
            Value::Number(number) if base == BaseType::Tensor => Argument::Wrapped(boxed(*number)?),
            Value::Number(number) => Argument::Number(boxed(*number)?),
            Value::DType(dtype) => Argument::Dtype(dtype.name()),
            Value::MemoryFormat(format) => Argument::Constant(format.name()),
            Value::Device => Argument::Device("cpu"),
            Value::Layout => Argument::Constant("strided"),
            Value::Tensor(tensor) => {
                self.inputs.push(input(tensor)?);
                Argument::Input(self.inputs.len() - 1)
            }
            Value::List(items) => Argument::List(
                items.iter().map(|item| self.argument(item, base)).collect::<Result<_>>()?,
            ),
        })
    }
}

fn input(tensor: &SampleTensor) -> Result<Input> {
    Ok(Input {
        dtype: tensor.dtype.name(),
        bytes: storage_of(tensor)?.bytes().to_vec(),
        sizes: tensor.sizes.clone(),
        strides: tensor.strides.clone(),
        offset: tensor.offset,
        conjugated: tensor.conjugated,
    })
}

fn boxed(number: Number) -> Result<Input> {
    let scalar = scalar_of(number);
    let bytes = HostTensor::from_scalars(scalar.dtype(), &[], &[scalar])?.bytes().to_vec();
    let dtype = scalar.dtype().name();
    Ok(Input { dtype, bytes, sizes: Vec::new(), strides: Vec::new(), offset: 0, conjugated: false })
}
