//! opwright's runtime: lazy tensors, the graph, the choice between the interpreter and XLA, and
//! the XLA backends.
//!
//! It knows no op by name. A [`Runtime`] is given a table of generated ops, and follows each one's
//! strategy.

pub mod backend;
mod bind;
mod capture;
mod dispatch;
mod error;
mod fallback;
mod footprint;
mod graph;
mod headroom;
mod history;
mod interrupt;
mod itemwise;
mod loan;
mod options;
mod profiler;
mod random;
mod report;
mod runtime;
mod shim;
mod signature;
mod storage;
mod table;
mod trace;
mod view;

pub use capture::{Capture, Captured};
pub use error::{Error, OpError, Result};
pub use fallback::{FallbackCall, ResultType};
pub use options::{CompilePolicy, Event, Observer, Options, Scalars};
pub use profiler::{ModuleStack, Profiler, Span};
pub use random::RandomState;
pub use report::{Compile, Fallbacks, Report, Runs};
pub use runtime::Runtime;
pub use table::{DuplicateOps, OpTable};
#[doc(hidden)]
pub use trace::{ModuleArgument, ModuleCheck, TracedModule, Tracer};
#[doc(hidden)]
pub use {
    bind::bind,
    graph::CompileRequest,
    loan::{Access, Loan},
    opwright_interpreter::{blocks::kept_bytes, set_thread_limit},
};
