//! Guards an input whose example at export was a slice, or was expanded. The input of a run is
//! dense, so strides and offsets that the export fixed would select the wrong elements of it.

use crate::Cause;
use opwright_ir::ParamRole::{Addressed, StorageOffset};
use opwright_ir::{Arg, Meta, OpDef, Tensor};
use std::any::Any;
use std::sync::{Arc, Weak};

pub(crate) struct Repacked<'a> {
    name: &'a str,
    /// Weak, since a tensor that is still held when its graph ends becomes an output.
    storage: Weak<dyn Any + Send + Sync>,
    /// Whether only the offset has changed.
    keeps_strides: bool,
}

impl<'a> Repacked<'a> {
    /// Gives `None` if the example filled its storage from the start.
    pub fn new(name: &'a str, tensor: &Tensor, example: &Meta) -> Option<Self> {
        let keeps_strides = example.is_dense();
        let storage = Arc::downgrade(tensor.storage());
        (!keeps_strides || example.offset() != 0).then_some(Self { name, storage, keeps_strides })
    }
}

/// Refuses a call that would address the storage of one of `inputs`, as `as_strided` does.
pub(crate) fn check(inputs: &[Repacked], op: &OpDef, args: &[Arg]) -> Result<(), Cause> {
    let [Some(base), Some(offset)] = [Addressed, StorageOffset].map(|role| op.position_of(role))
    else {
        return Ok(());
    };
    let has_offset = matches!(args[offset], Arg::Scalar(_));
    let is_misread = |input: &&Repacked| {
        (has_offset || !input.keeps_strides)
            && args[base].tensors().any(|x| Arc::downgrade(x.storage()).ptr_eq(&input.storage))
    };
    inputs.iter().find(is_misread).map_or(Ok(()), |Repacked { name, .. }| {
        Err(Cause::Unsupported(format!(
            "{} addresses the memory of `{name}`, whose example was a slice or was expanded. \
             Export the model with a contiguous clone of that example.",
            op.name
        )))
    })
}
