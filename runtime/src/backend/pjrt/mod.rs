//! The backend for any PJRT plugin: a library that offers XLA through a table of C functions.
#![allow(unsafe_code)]

mod allocator;
mod api;
mod buffer;
mod client;
mod executable;
mod ffi;
mod handshake;
mod options;
mod process;

pub use allocator::retain_freed_memory;

use super::{Backend, BackendError, Buffer, Executable};
use buffer::Shape;
use client::Client;
use handshake::Plugin;
use opwright_ir::{DType, HostTensor};
use process::Permit;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A client of a PJRT plugin, which runs everything on the plugin's first device.
///
/// The process waits at exit for the runs that are in flight. In a fork of a process that has
/// loaded a plugin, every call is an error, so load as late as you can.
pub struct Pjrt {
    client: Arc<Client>,
    description: PluginDescription,
}

/// What a plugin says about itself.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PluginDescription {
    /// The library's path.
    pub path: PathBuf,
    /// Its version of the PJRT C API, such as `0.81`.
    pub api_version: String,
    /// The oldest and the newest version of StableHLO that it reads, if it states them.
    pub stablehlo_versions: Option<(String, String)>,
    /// XLA's name for the platform, such as `cpu` or `cuda`.
    pub platform: String,
    /// The platform's version, in the plugin's own words.
    pub platform_version: String,
    /// The kind of each device that this process can use.
    pub devices: Vec<String>,
}

impl Pjrt {
    /// Loads the plugin at `path`, checks its versions, and makes a new client of it.
    ///
    /// This runs the library's code. The library is never unloaded, and may be loaded again.
    pub fn load(path: &Path) -> Result<Self, BackendError> {
        let _permit = Permit::acquire()?;
        let Plugin { api, api_version, stablehlo_versions } = Plugin::open(path)?;
        let cannot_start = |reason| BackendError::Start { path: path.into(), reason };
        let client = Client::create(api).map_err(|status| cannot_start(status.message))?;
        if client.devices.is_empty() {
            return Err(cannot_start("it found no device".into()));
        }
        process::wait_at_exit();
        let description = PluginDescription {
            path: path.into(),
            api_version,
            stablehlo_versions,
            platform: client.platform.clone(),
            platform_version: client.platform_version.clone(),
            devices: client.devices.iter().map(|device| device.kind.clone()).collect(),
        };
        Ok(Self { client: Arc::new(client), description })
    }

    /// The plugin's path, versions and devices.
    pub fn describe(&self) -> PluginDescription {
        self.description.clone()
    }

    fn own_buffer<'a>(&self, buffer: &'a Buffer) -> Result<&'a buffer::Buffer, BackendError> {
        match buffer.downcast_ref::<buffer::Buffer>() {
            Some(buffer) if Arc::ptr_eq(&buffer.client, &self.client) => Ok(buffer),
            _ => Err(BackendError::Foreign("buffer")),
        }
    }
}

impl Backend for Pjrt {
    fn platform(&self) -> &str {
        &self.client.platform
    }

    fn compile(
        &self,
        module: &str,
        parameters: &[(DType, Vec<i64>)],
    ) -> Result<Executable, BackendError> {
        let parameters = (parameters.iter())
            .map(|(dtype, sizes)| Shape { dtype: *dtype, sizes: sizes.as_slice().into() });
        Ok(Arc::new(executable::Executable::compile(&self.client, module, parameters.collect())?))
    }

    fn upload(&self, tensor: HostTensor) -> Result<Buffer, BackendError> {
        Ok(Arc::new(buffer::Buffer::upload(&self.client, tensor)?))
    }

    fn execute(
        &self,
        executable: &Executable,
        arguments: &[Buffer],
    ) -> Result<Vec<Buffer>, BackendError> {
        let executable = (executable.downcast_ref::<executable::Executable>())
            .filter(|executable| Arc::ptr_eq(&executable.client, &self.client))
            .ok_or(BackendError::Foreign("executable"))?;
        let arguments: Vec<_> =
            arguments.iter().map(|buffer| self.own_buffer(buffer)).collect::<Result<_, _>>()?;
        let outputs = executable.execute(&arguments)?;
        Ok(outputs.into_iter().map(|output| Arc::new(output) as Buffer).collect())
    }

    fn wait(&self, buffer: &Buffer) -> Result<(), BackendError> {
        self.own_buffer(buffer)?.wait()
    }

    fn download(&self, buffer: &Buffer) -> Result<HostTensor, BackendError> {
        self.own_buffer(buffer)?.download()
    }
}

impl std::fmt::Debug for Pjrt {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Pjrt").field(&self.description).finish()
    }
}
