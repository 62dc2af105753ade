//! Why an archive could not be read or run.

use std::path::{Path, PathBuf};

/// A failure, with the archive that it concerns.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
#[non_exhaustive]
pub struct Error {
    /// The archive's file.
    pub path: PathBuf,
    /// What went wrong.
    pub cause: Cause,
}

/// What went wrong with an archive.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// The file could not be opened or read.
    #[error("cannot read the file: {0}")]
    Io(#[from] std::io::Error),
    /// The file is something else, such as a state dict.
    #[error("not a .pt2 archive: {0}")]
    NotAnArchive(String),
    /// The archive is truncated, or contradicts itself.
    #[error("the archive is damaged: {0}. Copy or export it again.")]
    Damaged(String),
    /// The archive follows a schema or a layout of another version.
    #[error("{0}")]
    Version(String),
    /// The archive holds something that opwright cannot run, such as a pickle.
    #[error("{0}")]
    Unsupported(String),
    /// The archive is past a limit on size or nesting.
    #[error("the archive is past a limit: {0}")]
    Limit(String),
    /// The model uses ops that opwright cannot run. All of them are here.
    #[error("the model uses ops that opwright cannot run:{}", list(.0))]
    MissingOps(Vec<MissingOp>),
    /// An op of a model that is being exported needs the host, which a module cannot reach.
    #[error("{op} needs the host, so it cannot be part of a module\n  {reason}")]
    #[non_exhaustive]
    NeedsHost {
        /// The op that the model calls.
        op: String,
        /// What it needs the host for.
        reason: String,
    },
    /// The inputs do not fit the model.
    #[error("the inputs do not fit: {0}")]
    Input(String),
    /// One node of the graph failed.
    #[error("{cause}\n  called from {origin}")]
    #[non_exhaustive]
    Node {
        /// The node's name, with its module and its line in the model where the archive has them.
        origin: String,
        /// Why it failed.
        cause: Box<Cause>,
    },
    /// Arithmetic on sizes failed, as it would in Python.
    #[error("arithmetic on sizes failed: {0}")]
    Arithmetic(String),
    /// An op refused its arguments, or XLA failed.
    #[error(transparent)]
    Runtime(Box<opwright_runtime::Error>),
    /// A tensor is too large.
    #[error(transparent)]
    Tensor(#[from] opwright_ir::Error),
}

/// An op that a model uses and opwright cannot run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MissingOp {
    /// Its full name, such as `aten::digamma`.
    pub name: String,
    /// How many nodes call it.
    pub count: usize,
    /// Whether the registry has it, but only through PyTorch's own kernel.
    pub needs_python: bool,
}

fn list(ops: &[MissingOp]) -> String {
    let line = |op: &MissingOp| {
        let calls = if op.count == 1 { "1 call".into() } else { format!("{} calls", op.count) };
        let note = if op.needs_python { ", needs Python" } else { "" };
        format!("\n  {} ({calls}{note})", op.name)
    };
    let lines: String = ops.iter().map(line).collect();
    format!("{lines}\nAdd them to the registry, or try an export after `run_decompositions()`.")
}

impl From<opwright_runtime::Error> for Cause {
    fn from(error: opwright_runtime::Error) -> Self {
        Self::Runtime(Box::new(error))
    }
}

impl Cause {
    pub(crate) fn in_file(self, path: &Path) -> Error {
        Error { path: path.into(), cause: self }
    }

    /// The failure of a call of `op` in an export.
    pub(crate) fn in_export(op: &str, error: opwright_runtime::Error) -> Self {
        use opwright_runtime::Error::{Fallback, Uncapturable};
        let reason = match error {
            Fallback { op: inner, reason, .. } if inner == op => reason,
            Fallback { op: inner, reason, .. } => format!("It calls {inner}. {reason}"),
            Uncapturable => "It reads a tensor's value as a Python number.".into(),
            other => return other.into(),
        };
        Self::NeedsHost { op: op.into(), reason }
    }

    /// Names the node that failed, unless one is named already: that within a subgraph, or the
    /// earlier one whose check has only now been run.
    pub(crate) fn at(self, origin: &str) -> Self {
        match self {
            Self::Node { .. } => self,
            Self::Runtime(ref error) if matches!(**error, opwright_runtime::Error::Op(_)) => self,
            cause => Self::Node { origin: origin.into(), cause: Box::new(cause) },
        }
    }
}
