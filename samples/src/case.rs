//! One call, which PyTorch answers once and opwright answers in every test run.

use crate::entry::short_name;
use crate::spelling::in_full;
use anyhow::{Context, Result};
use itertools::Itertools;
use opwright_codegen::samples::{Number, SampleArg, SampleTensor};
use opwright_codegen::schema::{self, Argument, Schema};
use opwright_ir::{DType, HostTensor, Scalar};

/// A call of an entry's op, or of one of its forms.
#[derive(Clone, Debug)]
pub struct Case<'a> {
    /// The overload that is called.
    pub schema: &'a Schema,
    /// One for each of the schema's arguments. `None` is left to its default.
    pub args: Vec<Option<SampleArg>>,
    /// The sample that it comes from.
    pub sample: &'a str,
    /// What was added to the sample for this form, such as `, out=f32[0]`.
    pub addition: String,
    /// What PyTorch must do with it.
    pub role: CaseRole,
    /// With a wider `out`, the dtype in which the result is computed. Its tolerance applies.
    pub computed_in: Option<DType>,
}

/// Where a case comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CaseRole {
    /// PyTorch must accept it.
    Sample,
    /// PyTorch must raise.
    Reject,
    /// A sample adapted to a derived form. PyTorch may accept or refuse it, and opwright must do
    /// the same.
    Derived,
}

impl Case<'_> {
    /// The overload and the sample, such as `add.out: f32[2], f32[2], out=f32[0]`.
    pub fn label(&self) -> String {
        format!("{}: {}{}", short_name(&self.schema.name), self.sample, self.addition)
    }

    /// The arguments as they are passed, in the form of a sample.
    pub fn arguments(&self) -> String {
        self.given().map(|(arg, value)| format!("{}={}", arg.name, in_full(value))).join(", ")
    }

    /// The arguments that are given.
    pub fn given(&self) -> impl Iterator<Item = (&Argument, &SampleArg)> {
        self.schema
            .args
            .iter()
            .zip(&self.args)
            .filter_map(|(arg, value)| Some((arg, value.as_ref()?)))
    }

    /// Each tensor with the argument that holds it. A recording refers to them by this order.
    pub fn inputs(&self) -> impl Iterator<Item = (&Argument, &SampleTensor)> {
        self.given().flat_map(|(arg, value)| value.tensors().map(move |tensor| (arg, tensor)))
    }
}

/// The storage behind a sample's tensor.
pub fn storage_of(tensor: &SampleTensor) -> Result<HostTensor> {
    let scalars: Vec<Scalar> = tensor.storage().into_iter().map(scalar_of).collect();
    Ok(HostTensor::from_scalars(dtype_of(tensor.dtype)?, &tensor.storage_sizes, &scalars)?)
}

/// The runtime's form of one of the generator's dtypes.
pub fn dtype_of(dtype: schema::DType) -> Result<DType> {
    dtype_named(dtype.name())
}

/// The dtype with this name.
pub fn dtype_named(name: &str) -> Result<DType> {
    DType::from_name(name).with_context(|| format!("opwright has no dtype {name}"))
}

/// The runtime's form of one of the generator's numbers.
pub fn scalar_of(number: Number) -> Scalar {
    match number {
        Number::Bool(flag) => Scalar::Bool(flag),
        Number::Int(int) => Scalar::Int(int),
        Number::Float(float) => Scalar::Float(float),
        Number::Complex(real, imaginary) => Scalar::Complex(real, imaginary),
    }
}
