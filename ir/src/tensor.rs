//! A handle to a device tensor.

use crate::{DType, Meta, Shaped};
use std::any::Any;
use std::sync::Arc;

/// A device tensor: metadata, and a share in a storage that only the runtime can look into.
///
/// A clone is another handle to the same storage. The metadata never changes: an op that changes
/// a tensor's geometry in place returns a new handle.
#[derive(Clone)]
pub struct Tensor {
    meta: Meta,
    storage: Arc<dyn Any + Send + Sync>,
}

impl Tensor {
    #[doc(hidden)]
    pub fn new(meta: Meta, storage: Arc<dyn Any + Send + Sync>) -> Self {
        Self { meta, storage }
    }

    #[doc(hidden)]
    pub fn storage(&self) -> &Arc<dyn Any + Send + Sync> {
        &self.storage
    }

    /// The dtype and the geometry.
    pub fn meta(&self) -> &Meta {
        &self.meta
    }

    /// Whether a write to one of the two can change the other.
    pub fn shares_storage_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.storage, &other.storage)
    }
}

impl std::ops::Deref for Tensor {
    type Target = Meta;

    fn deref(&self) -> &Meta {
        &self.meta
    }
}

impl Shaped for &Tensor {
    fn shape(self) -> (DType, Vec<i64>) {
        self.meta.shape()
    }
}

impl std::fmt::Debug for Tensor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Tensor({})", self.meta)
    }
}
