//! The language of `samples` and `rejects`: one call's arguments, such as `f32[2,3], alpha=2`.

mod bind;
mod elements;
mod listing;
mod number;
mod parse;
mod tensor;

pub use listing::{Listing, StatedGrowth, Terms};
pub use number::Number;
pub use tensor::SampleTensor;

use crate::limits::{self, SAMPLE_BYTES, SAMPLE_ELEMENTS};
use crate::schema::{DType, MemoryFormat, Schema};

/// The arguments of one call, bound to a schema.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sample {
    /// As it was written.
    pub text: String,
    /// One for each of the schema's arguments. `None` is left to its default.
    pub args: Vec<Option<SampleArg>>,
}

impl Sample {
    /// Parses `text`, and checks it against the names and types in `schema`.
    pub fn parse(text: &str, schema: &Schema) -> Result<Self, SampleError> {
        limits::check_length("a sample", text, SAMPLE_BYTES)
            .map_err(|limit| SampleError::at(0, limit))?;
        let args = bind::bind(parse::arguments(text)?, schema, text.len())?;
        let tensors = args.iter().flatten().flat_map(SampleArg::tensors);
        if tensors.map(|tensor| tensor.stored() as i64).sum::<i64>() > SAMPLE_ELEMENTS {
            let limit = format!("a sample has at most {SAMPLE_ELEMENTS} elements in all");
            return Err(SampleError::at(0, limit));
        }
        Ok(Self { text: text.to_owned(), args })
    }
}

/// One argument of a sample.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum SampleArg {
    None,
    /// It can stand in a tensor's place.
    Number(Number),
    Str(String),
    DType(DType),
    MemoryFormat(MemoryFormat),
    /// `device`: the one that the sample runs on.
    Device,
    /// `strided`, the only layout.
    Layout,
    Tensor(SampleTensor),
    List(Vec<SampleArg>),
}

impl SampleArg {
    /// The items of a list, or else this value alone.
    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { std::slice::from_ref(self) }
    }

    /// The tensors in this value, those in a list included.
    pub fn tensors(&self) -> impl Iterator<Item = &SampleTensor> {
        self.items().iter().filter_map(|item| match item {
            Self::Tensor(tensor) => Some(tensor),
            _ => None,
        })
    }
}

/// Why a text is no sample of its op.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct SampleError {
    /// The byte offset of the fault in the text.
    pub offset: usize,
    /// What is wrong there.
    pub message: String,
}

impl SampleError {
    fn at(offset: usize, message: impl Into<String>) -> Self {
        Self { offset, message: message.into() }
    }
}

#[cfg(test)]
mod tests;
