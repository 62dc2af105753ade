//! The backend for any PJRT plugin: a library that offers XLA through a table of C functions.
#![allow(unsafe_code)]

mod api;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod blocks;
mod buffer;
mod c_layout;
mod client;
mod executable;
mod ffi;
mod fingerprint;
mod flags;
mod handshake;
#[cfg(test)]
mod header_tests;
mod kernels;
mod options;
mod threads;

use super::disk_cache::CompilerCache;
use super::process::{self, Permit};
use super::signature::{BufferType, Donatable, MainSignature};
use super::{Backend, BackendConfig, BackendError, Buffer, ClientOptions, Executable};
use client::Client;
use handshake::Plugin;
use opwright_interpreter::Memory;
use opwright_ir::{DType, HostTensor, Target};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A client of a PJRT plugin, which runs everything on one of the plugin's devices.
///
/// The process waits at exit for the runs that are in flight. In a fork of a process that has
/// loaded a plugin, every call is an error, so load as late as you can.
///
/// ```
/// use opwright_runtime::backend::{Backend, BackendConfig, Download, Pjrt};
///
/// let config = BackendConfig::from_env()?;
/// let plugin = Pjrt::load_with(&config.plugin_path(Download::IfMissing)?, &config)?;
/// assert_eq!(plugin.describe().platform, plugin.platform());
/// # Ok::<(), opwright_runtime::backend::BackendError>(())
/// ```
pub struct Pjrt {
    client: Arc<Client>,
    description: PluginDescription,
    disk_cache: Option<CompilerCache>,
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
    /// Whether graphs call opwright's own CPU kernels through it.
    pub has_kernels: bool,
    /// The compile options, all of them for speed, that it refuses and runs without.
    pub refused_options: Vec<String>,
}

impl Pjrt {
    /// Loads the plugin at `path`, checks its versions, and makes a new client of it, with no
    /// options and no disk cache.
    ///
    /// This runs the library's code. The library is never unloaded, and may be loaded again.
    pub fn load(path: &Path) -> Result<Self, BackendError> {
        Self::connect(path, &ClientOptions::default(), 0)
    }

    /// Like [`load`](Self::load), with the options, the device and the disk cache of `config`.
    pub fn load_with(path: &Path, config: &BackendConfig) -> Result<Self, BackendError> {
        let mut this = Self::connect(path, &config.client_options, config.device)?;
        this.description.has_kernels &= config.uses_kernels;
        let Some(cache) = config.disk_cache.clone() else { return Ok(this) };
        match fingerprint::fingerprint(&this.description, &this.client, &config.client_options) {
            Ok(compiler) => {
                this.disk_cache = Some(CompilerCache::new(cache, &compiler, config.notify.clone()));
            }
            Err(error) => (config.notify)(&format!(
                "warning: Compiled graphs are not being kept, since the plugin or the CPU cannot \
                 be identified: {error}."
            )),
        }
        Ok(this)
    }

    fn connect(path: &Path, options: &ClientOptions, device: usize) -> Result<Self, BackendError> {
        let _permit = Permit::acquire()?;
        let Plugin { api, api_version, stablehlo_versions, has_kernels, first_client } =
            Plugin::open(path)?;
        let cannot_start = |reason| match options.to_string() {
            options if options.is_empty() => BackendError::Start { path: path.into(), reason },
            options => BackendError::StartWithOptions { path: path.into(), options, reason },
        };
        let client = Client::create(api, options).map_err(|status| cannot_start(status.message))?;
        if client.devices.is_empty() {
            return Err(cannot_start("it found no device".into()));
        }
        process::wait_at_exit();
        first_client.call_once(|| {
            #[cfg(all(target_os = "linux", target_env = "gnu"))]
            if client.is_cpu() {
                // SAFETY: a plugin is never unloaded, and this follows its load.
                unsafe { blocks::keep_for(api.address()) };
            }
        });
        let mut client = threads::fitted_to_cores(client, options);
        // An executable is compiled for one device, so processes share the disk cache only on the same.
        if !threads::has_spare_devices(&client, options) {
            client.chosen = device;
        }
        client.flags = flags::accepted(&client, path)?;
        let client = Arc::new(client);
        let has_kernels =
            has_kernels && client.is_cpu() && kernels::are_accepted(&client, &api_version);
        let description = PluginDescription {
            path: path.into(),
            api_version,
            stablehlo_versions,
            platform: client.platform.clone(),
            platform_version: client.platform_version.clone(),
            devices: client.devices.iter().map(|device| device.kind.clone()).collect(),
            has_kernels,
            refused_options: flags::refused(&client),
        };
        Ok(Self { client, description, disk_cache: None })
    }

