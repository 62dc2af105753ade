//! How to call an exported module. docs/export.md describes its JSON.

use opwright_ir::DType;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// All that a caller must know of an exported module.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Manifest {
    /// The version of this layout.
    pub format_version: u64,
    /// The kind of device that the module was made for: `cpu` or `accelerator`.
    pub target: String,
    /// The compile options with which XLA keeps the module's arithmetic as it is written.
    pub xla_options: BTreeMap<String, serde_json::Value>,
    /// In the order of `main`.
    pub arguments: Vec<Argument>,
    /// In the order of `main`.
    pub results: Vec<Output>,
    /// The conditions on values that the module tests.
    pub checks: Vec<Check>,
    /// The inputs that are integers, with the values that the module was made for.
    pub fixed_inputs: BTreeMap<String, i64>,
}

/// One argument of `main`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Argument {
    /// No other argument has it.
    pub name: String,
    /// Where its value comes from.
    pub kind: ArgumentKind,
    /// As PyTorch and NumPy name it, such as `float32`.
    pub dtype: String,
    /// Its sizes.
    pub shape: Vec<i64>,
}

/// Where an argument's value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ArgumentKind {
    /// The model's input of this name.
    Input,
    /// The tensor of this name among the weights.
    Weight,
    /// Any integer, which decides the random numbers.
    Seed,
}

/// One result of `main`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Output {
    /// No other result has it.
    pub name: String,
    /// What it is.
    pub kind: OutputKind,
    /// As PyTorch and NumPy name it, such as `float32`.
    pub dtype: String,
    /// Its sizes.
    pub shape: Vec<i64>,
}

/// What a result is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum OutputKind {
    /// One of the model's outputs.
    Output,
    /// The value of the weight of this name for the next call.
    Weight,
    /// Two integers: the number of the first check that failed, or 0, and a value at which it did.
    Check,
}

/// A condition on values. If it fails, the module's other results mean nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Check {
    /// Its place in the list, from 1.
    pub number: usize,
    /// The op that makes it.
    pub op: String,
    /// What is wrong if it fails. A `{}` stands for the offending value.
    pub message: String,
    /// The model's line, its module and the graph's node.
    pub called_from: String,
}

/// Read before the rest, which another format may lay out in any way.
#[derive(Deserialize)]
struct Versioned {
    format_version: u64,
}

impl Manifest {
    pub(crate) const FORMAT_VERSION: u64 = 1;

    /// Reads a manifest's JSON, or says what is wrong with it.
    #[doc(hidden)]
    pub fn parse(json: &str) -> Result<Self, String> {
        let fault = |error| format!("not the manifest of an export ({error}).");
        let Versioned { format_version } = serde_json::from_str(json).map_err(fault)?;
        if format_version > Self::FORMAT_VERSION {
            return Err(format!(
                "the manifest has format {format_version}, which is newer than the format {} that \
                 this opwright reads. Update opwright.",
                Self::FORMAT_VERSION
            ));
        }
        serde_json::from_str(json).map_err(fault)
    }
}

pub(crate) fn dtype_name(dtype: DType) -> String {
    let short = dtype.to_string();
    let (letters, bits) = short.split_at(short.find(char::is_numeric).unwrap_or(short.len()));
    let word = match letters {
        "u" => "uint",
        "i" => "int",
        "f" => "float",
        "bf" => "bfloat",
        "c" => "complex",
        whole => whole,
    };
    format!("{word}{bits}")
}
