//! A backend for dry runs, which only check calls.

use super::{Backend, BackendError, Buffer, Executable};
use opwright_ir::{DType, HostTensor};
use std::sync::Arc;

/// Accepts uploads, and refuses to compile or run. Under any policy but `Always`, the interpreter
/// would still compute.
#[derive(Debug)]
pub struct NoXla;

fn refuse<T>() -> Result<T, BackendError> {
    Err(BackendError::Failed { action: "compute", reason: "this is a dry run".into() })
}

impl Backend for NoXla {
    fn platform(&self) -> &str {
        "cpu"
    }

    fn upload(&self, _: HostTensor) -> Result<Buffer, BackendError> {
        Ok(Arc::new(()))
    }

    fn compile(&self, _: &str, _: &[(DType, Vec<i64>)]) -> Result<Executable, BackendError> {
        refuse()
    }

    fn execute(&self, _: &Executable, _: &[Buffer]) -> Result<Vec<Buffer>, BackendError> {
        refuse()
    }

    fn wait(&self, _: &Buffer) -> Result<(), BackendError> {
        refuse()
    }

    fn download(&self, _: &Buffer) -> Result<HostTensor, BackendError> {
        refuse()
    }
}
