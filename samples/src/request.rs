//! A case as record.py receives it.

use crate::SampledEntry;
use crate::case::{Case, CaseRole, scalar_of, storage_of};
use anyhow::Result;
use itertools::Itertools;
use opwright_codegen::model::Compare;
use opwright_codegen::samples::{Number, SampleArg, SampleTensor, Terms};
use opwright_codegen::schema::BaseType;
use opwright_ir::HostTensor;
use serde::Serialize;
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;

/// All that PyTorch needs in order to make a call.
#[derive(Serialize)]
pub struct TorchRequest<'a> {
    op: String,
    inputs: Vec<RequestTensor>,
    args: BTreeMap<&'a str, RequestArg<'a>>,
    /// The op that has no CPU kernel, and the expression that stands in for one.
    reference: Option<(String, &'a str)>,
    /// For an op from outside ATen that has a reference, and so needs no Python package.
    #[serde(skip_serializing_if = "Option::is_none")]
    schema: Option<String>,
}

#[derive(Serialize)]
struct RequestTensor {
    dtype: &'static str,
    bytes: Vec<u8>,
    sizes: Vec<i64>,
    strides: Vec<i64>,
    offset: i64,
    conjugated: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum RequestArg<'a> {
    /// `None` or a string.
    Plain(Option<&'a str>),
    Input(usize),
    List(Vec<RequestArg<'a>>),
    Number(RequestTensor),
    /// A number in a tensor's place.
    Wrapped(RequestTensor),
    Dtype(&'static str),
    Device(&'static str),
    /// An attribute of `torch`.
    Constant(&'static str),
}

impl<'a> TorchRequest<'a> {
    /// The request for one of an entry's cases.
    pub fn new(entry: &'a SampledEntry, case: &'a Case) -> Result<Self> {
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
    pub fn digest(&self, entry: &SampledEntry, role: CaseRole) -> Result<String> {
        let Terms { mutates, aliases, compare, .. } = &entry.terms;
        let role = match role {
            CaseRole::Sample => "Sample",
            CaseRole::Reject => "Reject",
            CaseRole::Derived => "Derived",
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

    fn argument(&mut self, value: &'a SampleArg, base: BaseType) -> Result<RequestArg<'a>> {
        Ok(match value {
            SampleArg::None => RequestArg::Plain(None),
            SampleArg::Str(text) => RequestArg::Plain(Some(text)),
            SampleArg::Number(number) if base == BaseType::Tensor => {
                RequestArg::Wrapped(boxed(*number)?)
            }
            SampleArg::Number(number) => RequestArg::Number(boxed(*number)?),
            SampleArg::DType(dtype) => RequestArg::Dtype(dtype.name()),
            SampleArg::MemoryFormat(format) => RequestArg::Constant(format.name()),
            SampleArg::Device => RequestArg::Device("cpu"),
            SampleArg::Layout => RequestArg::Constant("strided"),
            SampleArg::Tensor(tensor) => {
                self.inputs.push(input(tensor)?);
                RequestArg::Input(self.inputs.len() - 1)
            }
            SampleArg::List(items) => RequestArg::List(
                items.iter().map(|item| self.argument(item, base)).collect::<Result<_>>()?,
            ),
        })
    }
}

fn input(tensor: &SampleTensor) -> Result<RequestTensor> {
    Ok(RequestTensor {
        dtype: tensor.dtype.name(),
        bytes: storage_of(tensor)?.bytes().to_vec(),
        sizes: tensor.sizes.clone(),
        strides: tensor.strides.clone(),
        offset: tensor.offset,
        conjugated: tensor.conjugated,
    })
}

fn boxed(number: Number) -> Result<RequestTensor> {
    let scalar = scalar_of(number);
    let bytes = HostTensor::from_scalars(scalar.dtype(), &[], &[scalar])?.bytes().to_vec();
    let dtype = scalar.dtype().name();
    Ok(RequestTensor {
        dtype,
        bytes,
        sizes: Vec::new(),
        strides: Vec::new(),
        offset: 0,
        conjugated: false,
    })
}
