//! Makes one case's call on the runtime.

use crate::case::{Case, dtype_of, scalar_of, storage_of};
use anyhow::{Result, bail};
use itertools::Itertools;
use opwright_codegen::samples::{SampleArg, SampleTensor};
use opwright_codegen::schema::{self, BaseType};
use opwright_ir::{Arg, HostTensor, MemoryFormat, Meta, Residence, Tensor};
use opwright_runtime::Runtime;

/// A call that has been made. Its values may still be pending.
pub struct SampleCall {
    /// In the order of [`Case::inputs`].
    pub inputs: Vec<CallInput>,
    /// What the runtime answered.
    pub results: opwright_runtime::Result<Vec<Arg>>,
}

/// The storage behind one of a call's tensors.
pub struct CallInput {
    /// The name of the argument that holds the tensor.
    pub name: String,
    /// All of the storage, of which the op may have been given only a part.
    pub storage: Tensor,
    /// What it held before the call.
    pub original: HostTensor,
}

impl SampleCall {
    /// Makes the call. An `Err` means that the set-up failed. The op's own error is in `results`.
    pub fn new(runtime: &Runtime, case: &Case) -> Result<Self> {
        let mut inputs = Vec::new();
        let mut args = Vec::new();
        for (arg, value) in case.schema.args.iter().zip(&case.args) {
            let mut upload = |tensor: &SampleTensor| {
                let original = storage_of(tensor)?;
                let storage = runtime.upload(original.clone())?;
                let view = runtime.view(&storage, meta_of(tensor)?)?;
                inputs.push(CallInput { name: arg.name.clone(), storage, original });
                Ok(view)
            };
            args.push(match value {
                Some(value) => argument(value, arg.ty.base, &mut upload)?,
                None => Arg::Default,
            });
        }
        Ok(Self { inputs, results: runtime.call(&case.schema.name.to_string(), args) })
    }
}

fn meta_of(tensor: &SampleTensor) -> Result<Meta> {
    let meta =
        Meta::strided(dtype_of(tensor.dtype)?, &tensor.sizes, &tensor.strides, tensor.offset)?;
    Ok(with_flags_of(tensor, meta))
}

/// `meta`, conjugated or on the CPU if `tensor` is.
pub fn with_flags_of(tensor: &SampleTensor, meta: Meta) -> Meta {
    let meta = if tensor.conjugated { meta.conjugate() } else { meta };
    if tensor.on_cpu { meta.with_residence(Residence::Cpu) } else { meta }
}

/// The runtime's form of a sample's argument. `upload` makes each of its tensors.
pub fn argument(
    value: &SampleArg,
    base: BaseType,
    upload: &mut impl FnMut(&SampleTensor) -> Result<Tensor>,
) -> Result<Arg> {
    Ok(match value {
        SampleArg::None | SampleArg::Device | SampleArg::Layout => Arg::None,
        SampleArg::Number(number) => Arg::Scalar(scalar_of(*number)),
        SampleArg::Str(text) => Arg::Str(text.clone()),
        SampleArg::DType(dtype) => Arg::DType(dtype_of(*dtype)?),
        SampleArg::MemoryFormat(format) => Arg::MemoryFormat(memory_format(*format)),
        SampleArg::Tensor(tensor) => Arg::Tensor(upload(tensor)?),
        SampleArg::List(items) => {
            list(items.iter().map(|item| argument(item, base, upload)).try_collect()?, base)?
        }
    })
}

/// The runtime gives a list of numbers its type from the schema.
fn list(items: Vec<Arg>, base: BaseType) -> Result<Arg> {
    if base == BaseType::Tensor {
        let slots = items.into_iter().map(Arg::into_tensor).collect_vec();
        let present: Option<Vec<Tensor>> = slots.iter().cloned().collect();
        return Ok(present.map_or(Arg::OptionalTensors(slots), Arg::Tensors));
    }
    let number = |item| match item {
        Arg::Scalar(number) => Ok(number),
        other => bail!("the runtime takes no list of {other:?}"),
    };
    Ok(Arg::Scalars(items.into_iter().map(number).try_collect()?))
}

fn memory_format(format: schema::MemoryFormat) -> MemoryFormat {
    match format {
        schema::MemoryFormat::Contiguous => MemoryFormat::Contiguous,
        schema::MemoryFormat::Preserve => MemoryFormat::Preserve,
        schema::MemoryFormat::ChannelsLast => MemoryFormat::ChannelsLast,
        schema::MemoryFormat::ChannelsLast3d => MemoryFormat::ChannelsLast3d,
    }
}
