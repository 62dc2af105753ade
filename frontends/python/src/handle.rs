//! What a PyTorch storage holds in place of memory.

use crate::usage;
use opwright::{Meta, Tensor};
use std::ffi::c_void;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

pub struct Handle {
    /// Any view of the runtime's storage. PyTorch's tensors have their own geometry.
    pub tensor: Tensor,
    bytes: AtomicI64,
}

impl Handle {
    /// A handle that the bridge owns, until it gives it to `release`.
    pub fn leak(tensor: &Tensor) -> *mut c_void {
        let handle = Self { tensor: tensor.clone(), bytes: 0.into() };
        usage::STORAGES.add(1);
        handle.set_bytes(tensor.extent() * tensor.dtype().bytes() as i64);
        Box::into_raw(Box::new(handle)).cast()
    }

    pub fn view(&self, meta: Meta) -> Tensor {
        Tensor::new(meta, self.tensor.storage().clone())
    }

    pub fn set_bytes(&self, bytes: i64) {
        usage::BYTES.add(bytes - self.bytes.swap(bytes, Relaxed));
        usage::note_reserved();
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        usage::STORAGES.add(-1);
        usage::BYTES.add(-*self.bytes.get_mut());
    }
}
