//! Scratch memory. Whatever can grow with a tensor is allocated here, where a failure is an error
//! and does not end the process.

use crate::KernelError::{self, OutOfMemory};
use aligned_vec::AVec;

/// An empty vector with room for `capacity` elements.
pub(crate) fn with_capacity<T>(capacity: usize) -> Result<Vec<T>, KernelError> {
    let mut vector = Vec::new();
    vector.try_reserve_exact(capacity).map_err(|_| no_room_for::<T>(capacity))?;
    Ok(vector)
}

/// Makes room for `more` elements.
pub(crate) fn reserve<T>(vector: &mut Vec<T>, more: usize) -> Result<(), KernelError> {
    vector.try_reserve(more).map_err(|_| no_room_for::<T>(more))
}

/// `length` copies of `value`.
pub(crate) fn filled<T: Clone>(value: T, length: usize) -> Result<Vec<T>, KernelError> {
    let mut vector = with_capacity(length)?;
    vector.resize(length, value);
    Ok(vector)
}

fn no_room_for<T>(count: usize) -> KernelError {
    OutOfMemory(count.saturating_mul(size_of::<T>()))
}

/// Floats that start on a line of the cache.
pub(crate) struct AlignedBuffer(AVec<f32>);

impl Default for AlignedBuffer {
    fn default() -> Self {
        Self(AVec::new(64))
    }
}

impl AlignedBuffer {
    /// `length` elements, whatever they hold.
    pub fn room(&mut self, length: usize) -> Result<&mut [f32], KernelError> {
        if let Some(more) = length.checked_sub(self.0.len()) {
            self.0.try_reserve_exact(more).map_err(|_| no_room_for::<f32>(length))?;
            self.0.resize(length, 0.0);
        }
        Ok(&mut self.0[..length])
    }
}
