//! Where the PJRT plugin comes from: `OPWRIGHT_PJRT_PLUGIN` if it is set, and else the cache, which
//! holds a pinned build of OpenXLA's CPU plugin.

mod wheel;

use super::BackendError;
use std::env::consts::{ARCH, OS};
use std::path::{Path, PathBuf};
use wheel::Wheel;

/// The folder for all that opwright keeps: `OPWRIGHT_CACHE_DIR` if it is set, and else `opwright`
/// in the platform's cache folder. It may not exist yet.
pub fn cache_dir() -> Result<PathBuf, BackendError> {
    path_in("OPWRIGHT_CACHE_DIR")
        .or_else(|| Some(dirs::cache_dir()?.join("opwright")))
        .ok_or(BackendError::NoCacheDir)
}

/// The plugin's path. If no plugin is named and the cache has none, this gives `announce` a line
/// for the user, downloads the plugin with pip, and checks it against its pinned hash.
///
/// Any number of threads and processes may call this at once. One fetches, and the others wait.
pub fn locate_or_fetch(announce: impl FnOnce(&str)) -> Result<PathBuf, BackendError> {
    named().map_or_else(|| cached_or_fetched(announce), existing)
}

pub(super) fn named() -> Option<PathBuf> {
    path_in("OPWRIGHT_PJRT_PLUGIN")
}

fn existing(path: PathBuf) -> Result<PathBuf, BackendError> {
    match path.metadata() {
        Ok(_) => Ok(path),
        Err(error) => Err(BackendError::PluginNotFound { path, reason: error.to_string() }),
    }
}

pub(super) fn cached() -> Result<PathBuf, BackendError> {
    let path = Wheel::pinned(OS, ARCH)?.library_in(&cache_dir()?);
    if path.is_file() { Ok(path) } else { Err(BackendError::PluginNotFetched { path }) }
}

pub(super) fn cached_or_fetched(announce: impl FnOnce(&str)) -> Result<PathBuf, BackendError> {
    match cached() {
        Err(BackendError::PluginNotFetched { .. }) => {
            let wheel = Wheel::pinned(OS, ARCH)?;
            let download = |folder: &Path| wheel.download("python3".as_ref(), folder);
            wheel.install(&cache_dir()?, announce, download)
        }
        located => located,
    }
}

/// The path in an environment variable. An empty one counts as unset.
fn path_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}
