//! Keeps the `xla` crate's destructors from calling XLA in a fork, or while the process exits.

use crate::backend::process::Permit;
use std::mem::ManuallyDrop;

/// A handle that is leaked rather than destroyed if no [`Permit`] is available when it is dropped.
pub struct Guarded<T>(ManuallyDrop<T>);

impl<T> Guarded<T> {
    pub fn new(handle: T) -> Self {
        Self(ManuallyDrop::new(handle))
    }
}

impl<T> std::ops::Deref for Guarded<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> Drop for Guarded<T> {
    fn drop(&mut self) {
        let Ok(_permit) = Permit::acquire() else { return };
        // SAFETY: the handle is not used again.
        unsafe { ManuallyDrop::drop(&mut self.0) }
    }
}
