//! Which backend to start and how, from the environment or from code.

use super::{Backend, BackendError, ClientOptions, DiskCache, Pjrt, plugin};
use crate::CompilePolicy;
use std::fmt;
use std::io::{self, Write};
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

const DEFAULT_CACHE_SIZE: u64 = 1_000_000_000;

/// A callback that shows the user one line: a notice of a download, or a warning.
pub type Notify = Arc<dyn Fn(&str) + Send + Sync>;

/// A way to reach XLA.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum BackendKind {
    /// `pjrt`: any PJRT plugin.
    #[default]
    Pjrt,
    /// `xla-rs`: the `xla` crate, on the CPU. It needs the cargo feature `xla-rs`.
    XlaRs,
}

impl FromStr for BackendKind {
    type Err = BackendError;

    fn from_str(name: &str) -> Result<Self, BackendError> {
        match name {
            "pjrt" => Ok(Self::Pjrt),
            "xla-rs" => Ok(Self::XlaRs),
            _ => Err(BackendError::UnknownBackend(name.into())),
        }
    }
}

impl fmt::Display for BackendKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Pjrt => "pjrt",
            Self::XlaRs => "xla-rs",
        })
    }
}

/// Whether OpenXLA's CPU plugin may be downloaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Download {
    /// Nothing uses the network, and a missing plugin is an error.
    Never,
    /// If no plugin is named and the cache has none, pip fetches it.
    IfMissing,
}

/// How to start a backend. Start from [`from_env`](Self::from_env), and set fields.
#[derive(Clone)]
#[non_exhaustive]
pub struct BackendConfig {
    /// Which backend: `OPWRIGHT_BACKEND`.
    pub kind: BackendKind,
    /// The PJRT plugin, in place of OpenXLA's for the CPU: `OPWRIGHT_PJRT_PLUGIN`.
    pub plugin: Option<PathBuf>,
    /// The options of the plugin's client: `OPWRIGHT_PJRT_OPTIONS`.
    pub client_options: ClientOptions,
    /// Which of the plugin's devices to use, counted round and round. The default is the first.
    pub device: usize,
    /// Whether graphs call opwright's own kernels, if the plugin can: `OPWRIGHT_KERNELS`.
    pub uses_kernels: bool,
    /// Where the plugin's executables are kept: `OPWRIGHT_CACHE_DIR` and `OPWRIGHT_CACHE_SIZE`.
    pub disk_cache: Option<DiskCache>,
    /// Receives notices of downloads, and warnings. The default writes to standard error.
    pub notify: Notify,
}

impl BackendConfig {
    /// What the environment asks for. A variable that is empty counts as unset.
    pub fn from_env() -> Result<Self, BackendError> {
        // A runtime reads it too, but has no way to refuse it.
        CompilePolicy::from_env()?;
        let limit = setting("OPWRIGHT_CACHE_SIZE", size)?.unwrap_or(DEFAULT_CACHE_SIZE);
        let cache = plugin::cache_dir().ok().filter(|_| limit > 0);
        Ok(Self {
            kind: setting("OPWRIGHT_BACKEND", str::parse)?.unwrap_or_default(),
            plugin: plugin::named(),
            client_options: setting("OPWRIGHT_PJRT_OPTIONS", str::parse)?.unwrap_or_default(),
            device: 0,
            uses_kernels: setting("OPWRIGHT_KERNELS", switch)?.unwrap_or(true),
            disk_cache: cache.map(|folder| DiskCache::new(folder.join("executables"), limit)),
            notify: Arc::new(|line| drop(writeln!(io::stderr(), "{line}"))),
        })
    }

    /// Starts the backend.
    pub fn start(&self, download: Download) -> Result<Arc<dyn Backend>, BackendError> {
        match self.kind {
            BackendKind::Pjrt => Ok(Arc::new(Pjrt::load_with(&self.plugin_path(download)?, self)?)),
            #[cfg(feature = "xla-rs")]
            BackendKind::XlaRs => Ok(Arc::new(super::XlaRs::cpu()?)),
            #[cfg(not(feature = "xla-rs"))]
            BackendKind::XlaRs => Err(BackendError::BuiltWithoutXlaRs),
        }
    }

    /// The path of the plugin that is named, or else of the one in the cache.
    pub fn plugin_path(&self, download: Download) -> Result<PathBuf, BackendError> {
        match (&self.plugin, download) {
            (Some(path), _) => Ok(path.clone()),
            (None, Download::Never) => plugin::cached(),
            (None, Download::IfMissing) => plugin::cached_or_fetched(&*self.notify),
        }
    }
}

pub(crate) fn setting<T, E: ToString>(
    variable: &'static str,
    parse: impl FnOnce(&str) -> Result<T, E>,
) -> Result<Option<T>, BackendError> {
    let value = std::env::var_os(variable).unwrap_or_default();
    let value = value.to_string_lossy();
    let parsed = Some(value.trim()).filter(|value| !value.is_empty()).map(parse).transpose();
    parsed.map_err(|cause| BackendError::Setting { variable, reason: cause.to_string() })
}

fn switch(text: &str) -> Result<bool, String> {
    match text {
        "0" => Ok(false),
        "1" => Ok(true),
        _ => Err(format!("It must be 0 or 1, not {text:?}.")),
    }
}

fn size(text: &str) -> Result<u64, BackendError> {
    parse_size::parse_size(text).map_err(|_| BackendError::Size(text.into()))
}
