//! What the runtime needs from XLA.

mod blame;
mod client_options;
mod config;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod denormals;
mod disk_cache;
mod error;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod imports;
mod no_xla;
mod pjrt;
#[doc(hidden)]
pub mod plugin;
mod process;
mod signature;
#[doc(hidden)]
pub mod xla_flags;
#[cfg(feature = "xla-rs")]
mod xla_rs;

pub use client_options::{ClientOption, ClientOptions};
pub use config::{BackendConfig, BackendKind, Download, Notify};
pub use disk_cache::DiskCache;
pub use error::BackendError;
#[doc(hidden)]
pub use no_xla::NoXla;
#[doc(hidden)]
pub use pjrt::{Pjrt, PluginDescription};
#[cfg(feature = "xla-rs")]
#[doc(hidden)]
pub use xla_rs::XlaRs;

pub(crate) use config::setting;
pub(crate) use process::refuse_fork;
#[doc(hidden)]
pub use process::watch_this_thread;

use opwright_interpreter::Memory;
use opwright_ir::{DType, HostTensor, Target};
use std::any::Any;
use std::sync::Arc;

/// A tensor in device memory. Only the backend that made it can look inside.
#[doc(hidden)]
pub type Buffer = Arc<dyn Any + Send + Sync>;

/// A compiled program. Only the backend that made it can look inside.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Executable {
    program: Arc<dyn Any + Send + Sync>,
    is_from_disk: bool,
    run_bytes: Option<usize>,
}

impl Executable {
    /// Wraps what a backend has just compiled.
    pub fn new(program: impl Any + Send + Sync) -> Self {
        Self { program: Arc::new(program), is_from_disk: false, run_bytes: None }
    }

    /// What [`new`](Self::new) was given, if it has this type.
    pub fn downcast_ref<T: Any>(&self) -> Option<&T> {
        self.program.downcast_ref()
    }

    /// The memory that a run needs beyond its arguments, if the backend tells.
    pub fn run_bytes(&self) -> Option<usize> {
        self.run_bytes
    }

    /// Whether it was loaded from the disk cache, rather than built.
    pub fn is_from_disk(&self) -> bool {
        self.is_from_disk
    }
}

/// A way to compile and run StableHLO. Any thread may call it, and dropping never fails.
///
/// [`BackendConfig::start`] gives one. It is not for other crates to implement: another device comes
/// as a PJRT plugin.
pub trait Backend: Send + Sync {
    /// XLA's name for the platform, such as `cpu` or `cuda`.
    fn platform(&self) -> &str;

    /// The device that it runs on, such as `cpu:0`.
    #[doc(hidden)]
    fn device_name(&self) -> String {
        format!("{}:0", self.platform())
    }

    /// The kind of device that lowerings should choose for.
    #[doc(hidden)]
    fn target(&self) -> Target {
        if self.platform() == "cpu" { Target::Cpu } else { Target::Accelerator }
    }

    /// Compiles a StableHLO module, given as text. `parameters` has the dtype and the sizes of
    /// each argument of its `main`.
    #[doc(hidden)]
    fn compile(
        &self,
        module: &str,
        parameters: &[(DType, Vec<i64>)],
    ) -> Result<Executable, BackendError>;

    /// Moves a tensor to the device, with no copy where the device shares the host's memory.
    #[doc(hidden)]
    fn upload(&self, tensor: HostTensor) -> Result<Buffer, BackendError>;

    /// A buffer with the elements of `memory`, which it shares if it can.
    #[doc(hidden)]
    fn buffer_of(
        &self,
        memory: Arc<Memory>,
        dtype: DType,
        sizes: &[i64],
    ) -> Result<Buffer, BackendError> {
        let copy = HostTensor::from_bytes(dtype, sizes, memory.bytes());
        self.upload(copy.map_err(|error| BackendError::OutOfMemory(error.to_string()))?)
    }

    /// Waits for a buffer, and gives its elements in row-major order, which it shares if it can.
    #[doc(hidden)]
    fn memory_of(&self, buffer: &Buffer) -> Result<Memory, BackendError> {
        self.download(buffer).map(Memory::from)
    }

    /// Starts a run, and gives its outputs. On the CPU it has then ended. Elsewhere a failure may
    /// show only when they are waited for.
    ///
    /// An argument that the module marks with `tf.aliasing_output` is donated: its memory goes to
    /// the output, and any later use of it is [`BackendError::Donated`]. Memory that the host, a
    /// download or another argument shares is copied first. A run that does not start donates nothing.
    #[doc(hidden)]
    fn execute(
        &self,
        executable: &Executable,
        arguments: &[Buffer],
    ) -> Result<Vec<Buffer>, BackendError>;

    /// Waits until a buffer has been computed.
    #[doc(hidden)]
    fn wait(&self, buffer: &Buffer) -> Result<(), BackendError>;

    /// Waits for a buffer, and copies it to the host in row-major order.
    #[doc(hidden)]
    fn download(&self, buffer: &Buffer) -> Result<HostTensor, BackendError>;
}
