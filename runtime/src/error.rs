//! What can go wrong in a call, a read or a sync.

use crate::backend::BackendError;
use opwright_ir as ir;
use std::fmt;
use std::sync::Arc;

/// The result of a call into the runtime.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call, a read or a sync failed.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The registry has no entry for an op.
    #[error("{op} has no entry in the registry")]
    #[non_exhaustive]
    MissingOp {
        /// The name that was asked for.
        op: String,
    },
    /// An op refused its arguments at the call, or failed a check when it ran.
    #[error(transparent)]
    Op(Box<OpError>),
    /// An op would have run on the host, and the runtime is strict.
    #[error("{op} would fall back to the host, which strict mode forbids\n  {reason}")]
    #[non_exhaustive]
    Fallback {
        /// Its full name.
        op: String,
        /// Why it runs on the host.
        reason: String,
    },
    /// An op's only kernel is PyTorch's own.
    #[error("{op} runs on the host with PyTorch's own kernel, which needs Python\n  {reason}")]
    #[non_exhaustive]
    NeedsPython {
        /// Its full name.
        op: &'static str,
        /// Why it runs on the host.
        reason: &'static str,
    },
    /// A call within a capture needs a tensor's value, or the host.
    #[doc(hidden)]
    #[error("a call that needs a value or the host cannot be captured")]
    Uncapturable,
    /// A tensor could not be made, viewed or read.
    #[error(transparent)]
    Tensor(ir::Error),
    /// XLA failed.
    #[error(transparent)]
    Backend(#[from] BackendError),
}

/// An op's error, with where it came from.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub struct OpError {
    /// The op that failed.
    pub op: &'static str,
    /// The op that the user called. It differs if it decomposed into the one that failed.
    pub called: &'static str,
    /// The place that the caller gave for the call.
    pub site: Option<Arc<str>>,
    /// The failed op's arguments, as text.
    pub arguments: String,
    /// What was wrong.
    pub cause: ir::Error,
    /// Whether the call itself raised it, and not the later compile or run of a graph.
    #[doc(hidden)]
    pub is_from_call: bool,
}

impl fmt::Display for OpError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.op, self.cause)?;
        if !self.arguments.is_empty() {
            write!(f, "\n  with {}", self.arguments)?;
        }
        if self.called != self.op {
            write!(f, "\n  as part of {}", self.called)?;
        }
        self.site.as_ref().map_or(Ok(()), |site| write!(f, "\n  called from {site}"))
    }
}

/// The user's call from which some work comes.
#[derive(Clone, Debug)]
pub(crate) struct CallOrigin {
    pub called: &'static str,
    pub site: Option<Arc<str>>,
}

impl CallOrigin {
    /// Names `op` as the source of `cause`, unless that comes from an op that it called.
    pub fn blame(&self, op: &ir::OpDef, args: &[ir::Arg<ir::Meta>], cause: ir::Error) -> Error {
        let cause = match Error::from(cause) {
            Error::Tensor(cause) => cause,
            inner => return inner,
        };
        let given = op
            .params
            .iter()
            .zip(args)
            .filter(|(_, arg)| !matches!(arg, ir::Arg::None | ir::Arg::Default));
        let arguments: Vec<String> =
            given.map(|(param, arg)| format!("{}={arg}", param.name)).collect();
        let Self { called, site } = self.clone();
        Error::Op(Box::new(OpError {
            op: op.name,
            called,
            site,
            arguments: arguments.join(", "),
            cause,
            is_from_call: false,
        }))
    }

    /// As [`blame`](Self::blame), for an error that arises while `op` is being called.
    pub fn blame_call(
        &self,
        op: &ir::OpDef,
        args: &[ir::Arg<ir::Meta>],
        cause: ir::Error,
    ) -> Error {
        let is_own = !matches!(cause, ir::Error::Runtime(_));
        let mut error = self.blame(op, args, cause);
        if let Error::Op(error) = &mut error {
            error.is_from_call |= is_own;
        }
        error
    }
}

impl From<ir::Error> for Error {
    fn from(error: ir::Error) -> Self {
        let own = match &error {
            ir::Error::Runtime(inner) => inner.downcast_ref::<Self>().cloned(),
            ir::Error::OutOfMemory(reason) => {
                Some(BackendError::OutOfMemory(reason.clone()).into())
            }
            _ => None,
        };
        own.unwrap_or(Self::Tensor(error))
    }
}

impl From<Error> for ir::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Tensor(error) => error,
            error => Self::Runtime(Arc::new(error)),
        }
    }
}
