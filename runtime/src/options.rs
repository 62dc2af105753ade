//! How a runtime behaves.

use crate::Profiler;
use crate::backend::{BackendError, setting};
use opwright_ir::Target;
use std::io::{self, Write};
use std::sync::Arc;

/// How a runtime behaves. Start from `Options::default()`, and set fields.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// Whether a fallback to the host is an error.
    pub strict: bool,
    /// Which graphs XLA compiles. If this is `None`, `OPWRIGHT_COMPILE` decides.
    pub compile: Option<CompilePolicy>,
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
    /// Whether every check runs with its graph, even one that could be made at the call.
    #[doc(hidden)]
    pub defers_checks: bool,
    /// Whether no graph ends on its bytes, and none that fails is run again in pieces.
    #[doc(hidden)]
    pub keeps_graphs_whole: bool,
    /// Shows the user a warning, in place of standard error. The runtime holds no lock meanwhile.
    #[doc(hidden)]
    pub warn: Option<fn(&str)>,
    /// Is told of plans, compiles, runs and fallbacks while it is on.
    #[doc(hidden)]
    pub profiler: Option<&'static dyn Profiler>,
}

/// Which graphs XLA compiles. The interpreter runs the others. On an accelerator, all are compiled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum CompilePolicy {
    /// `auto`: those that recur enough to repay it, on another thread.
    #[default]
    Auto,
    /// `always`: each one, before its first run.
    Always,
    /// `never`: none.
    Never,
}

impl CompilePolicy {
    pub(crate) fn from_env() -> Result<Self, BackendError> {
        let parse = |name: &str| match name {
            "auto" => Ok(Self::Auto),
            "always" => Ok(Self::Always),
            "never" => Ok(Self::Never),
            _ => Err(format!("It must be auto, always or never, not {name:?}.")),
        };
        Ok(setting("OPWRIGHT_COMPILE", parse)?.unwrap_or_default())
    }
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
    /// The interpreter is about to plan a graph, and `locates_every_op` is set.
    #[doc(hidden)]
    #[non_exhaustive]
    Planning {
        /// The StableHLO that XLA would get.
        module: &'a str,
    },
    /// A graph is about to run.
    Running,
}

impl Options {
    pub(crate) fn site(&self) -> Option<Arc<str>> {
        self.locator?()
    }

    pub(crate) fn show_warning(&self, message: &str) {
        match self.warn {
            Some(warn) => warn(message),
            None => _ = writeln!(io::stderr(), "warning: {message}"),
        }
    }

    pub(crate) fn notify(&self, event: Event) {
        if let Some(observer) = &self.observer {
            observer(event);
        }
    }
}
