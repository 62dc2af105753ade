//! For each instruction that is neither a view nor pointwise, a function that plans its steps.

mod control;
mod fft;
mod fold;
mod indexing;
mod kernel;
mod movement;
mod random;
mod scan;
mod sort;

pub(crate) use control::{branch, while_loop};
pub(crate) use fft::fft;
pub(crate) use fold::{reduce, reduce_window};
pub(crate) use indexing::{Gathered, gather, scatter};
pub(crate) use kernel::call_kernel;
pub(crate) use movement::{assemble, concatenate, dynamic_slice, dynamic_update_slice, iota, pad};
pub(crate) use random::philox;
pub(crate) use sort::sort;

use crate::plan::Frame;
use crate::view::View;
use crate::{Error, Result, Work};

/// The work of a step that only moves this many bytes, by reading and then writing them.
fn moving(bytes: usize) -> Work {
    Work { bytes: 2.0 * bytes as f64, ..Work::default() }
}

/// An empty vector with room for `capacity` elements. One that grows with a tensor is made here,
/// where a failure is an error and does not end the process.
fn scratch<T>(capacity: usize) -> Result<Vec<T>> {
    let (mut vector, bytes) = (Vec::new(), capacity.saturating_mul(size_of::<T>()));
    vector.try_reserve_exact(capacity).map_err(|_| Error::OutOfMemory(bytes))?;
    Ok(vector)
}

impl Frame<'_> {
    /// The elements of a dense view.
    ///
    /// # Safety
    /// They must be of `T`, and nothing may write to them within `'a`, which must end with the step.
    unsafe fn read<'a, T>(&self, view: &View) -> &'a [T] {
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts(self.pointer(view.address).cast(), view.count()) }
    }

    /// New memory for a tensor that fills its slot.
    ///
    /// # Safety
    /// Its elements must be of `T`, and `'a` must end with the step.
    unsafe fn write<'a, T>(&mut self, view: &View) -> Result<&'a mut [T]> {
        // SAFETY: the caller's promise.
        Ok(unsafe {
            std::slice::from_raw_parts_mut(self.allocate(view.slot())?.cast(), view.count())
        })
    }
}
