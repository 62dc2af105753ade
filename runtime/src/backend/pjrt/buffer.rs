//! Device buffers, with their upload and download.

use super::api::{PjrtEvent, PjrtStatus, call};
use super::client::Client;
use super::ffi;
use crate::backend::BackendError;
use crate::backend::process::Permit;
use crate::backend::signature::BufferType;
use opwright_interpreter::Memory;
use opwright_ir::HostTensor;
use std::ptr::NonNull;
use std::sync::Arc;

/// A PJRT buffer, which may still be being computed.
pub struct PjrtBuffer {
    pub client: Arc<Client>,
    /// Whether its memory is that of an uploaded tensor, which XLA was told not to write.
    pub is_borrowed: bool,
    handle: *mut ffi::Buffer,
}

// SAFETY: PJRT's buffers are thread-safe.
unsafe impl Send for PjrtBuffer {}
// SAFETY: as above.
unsafe impl Sync for PjrtBuffer {}

impl PjrtBuffer {
    /// # Safety
    /// `handle` must be a live buffer of this client, with no other owner.
    pub unsafe fn new(client: Arc<Client>, handle: *mut ffi::Buffer) -> Self {
        Self { client, is_borrowed: false, handle }
    }

    pub fn handle(&self) -> *mut ffi::Buffer {
        self.handle
    }

    pub fn upload(
        client: &Arc<Client>,
        memory: Arc<Memory>,
        shape: &BufferType,
    ) -> Result<Self, BackendError> {
        if memory.bytes().len() != shape.bytes() {
            return Err(BackendError::Failed {
                action: "upload a tensor",
                reason: format!("its bytes are not {shape}"),
            });
        }
        let _permit = Permit::acquire()?;
        let failed = |status: PjrtStatus| status.during("upload a tensor");
        let &(_, element_type) = (ffi::ELEMENT_TYPES.iter())
            .find(|(dtype, _)| *dtype == shape.dtype)
            .ok_or_else(|| BackendError::UnsupportedType(shape.dtype.to_string()))?;
        let arguments = ffi::Client_BufferFromHostBuffer {
            client: client.handle,
            data: memory.bytes().as_ptr(),
            element_type,
            dims: shape.sizes[..].into(),
            host_buffer_semantics: if client.is_cpu() {
                ffi::IMMUTABLE_ZERO_COPY
            } else {
                ffi::IMMUTABLE_UNTIL_TRANSFER_COMPLETES
            },
            device: client.device().handle,
            ..Default::default()
        };
        // SAFETY: the data has this shape. It is on the heap, and stays there unchanged until XLA
        // says that it is done: on the CPU, after the buffer and every run that reads it.
        unsafe {
            let result = client.api.call(arguments).map_err(failed)?;
            let buffer = Self {
                client: client.clone(),
                is_borrowed: client.is_cpu(),
                handle: result.buffer,
            };
            let done = PjrtEvent::new(client.api, result.done_with_host_buffer);
            done.keep_until_ready(memory).map_err(failed)?;
            Ok(buffer)
        }
    }

    pub fn wait(&self) -> Result<(), BackendError> {
        let _permit = Permit::acquire()?;
        let api = self.client.api;
        // SAFETY: the buffer is alive, and the event is ours.
        unsafe {
            call!(api, Buffer_ReadyEvent { buffer: self.handle })
                .and_then(|result| PjrtEvent::new(api, result.event).wait())
                .map_err(|status| status.during("compute a tensor"))
        }
    }

    pub fn download(&self, shape: &BufferType) -> Result<HostTensor, BackendError> {
        let _permit = Permit::acquire()?;
        self.wait()?;
        let failed = |status: PjrtStatus| status.during("download a tensor");
        let mut tensor = shape.allocate()?;
        if tensor.bytes().is_empty() {
            return Ok(tensor);
        }
        let row_major: Vec<i64> = (0..shape.sizes.len() as i64).rev().collect();
        // The CPU plugin copies the bytes as they lie, whichever order it is asked for.
        let order = if self.client.is_cpu() { self.order().map_err(failed)? } else { None };
        let order = order.unwrap_or(&row_major);
        self.copy_to(tensor.bytes_mut(), order).map_err(failed)?;
        if order == row_major { Ok(tensor) } else { reorder(shape, tensor.bytes(), order) }
    }

