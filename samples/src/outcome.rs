//! What PyTorch did with a case, as a recording holds it.

use crate::case::scalar_of;
use anyhow::{Context, Result};
use itertools::Itertools;
use opwright_codegen::samples::Number;
use opwright_ir::{DType, HostTensor, Scalar};
use serde::{Deserialize, Serialize};

/// How many equal parts the quantiles of a random tensor cut it into.
const PARTS: usize = 16;

/// PyTorch's answer to one call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RecordedOutcome {
    /// The start of its message, which is for the reader and is not compared.
    Raised(String),
    /// It accepted the call.
    Returned(Returned),
}

/// The effects of a call that was accepted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Returned {
    /// One for each of the schema's returns.
    pub results: Vec<Item<RecordedTensor>>,
    /// The inputs that the op may write to. Every other one kept its bytes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub written: Vec<MutatedInput>,
}

/// One result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Item<T> {
    /// An absent tensor.
    None,
    /// A Python number, held as a 0-d tensor.
    Number(T),
    /// A dtype, by name.
    Dtype(String),
    /// A tensor.
    Tensor(T),
    /// A list of numbers or tensors.
    List(Vec<Item<T>>),
}

impl<T> Item<T> {
    /// The items of a list, or else this one alone.
    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { std::slice::from_ref(self) }
    }

    /// The tensors in this result.
    pub fn tensors(&self) -> impl Iterator<Item = &T> {
        self.items().iter().filter_map(|item| match item {
            Self::Tensor(tensor) => Some(tensor),
            _ => None,
        })
    }
}

/// A tensor that PyTorch returned.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordedTensor {
    pub dtype: String,
    pub sizes: Vec<i64>,
    pub strides: Vec<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub alias: Option<RecordedAlias>,
    /// In row-major order. Absent where they are undefined.
    #[serde(flatten)]
    pub values: Option<Values>,
}

/// Where a result lies in an input's storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordedAlias {
    /// The input's place among the call's tensors.
    pub input: usize,
    /// The result's storage offset.
    pub offset: i64,
}

/// An input after the call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MutatedInput {
    /// Its place among the call's tensors.
    pub input: usize,
    /// Its whole storage. Absent where that is undefined, or where a result shows all of it.
    #[serde(flatten)]
    pub values: Option<Values>,
}

/// What is recorded of a tensor's elements. The numbers are a space-separated string, since JSON
/// has no NaN.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Values {
    /// Every one.
    Elements(String),
    /// The magnitude of every one.
    Magnitudes(String),
    /// Evenly spaced order statistics, from the least to the greatest.
    Quantiles(String),
}

impl Values {
    /// All of a tensor's elements.
    pub fn elements(tensor: &HostTensor) -> Self {
        Self::Elements(tensor.scalars().map(|scalar| spell(scalar, tensor.dtype())).join(" "))
    }

    /// The magnitudes of a tensor's elements.
    pub fn magnitudes(tensor: &HostTensor) -> Result<Self> {
        let magnitudes = magnitudes(tensor)?;
        Ok(Self::Magnitudes(magnitudes.scalars().map(|x| spell(x, magnitudes.dtype())).join(" ")))
    }

    /// The distribution of a tensor's elements.
    pub fn quantiles(tensor: &HostTensor) -> Self {
        let sorted = sorted_parts(tensor);
        let ranks = (0..=PARTS).map(|part| part * sorted.len().saturating_sub(1) / PARTS);
        let quantiles = ranks.filter_map(|rank| sorted.get(rank));
        Self::Quantiles(quantiles.map(|&real| spell(real.into(), tensor.dtype())).join(" "))
    }

    /// The numbers, whichever they are.
    pub fn numbers(&self) -> Result<Vec<Scalar>> {
        let (Self::Elements(text) | Self::Magnitudes(text) | Self::Quantiles(text)) = self;
        let parse = |word| Number::parse(word).with_context(|| format!("`{word}` is no number"));
        text.split_whitespace().map(|word| parse(word).map(scalar_of)).collect()
    }
}

/// The magnitude of each element.
pub fn magnitudes(tensor: &HostTensor) -> Result<HostTensor> {
    let each = tensor.scalars().map(|x| Scalar::Float(x.to_f64().hypot(x.imaginary())));
    Ok(HostTensor::from_scalars(tensor.dtype().real(), tensor.sizes(), &each.collect_vec())?)
}

/// A tensor's elements in ascending order. A complex one counts as its two parts.
pub fn sorted_parts(tensor: &HostTensor) -> Vec<f64> {
    let count = if tensor.dtype().is_complex() { 2 } else { 1 };
    let parts = |scalar: Scalar| [scalar.to_f64(), scalar.imaginary()].into_iter().take(count);
    tensor.scalars().flat_map(parts).sorted_by(f64::total_cmp).collect()
}

/// The shortest text that gives the element back in `dtype`.
pub fn spell(scalar: Scalar, dtype: DType) -> String {
    let is_single = dtype.real().widened() == DType::F32;
    let float =
        |real: f64| if is_single { format!("{:?}", real as f32) } else { format!("{real:?}") };
    match scalar {
        Scalar::Bool(flag) => u8::from(flag).to_string(),
        Scalar::Int(int) => int.to_string(),
        Scalar::Float(real) => float(real),
        Scalar::Complex(real, imaginary) => {
            let sign = if imaginary.is_sign_negative() && !imaginary.is_nan() { '-' } else { '+' };
            format!("{}{sign}{}j", float(real), float(imaginary.abs()))
        }
    }
}
