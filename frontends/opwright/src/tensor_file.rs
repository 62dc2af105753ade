//! Reads a model's inputs from a safetensors file, and writes its outputs to one.

use crate::{DType, Error, HostTensor, Inputs, Result};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use std::fs;
use std::path::Path;

const DTYPES: &[(DType, Dtype)] = &[
    (DType::Bool, Dtype::BOOL),
    (DType::U8, Dtype::U8),
    (DType::U16, Dtype::U16),
    (DType::U32, Dtype::U32),
    (DType::U64, Dtype::U64),
    (DType::I8, Dtype::I8),
    (DType::I16, Dtype::I16),
    (DType::I32, Dtype::I32),
    (DType::I64, Dtype::I64),
    (DType::F16, Dtype::F16),
    (DType::BF16, Dtype::BF16),
    (DType::F32, Dtype::F32),
    (DType::F64, Dtype::F64),
    (DType::C64, Dtype::C64),
];

/// Reads every tensor of a safetensors file, by its name.
pub fn read_tensors(path: impl AsRef<Path>) -> Result<Inputs> {
    let path = path.as_ref();
    let fault = |reason| Error::File { path: path.into(), reason };
    let bytes = fs::read(path).map_err(|error| fault(format!("cannot read the file: {error}")))?;
    let file = SafeTensors::deserialize(&bytes).map_err(|error| {
        fault(format!(
            "not a whole safetensors file ({error}). Write it with `safetensors.torch.save_file`."
        ))
    })?;
    let each = file.iter().map(|(name, view)| match decode(&view) {
        Ok(tensor) => Ok((name.to_owned(), tensor)),
        Err(reason) => Err(fault(format!("`{name}` cannot be read: {reason}"))),
    });
    each.collect()
}

/// Writes a model's outputs to a safetensors file, as `output_0`, `output_1` and so on. An output
/// that is `None` keeps its number, and is left out.
///
/// The file appears whole or not at all: after a failure, an earlier one is as it was.
#[cfg(feature = "command")]
pub fn write_outputs(path: impl AsRef<Path>, outputs: &[Option<HostTensor>]) -> Result<()> {
    let path = path.as_ref();
    let fault = |reason| Error::File { path: path.into(), reason };
    let numbered = outputs.iter().enumerate();
    let named = numbered
        .filter_map(|(number, output)| Some((format!("output_{number}"), output.as_ref()?)));
    let views = encode_all(named).map_err(fault)?;
    let bytes = safetensors::serialize(views, None).map_err(|error| fault(error.to_string()))?;
    opwright_codegen::file::replace(path, &bytes)
        .map_err(|error| fault(format!("cannot write the file: {error}")))
}

#[cfg(feature = "command")]
pub(crate) fn encode_all<'a>(
    tensors: impl Iterator<Item = (String, &'a HostTensor)>,
) -> Result<Vec<(String, TensorView<'a>)>, String> {
    let each = tensors.map(|(name, tensor)| match encode(tensor) {
        Ok(view) => Ok((name, view)),
        Err(why) => Err(format!("cannot write `{name}`: {why}")),
    });
    each.collect()
}

fn decode(view: &TensorView) -> Result<HostTensor, String> {
    let dtype = DTYPES.iter().find(|(_, stored)| *stored == view.dtype());
    let (dtype, _) = dtype.ok_or_else(|| format!("opwright has no dtype {}.", view.dtype()))?;
    let sizes = view.shape().iter().map(|&size| i64::try_from(size).unwrap_or(i64::MAX));
    HostTensor::from_bytes(*dtype, &sizes.collect::<Vec<_>>(), view.data())
        .map_err(|error| error.to_string())
}

#[cfg(feature = "command")]
fn encode(tensor: &HostTensor) -> Result<TensorView<'_>, String> {
    let dtype = DTYPES.iter().find(|(own, _)| *own == tensor.dtype());
    let (_, dtype) =
        dtype.ok_or_else(|| format!("safetensors has no dtype {}.", tensor.dtype()))?;
    let sizes = tensor.sizes().iter().map(|&size| size as usize).collect();
    TensorView::new(*dtype, sizes, tensor.bytes()).map_err(|error| error.to_string())
}