    /// The plugin's path, versions and devices.
    pub fn describe(&self) -> PluginDescription {
        self.description.clone()
    }

    /// The executable in the disk cache. One that the plugin refuses counts as absent.
    fn cached(&self, module: &str, signature: MainSignature) -> Option<Executable> {
        let bytes = self.disk_cache.as_ref()?.load(module)?;
        let loaded =
            executable::PjrtExecutable::deserialize(&self.client, &bytes, signature).ok()?;
        Some(Executable { is_from_disk: true, ..loaded.into() })
    }

    fn own<'a>(
        &self,
        buffer: &'a Buffer,
    ) -> Result<&'a Donatable<buffer::PjrtBuffer>, BackendError> {
        match buffer.downcast_ref::<Donatable<buffer::PjrtBuffer>>() {
            Some(buffer) if Arc::ptr_eq(&buffer.share()?.client, &self.client) => Ok(buffer),
            _ => Err(BackendError::Foreign("buffer")),
        }
    }
}

impl Backend for Pjrt {
    fn platform(&self) -> &str {
        &self.client.platform
    }

    fn device_name(&self) -> String {
        let device = self.client.device();
        format!("{}:{}", device.kind, device.id)
    }

    fn target(&self) -> Target {
        match self.client.is_cpu() {
            true if self.description.has_kernels => Target::CpuWithKernels,
            true => Target::Cpu,
            false => Target::Accelerator,
        }
    }

    fn compile(
        &self,
        module: &str,
        parameters: &[(DType, Vec<i64>)],
    ) -> Result<Executable, BackendError> {
        let signature = || MainSignature::new(module, parameters);
        if let Some(executable) = self.cached(module, signature()) {
            return Ok(executable);
        }
        let executable = executable::PjrtExecutable::compile(&self.client, module, signature())?;
        if let Some(cache) = &self.disk_cache {
            cache.save(module, executable.serialize());
        }
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        blocks::return_compiler_memory(module);
        Ok(executable.into())
    }

    fn upload(&self, tensor: HostTensor) -> Result<Buffer, BackendError> {
        let (dtype, sizes) = (tensor.dtype(), tensor.sizes().to_vec());
        self.buffer_of(Arc::new(tensor.into()), dtype, &sizes)
    }

    fn buffer_of(
        &self,
        memory: Arc<Memory>,
        dtype: DType,
        sizes: &[i64],
    ) -> Result<Buffer, BackendError> {
        let shape = BufferType::new(dtype, sizes);
        let buffer = buffer::PjrtBuffer::upload(&self.client, memory, &shape)?;
        Ok(Arc::new(Donatable::new(shape, buffer)))
    }

    fn memory_of(&self, buffer: &Buffer) -> Result<Memory, BackendError> {
        process::refuse_fork()?;
        let buffer = self.own(buffer)?;
        buffer.share()?.into_memory(&buffer.shape)
    }

    fn execute(
        &self,
        executable: &Executable,
        arguments: &[Buffer],
    ) -> Result<Vec<Buffer>, BackendError> {
        process::refuse_fork()?;
        let executable = (executable.downcast_ref::<executable::PjrtExecutable>())
            .filter(|executable| Arc::ptr_eq(&executable.client, &self.client))
            .ok_or(BackendError::Foreign("executable"))?;
        let arguments: Vec<_> =
            arguments.iter().map(|buffer| self.own(buffer)).collect::<Result<_, _>>()?;
        let outputs = executable.execute(&arguments)?;
        Ok(outputs.into_iter().map(|output| Arc::new(output) as Buffer).collect())
    }

    fn wait(&self, buffer: &Buffer) -> Result<(), BackendError> {
        process::refuse_fork()?;
        self.own(buffer)?.share()?.wait()
    }

    fn download(&self, buffer: &Buffer) -> Result<HostTensor, BackendError> {
        process::refuse_fork()?;
        let buffer = self.own(buffer)?;
        buffer.share()?.download(&buffer.shape)
    }
}

impl std::fmt::Debug for Pjrt {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Pjrt").field(&self.description).finish()
    }
}
