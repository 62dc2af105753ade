//! What a PyTorch storage holds in place of memory, and the sum of their sizes.

use opwright::{Meta, Tensor};
use std::ffi::c_void;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

static HELD: AtomicI64 = AtomicI64::new(0);
static PEAK: AtomicI64 = AtomicI64::new(0);

pub struct Handle {
    /// Any view of the runtime's storage. PyTorch's tensors have their own geometry.
    pub tensor: Tensor,
    bytes: AtomicI64,
}

impl Handle {
    /// A handle that the bridge owns, until it gives it to `release`.
    pub fn leak(tensor: &Tensor) -> *mut c_void {
        let handle = Self { tensor: tensor.clone(), bytes: 0.into() };
        handle.set_bytes(tensor.extent() * tensor.dtype().bytes() as i64);
        Box::into_raw(Box::new(handle)).cast()
    }

    pub fn view(&self, meta: Meta) -> Tensor {
        Tensor::new(meta, self.tensor.storage().clone())
    }

    pub fn set_bytes(&self, bytes: i64) {
        let growth = bytes - self.bytes.swap(bytes, Relaxed);
        PEAK.fetch_max(HELD.fetch_add(growth, Relaxed) + growth, Relaxed);
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        HELD.fetch_sub(*self.bytes.get_mut(), Relaxed);
    }
}

pub extern "C" fn held_bytes(peak: bool) -> i64 {
    if peak { PEAK.load(Relaxed) } else { HELD.load(Relaxed) }
}

pub extern "C" fn reset_peak() {
    PEAK.store(HELD.load(Relaxed), Relaxed);
}
