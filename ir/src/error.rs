//! Why a rule, a lowering or a kernel refused a call. The runtime adds the op's name.

use std::sync::Arc;

/// The result of a rule, a lowering or a kernel.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call was refused.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Arguments that PyTorch refuses too.
    #[error("{0}")]
    Invalid(String),
    /// An index or an axis outside its range.
    #[error("{0}")]
    OutOfRange(String),
    /// Arguments that PyTorch accepts and opwright does not. It is an error, and never a fallback.
    #[error("{0}")]
    Unsupported(String),
    /// A matrix that cannot be factored, for which PyTorch raises `LinAlgError`.
    #[error("{0}")]
    LinAlg(String),
    /// There is no memory for a tensor, or for a kernel's work.
    #[error("{0}")]
    OutOfMemory(String),
    /// A mistake in the registry entry, not in the call.
    #[error("the registry entry is faulty: {0}")]
    FaultyEntry(String),
    /// The runtime's own error, on its way out of a decomposition or a shim.
    #[doc(hidden)]
    #[error(transparent)]
    Runtime(Arc<dyn std::error::Error + Send + Sync>),
}

/// Refuses the call with `message` unless `condition` holds.
pub fn require(condition: bool, message: &str) -> Result<()> {
    if condition { Ok(()) } else { Err(Error::Invalid(message.to_owned())) }
}

/// Returns [`Error::Invalid`] with a formatted message unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
