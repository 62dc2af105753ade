//! Fetches the pinned wheel of OpenXLA's CPU plugin, and unpacks its library into the cache.

use crate::backend::BackendError;
use sha2::{Digest, Sha256};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

const PACKAGE: &str = "xla-cpu-pjrt";
const VERSION: &str = "0.0.1";
const FOLDER_IN_WHEEL: &str = "xla_plugins/xla_cpu_pjrt";
const LIBRARY: &str = "xla_cpu_pjrt.so";

/// One platform's build of the plugin.
pub struct Wheel<'a> {
    /// The platform as pip names it.
    tag: &'a str,
    sha256: &'a str,
}

impl Wheel<'_> {
    /// The wheel for a platform, as [`std::env::consts`] names it.
    pub fn pinned(os: &str, arch: &str) -> Result<Self, BackendError> {
        match (os, arch) {
            ("linux", "x86_64") => Ok(Self {
                tag: "manylinux_2_27_x86_64",
                sha256: "55837b6b7b47daa717f2d9a5a03563ea0ceaa338d06a81a1e2d3f060d960decc",
            }),
            ("linux", "aarch64") => Ok(Self {
                tag: "manylinux_2_27_aarch64",
                sha256: "8f613be6e891858f40d64f9799319502fff42689661944fc18a6ffd8210b30c9",
            }),
            _ => Err(BackendError::NoPinnedPlugin { platform: format!("{os} on {arch}") }),
        }
    }

    /// Machines of several kinds may share a cache, and so may several versions of opwright.
    fn folder_in(&self, cache: &Path) -> PathBuf {
        cache.join(format!("{PACKAGE}-{VERSION}-{}", self.tag))
    }

    /// Where the library is once it is installed. It is there whole or not at all.
    pub fn library_in(&self, cache: &Path) -> PathBuf {
        self.folder_in(cache).join(LIBRARY)
    }

    /// Puts the library in the cache, unless someone else does first. `download` is given an empty
    /// folder, and says where in it the wheel is.
    pub fn install(
        &self,
        cache: &Path,
        announce: impl FnOnce(&str),
        download: impl FnOnce(&Path) -> Result<PathBuf, BackendError>,
    ) -> Result<PathBuf, BackendError> {
        let (folder, library) = (self.folder_in(cache), self.library_in(cache));
        let unwritable = |error: io::Error| BackendError::CacheUnwritable {
            path: cache.into(),
            reason: error.to_string(),
        };
        let _lock = lock(&folder).map_err(unwritable)?;
        if library.is_file() {
            return Ok(library);
        }
        announce(&format!(
            "Fetching OpenXLA's CPU plugin ({}) with pip, once, into {}",
            requirement(),
            folder.display()
        ));
        let staging = stage(&folder).map_err(unwritable)?;
        let wheel = download(staging.path())?;
        let found = sha256(&wheel).map_err(|error| failed_download(error.to_string()))?;
        if found != self.sha256 {
            let (requirement, expected) = (requirement(), self.sha256.into());
            return Err(BackendError::WrongHash { requirement, expected, found });
        }
        let unpacked = staging.path().join(LIBRARY);
        unpack(&wheel, &unpacked)
            .and_then(|()| fs::rename(unpacked, &library))
            .map_err(unwritable)?;
        Ok(library)
    }

    /// Has pip download the wheel into `folder`, from whatever index the user has set up.
    pub fn download(&self, python: &Path, folder: &Path) -> Result<PathBuf, BackendError> {
        let pip = || {
            let mut command = Command::new(python);
            // `-m` looks in the current folder first, and the user's might hold a `pip.py`.
            command.current_dir(folder).args(["-m", "pip", "--disable-pip-version-check"]);
            command
        };
        run(pip().arg("--version")).map_err(|reason| BackendError::NoPip { reason })?;
        run(pip()
            .args(["download", "--quiet", "--no-input", "--no-deps", "--only-binary", ":all:"])
            .args(["--platform", self.tag, "--dest", ".", &requirement()]))
        .map_err(failed_download)?;
        let name = PACKAGE.replace('-', "_");
        Ok(folder.join(format!("{name}-{VERSION}-py3-none-{}.whl", self.tag)))
    }
}

fn requirement() -> String {
    format!("{PACKAGE}=={VERSION}")
}

fn failed_download(reason: String) -> BackendError {
    BackendError::Download { requirement: requirement(), reason }
}

/// Runs a command in silence. The error is what it had to say.
fn run(command: &mut Command) -> Result<(), String> {
    let output = command.output().map_err(|error| error.to_string())?;
    match String::from_utf8_lossy(&output.stderr).trim() {
        _ if output.status.success() => Ok(()),
        "" => Err(output.status.to_string()),
        complaint => Err(complaint.into()),
    }
}

/// Waits for sole use of `folder`, which lasts until the file is closed or the process dies.
fn lock(folder: &Path) -> io::Result<File> {
    fs::create_dir_all(folder)?;
    let file = File::create(folder.join("lock"))?;
    file.lock()?;
    Ok(file)
}

/// Makes an empty folder to work in, and clears those that interrupted fetches left. Its name is
/// new, because the pip of such a fetch may still be running.
fn stage(folder: &Path) -> io::Result<tempfile::TempDir> {
    const PREFIX: &str = "partial-";
    for entry in fs::read_dir(folder)?.flatten() {
        if entry.file_name().to_string_lossy().starts_with(PREFIX) {
            // A leftover that cannot be removed only wastes space.
            let _ = fs::remove_dir_all(entry.path());
        }
    }
    tempfile::TempDir::with_prefix_in(PREFIX, folder)
}

fn sha256(path: &Path) -> io::Result<String> {
    let mut hasher = Sha256::new();
    io::copy(&mut File::open(path)?, &mut hasher)?;
    Ok(format!("{:x}", hasher.finalize()))
}

fn unpack(wheel: &Path, destination: &Path) -> io::Result<()> {
    let mut archive = zip::ZipArchive::new(File::open(wheel)?)?;
    let mut file = File::create(destination)?;
    io::copy(&mut archive.by_name(&format!("{FOLDER_IN_WHEEL}/{LIBRARY}"))?, &mut file)?;
    // Otherwise a power cut could keep the rename and lose the contents.
    file.sync_all()
}
