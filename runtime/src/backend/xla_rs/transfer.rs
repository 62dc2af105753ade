//! Tensors on their way to and from the `xla` crate's buffers. Each way is a copy.

use super::failed;
use crate::backend::BackendError;
use crate::backend::signature::BufferType;
use opwright_ir::{DType, HostTensor};
use xla::{ArrayShape, ElementType, PjRtBuffer, PjRtClient};

const ELEMENT_TYPES: &[(DType, ElementType)] = &[
    (DType::Bool, ElementType::Pred),
    (DType::I8, ElementType::S8),
    (DType::I16, ElementType::S16),
    (DType::I32, ElementType::S32),
    (DType::I64, ElementType::S64),
    (DType::U8, ElementType::U8),
    (DType::U16, ElementType::U16),
    (DType::U32, ElementType::U32),
    (DType::U64, ElementType::U64),
    (DType::F16, ElementType::F16),
    (DType::BF16, ElementType::Bf16),
    (DType::F32, ElementType::F32),
    (DType::F64, ElementType::F64),
    (DType::C64, ElementType::C64),
    (DType::C128, ElementType::C128),
];

pub fn upload(client: &PjRtClient, tensor: &HostTensor) -> Result<PjRtBuffer, BackendError> {
    let &(_, element_type) = (ELEMENT_TYPES.iter())
        .find(|(dtype, _)| *dtype == tensor.dtype())
        .ok_or_else(|| BackendError::UnsupportedType(tensor.dtype().to_string()))?;
    let sizes: Vec<usize> = tensor.sizes().iter().map(|&size| size as usize).collect();
    (client.buffer_from_host_raw_bytes(element_type, tensor.bytes(), &sizes, None))
        .map_err(failed("upload a tensor"))
}

pub fn download(buffer: &PjRtBuffer, shape: &BufferType) -> Result<HostTensor, BackendError> {
    let mut tensor = shape.allocate()?;
    (buffer.to_literal_sync())
        .and_then(|literal| literal.copy_untyped_to(tensor.bytes_mut()))
        .map_err(failed("download a tensor"))?;
    Ok(tensor)
}

pub fn shape_of(buffer: &PjRtBuffer) -> Result<BufferType, BackendError> {
    let shape = buffer.on_device_shape().and_then(|shape| ArrayShape::try_from(&shape));
    let shape = shape.map_err(failed("describe a tensor"))?;
    let &(dtype, _) = (ELEMENT_TYPES.iter())
        .find(|(_, element_type)| *element_type == shape.ty())
        .ok_or_else(|| BackendError::UnsupportedType(format!("{:?}", shape.ty())))?;
    Ok(BufferType::new(dtype, shape.dims()))
}
