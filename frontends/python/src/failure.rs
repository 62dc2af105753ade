//! The kind of this thread's latest error. PyTorch turns errors into a few Python types, so the
//! backend of `torch.compile` asks here which of them it may recover from.

use crate::abi::cause_of;
use opwright_ir as ir;
use opwright_runtime::Error;
use pyo3::prelude::*;
use std::cell::Cell;

#[pyclass(module = "opwright_core._native", frozen, eq)]
#[derive(Clone, Copy, PartialEq)]
pub enum Failure {
    /// A call within a capture needs a value or the host.
    Uncapturable,
    /// The call's own arguments were refused.
    Refusal,
    /// Anything else, such as an earlier op's failed check, a faulty entry or a lack of memory.
    Other,
}

thread_local! {
    static LATEST: Cell<Option<Failure>> = const { Cell::new(None) };
}

impl Failure {
    pub fn of(error: &Error) -> Self {
        use ir::Error::{Invalid, OutOfRange, Unsupported};
        match (error, cause_of(error)) {
            (Error::Uncapturable, _) => Self::Uncapturable,
            (Error::Op(error), _) if !error.is_from_call => Self::Other,
            (_, Some(Invalid(_) | OutOfRange(_) | Unsupported(_))) => Self::Refusal,
            _ => Self::Other,
        }
    }

    pub fn note(self) {
        LATEST.set(Some(self));
    }

    pub fn take() -> Option<Self> {
        LATEST.take()
    }
}
