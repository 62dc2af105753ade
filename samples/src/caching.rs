//! A backend that compiles each distinct module once. Most ops lower to the same module for every
//! target, so testing all targets costs little more than one.

use opwright_ir::{DType, HostTensor};
use opwright_runtime::backend::{Backend, BackendError, Buffer, Executable};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;

pub struct CachingBackend {
    backend: Arc<dyn Backend>,
    compiled: Mutex<HashMap<String, Executable>>,
}

impl CachingBackend {
    pub fn new(backend: &Arc<dyn Backend>) -> Arc<Self> {
        Arc::new(Self { backend: Arc::clone(backend), compiled: Mutex::default() })
    }
}

impl Backend for CachingBackend {
    fn platform(&self) -> &str {
        self.backend.platform()
    }

    fn target(&self) -> opwright_ir::Target {
        self.backend.target()
    }

    fn compile(
        &self,
        module: &str,
        parameters: &[(DType, Vec<i64>)],
    ) -> Result<Executable, BackendError> {
        let mut compiled = self.compiled.lock();
        if !compiled.contains_key(module) {
            compiled.insert(module.into(), self.backend.compile(module, parameters)?);
        }
        Ok(compiled[module].clone())
    }

    fn upload(&self, tensor: HostTensor) -> Result<Buffer, BackendError> {
        self.backend.upload(tensor)
    }

    fn execute(
        &self,
        executable: &Executable,
        arguments: &[Buffer],
    ) -> Result<Vec<Buffer>, BackendError> {
        self.backend.execute(executable, arguments)
    }

    fn wait(&self, buffer: &Buffer) -> Result<(), BackendError> {
        self.backend.wait(buffer)
    }

    fn download(&self, buffer: &Buffer) -> Result<HostTensor, BackendError> {
        self.backend.download(buffer)
    }
}
