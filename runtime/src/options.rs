//! How a runtime behaves.

use opwright_ir::Target;
use std::sync::Arc;

/// How a runtime behaves. Start from `Options::default()`, and set fields.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// Whether a fallback to the host is an error.
    pub strict: bool,
    /// Whether scalar arguments are compiled in, or passed at each run.
    pub scalars: Scalars,
    /// The kind of device that lowerings choose for. By default it is the backend's own.
    #[doc(hidden)]
    pub target: Option<Target>,
    /// Called before each compile and each run, on the thread that causes it. It must not call the
    /// runtime, which would deadlock.
    pub observer: Option<Observer>,
    /// Returns the line of the user's program that this thread is at. It is called only for what
    /// may be reported later: a check, a fallback or a run. The runtime holds no lock meanwhile.
    #[doc(hidden)]
    pub locator: Option<fn() -> Option<Arc<str>>>,
    /// Whether the StableHLO's locations have the user's line for each op, as well as its name.
    #[doc(hidden)]
    pub locates_every_op: bool,
}

/// A callback for a runtime's [`Event`]s.
pub type Observer = Arc<dyn Fn(Event) + Send + Sync>;

/// How the scalars that no rule depends on reach XLA.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scalars {
    /// Compiled in, which gives the fastest code. Another value means another compile.
    #[default]
    Constants,
    /// Passed at each run, so that a changing learning rate compiles nothing.
    Parameters,
}

/// What a runtime is about to do.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// XLA is about to compile a graph.
    #[non_exhaustive]
    Compiling {
        /// The graph's StableHLO.
        module: &'a str,
    },
    /// A graph is about to run.
    Running,
}

impl Options {
    pub(crate) fn site(&self) -> Option<Arc<str>> {
        self.locator?()
    }

    pub(crate) fn notify(&self, event: Event) {
        if let Some(observer) = &self.observer {
            observer(event);
        }
    }
}
