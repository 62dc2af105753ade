//! What a runtime tells a frontend's profiler. With none that is on, it measures nothing.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Instant;

/// The modules of the user's model that an op was called within, the outermost first.
#[doc(hidden)]
pub type ModuleStack = Arc<[String]>;

/// A frontend's profiler. Each call is about the thread that makes it.
#[doc(hidden)]
pub trait Profiler: Sync {
    /// Whether it is recording. The other functions are called only if it is.
    fn is_on(&self) -> bool;

    /// Where the op that is being called comes from. The runtime holds no lock meanwhile.
    fn modules(&self) -> Option<ModuleStack>;

    /// Opens a range.
    fn begin(&self, name: &str) -> Span;

    /// Adds a range that is over.
    fn add(&self, name: &str, start: Instant, end: Instant);
}

/// A profiler's range, which ends when this is dropped.
#[doc(hidden)]
pub type Span = Box<dyn std::any::Any>;

impl crate::Options {
    pub(crate) fn active_profiler(&self) -> Option<&'static dyn Profiler> {
        self.profiler.filter(|profiler| profiler.is_on())
    }

    pub(crate) fn modules(&self) -> Option<ModuleStack> {
        self.active_profiler()?.modules()
    }

    pub(crate) fn span(&self, name: impl Display) -> Option<Span> {
        Some(self.active_profiler()?.begin(&name.to_string()))
    }
}
