//! What the runtime needs from XLA.

mod error;
mod pjrt;
pub mod plugin;

pub use error::BackendError;
pub use pjrt::{Pjrt, PluginDescription, retain_freed_memory};

use opwright_ir::HostTensor;
use std::any::Any;
use std::sync::Arc;

/// A tensor in device memory. Only the backend that made it can look inside.
pub type Buffer = Arc<dyn Any + Send + Sync>;

/// A compiled program. Only the backend that made it can look inside.
pub type Executable = Arc<dyn Any + Send + Sync>;

/// A way to compile and run StableHLO. Any thread may call it, and dropping never fails.
pub trait Backend: Send + Sync {
    /// XLA's name for the platform, such as `cpu` or `cuda`.
    fn platform(&self) -> &str;

    /// Compiles a StableHLO module, given as text. `parameters` has the dtype and the sizes of
    /// each argument of its `main`.
    fn compile(
        &self,
        module: &str,
        parameters: &[(opwright_ir::DType, Vec<i64>)],
    ) -> Result<Executable, BackendError>;

    /// Moves a tensor to the device, with no copy where the device shares the host's memory.
    fn upload(&self, tensor: HostTensor) -> Result<Buffer, BackendError>;

    /// Starts a run, and gives its outputs. A failure may show only when they are waited for.
    fn execute(
        &self,
        executable: &Executable,
        arguments: &[Buffer],
    ) -> Result<Vec<Buffer>, BackendError>;

    /// Waits until a buffer has been computed.
    fn wait(&self, buffer: &Buffer) -> Result<(), BackendError>;

    /// Waits for a buffer, and copies it to the host in row-major order.
    fn download(&self, buffer: &Buffer) -> Result<HostTensor, BackendError>;
}
