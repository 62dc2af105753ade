//! The library's error.

use std::path::PathBuf;

/// The result of a call to this library.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. The message names the file or the op, and the cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An archive could not be read or run.
    #[error(transparent)]
    Archive(#[from] opwright_pt2::Error),
    /// An archive calls ops that a build without the feature `all-ops` lacks.
    #[error(
        "{0}\nThis build has only the ops that its build.rs keeps. Give that this model's coverage report."
    )]
    NotKept(opwright_pt2::Error),
    /// The XLA plugin could not be found, fetched or loaded.
    #[error(transparent)]
    Backend(#[from] opwright_runtime::backend::BackendError),
    /// An op failed.
    #[error(transparent)]
    Runtime(#[from] opwright_runtime::Error),
    /// Two registries define the same op.
    #[error(transparent)]
    DuplicateOps(#[from] opwright_runtime::DuplicateOps),
    /// A host tensor could not be made, or read as the type that was asked for.
    #[error(transparent)]
    Tensor(#[from] opwright_ir::Error),
    /// A baseline could not be read.
    #[cfg(feature = "command")]
    #[error(transparent)]
    Coverage(#[from] opwright_coverage::Error),
    /// A coverage report has no op of this name.
    #[cfg(feature = "command")]
    #[error(transparent)]
    UnknownOp(#[from] opwright_coverage::UnknownOp),
    /// A safetensors file or an export could not be read or written.
    #[error("{}: {reason}", path.display())]
    #[non_exhaustive]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
}