    /// Its elements, where they lie if that is in host memory and in row-major order. Until those are
    /// dropped, the buffer counts as shared, so no run overwrites it.
    pub fn into_memory(self: Arc<Self>, shape: &BufferType) -> Result<Memory, BackendError> {
        let _permit = Permit::acquire()?;
        self.wait()?;
        let failed = |status: PjrtStatus| status.during("share a tensor");
        let is_row_major = |order: &[i64]| order.iter().rev().is_sorted();
        if !self.client.is_cpu() || !self.order().map_err(failed)?.is_none_or(is_row_major) {
            return self.download(shape).map(Memory::from);
        }
        let (api, buffer) = (self.client.api, self.handle);
        // SAFETY: the buffer is alive and computed. Its memory stays while it has an external reference.
        unsafe {
            call!(api, Buffer_IncreaseExternalReferenceCount { buffer }).map_err(failed)?;
            let reference = ExternalReference(self);
            let start =
                call!(api, Buffer_OpaqueDeviceMemoryDataPointer { buffer }).map_err(failed)?.start;
            match NonNull::new(start) {
                Some(start) => Ok(Memory::borrowed(start, shape.bytes(), Box::new(reference))),
                None => reference.0.download(shape).map(Memory::from),
            }
        }
    }

    /// The axes as they lie on the device, from minor to major, unless the plugin gives strides.
    fn order(&self) -> Result<Option<&[i64]>, PjrtStatus> {
        // SAFETY: the buffer is alive and owns the list, which is there if the layout is tiled.
        unsafe {
            let result = call!(self.client.api, Buffer_GetMemoryLayout { buffer: self.handle })?;
            let ffi::MemoryLayout { tiled, kind, .. } = result.layout;
            Ok((kind == ffi::TILED).then(|| tiled.minor_to_major.as_slice()))
        }
    }

    fn copy_to(&self, bytes: &mut [u8], minor_to_major: &[i64]) -> Result<(), PjrtStatus> {
        let mut layout = ffi::MemoryLayout::default();
        layout.tiled.minor_to_major = minor_to_major.into();
        let arguments = ffi::Buffer_ToHostBuffer {
            src: self.handle,
            host_layout: &mut layout,
            dst: bytes.as_mut_ptr(),
            dst_size: bytes.len(),
            ..Default::default()
        };
        let api = self.client.api;
        // SAFETY: the buffer is alive, and the bytes stay borrowed until the copy has ended.
        unsafe { PjrtEvent::new(api, api.call(arguments)?.event).wait() }
    }
}

/// A row-major copy of `bytes`, whose axes lie in another order.
fn reorder(
    shape: &BufferType,
    bytes: &[u8],
    minor_to_major: &[i64],
) -> Result<HostTensor, BackendError> {
    let mut tensor = shape.allocate()?;
    let width = shape.dtype.bytes();
    let axes: Vec<_> = (minor_to_major.iter().map(|&axis| axis as usize))
        .map(|axis| (shape.sizes[axis], shape.sizes[axis + 1..].iter().product::<i64>()))
        .collect();
    for (position, element) in (0..).zip(bytes.chunks_exact(width)) {
        let (_, offset) = axes.iter().fold((position, 0), |(rest, offset), (size, stride)| {
            (rest / size, offset + rest % size * stride)
        });
        tensor.bytes_mut()[offset as usize * width..][..width].copy_from_slice(element);
    }
    Ok(tensor)
}

/// Keeps a buffer's memory where it is.
struct ExternalReference(Arc<PjrtBuffer>);

impl Drop for ExternalReference {
    fn drop(&mut self) {
        let Ok(_permit) = Permit::acquire() else { return };
        let (api, buffer) = (self.0.client.api, self.0.handle);
        // SAFETY: the buffer is alive, and its count was raised for this.
        let _ = unsafe { call!(api, Buffer_DecreaseExternalReferenceCount { buffer }) };
    }
}

impl Drop for PjrtBuffer {
    fn drop(&mut self) {
        let Ok(_permit) = Permit::acquire() else { return };
        // SAFETY: this is the handle's only owner. Runs in flight hold the memory themselves.
        let _ = unsafe { call!(self.client.api, Buffer_Destroy { buffer: self.handle }) };
    }
}
