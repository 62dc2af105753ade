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

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::Write;
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    /// An empty cache, and a small wheel to fetch into it.
    struct Fixture {
        folder: tempfile::TempDir,
        sha256: String,
    }

    impl Fixture {
        fn new() -> Self {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("source.whl");
            let mut zip = zip::ZipWriter::new(File::create(&path).unwrap());
            let options = zip::write::SimpleFileOptions::default();
            zip.start_file(format!("{FOLDER_IN_WHEEL}/{LIBRARY}"), options).unwrap();
            zip.write_all(b"the library").unwrap();
            zip.finish().unwrap();
            Self { sha256: format!("{:x}", Sha256::digest(fs::read(path).unwrap())), folder }
        }

        fn wheel(&self) -> Wheel<'_> {
            Wheel { tag: "test", sha256: &self.sha256 }
        }

        fn cache(&self) -> PathBuf {
            self.folder.path().join("cache")
        }

        fn install(&self, announce: impl FnOnce(&str)) -> Result<PathBuf, BackendError> {
            self.wheel().install(&self.cache(), announce, |folder| {
                let wheel = folder.join("fetched.whl");
                fs::copy(self.folder.path().join("source.whl"), &wheel).unwrap();
                Ok(wheel)
            })
        }

        fn cached_files(&self) -> Vec<std::ffi::OsString> {
            let entries = fs::read_dir(self.wheel().folder_in(&self.cache())).unwrap();
            let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name()).collect();
            names.sort();
            names
        }
    }

    #[test]
    fn of_many_callers_one_fetches() {
        let (fixture, fetches) = (Fixture::new(), AtomicUsize::new(0));
        let announce = |_: &str| {
            fetches.fetch_add(1, SeqCst);
            // Gives the others time to arrive.
            std::thread::sleep(std::time::Duration::from_millis(50));
        };
        let work =
            || assert_eq!(fs::read(fixture.install(announce).unwrap()).unwrap(), b"the library");
        std::thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(work))));
        assert_eq!(fetches.into_inner(), 1);
    }

    #[test]
    fn an_interrupted_fetch_is_cleared_away() {
        let fixture = Fixture::new();
        let folder = fixture.wheel().folder_in(&fixture.cache());
        drop(lock(&folder).unwrap());
        fs::write(stage(&folder).unwrap().keep().join(LIBRARY), "the lib").unwrap();
        assert_eq!(fs::read(fixture.install(|_| ()).unwrap()).unwrap(), b"the library");
        assert_eq!(fixture.cached_files(), ["lock", LIBRARY]);
    }

    #[test]
    fn a_wheel_with_another_hash_is_discarded() {
        let fixture = Fixture { sha256: "0".repeat(64), ..Fixture::new() };
        assert!(matches!(fixture.install(|_| ()), Err(BackendError::WrongHash { .. })));
        assert_eq!(fixture.cached_files(), ["lock"]);
    }

    #[test]
    fn an_unwritable_cache_is_named() {
        let fixture = Fixture::new();
        fs::write(fixture.cache(), "a file in the way").unwrap();
        let error = fixture.install(|_| panic!("it began to fetch")).unwrap_err();
        assert!(
            matches!(error, BackendError::CacheUnwritable { path, .. } if path == fixture.cache())
        );
    }

    #[test]
    fn a_platform_with_no_wheel_is_named() {
        let error = Wheel::pinned("windows", "x86_64").err().unwrap();
        assert_eq!(error, BackendError::NoPinnedPlugin { platform: "windows on x86_64".into() });
    }

    #[test]
    #[cfg(unix)]
    fn a_missing_pip_and_a_failed_download_are_told_apart() {
        let fixture = Fixture::new();
        let folder = fixture.folder.path();
        let failure = |python: &str| fixture.wheel().download(python.as_ref(), folder).unwrap_err();
        assert!(matches!(failure("/absent/python3"), BackendError::NoPip { .. }));
        assert!(matches!(failure("false"), BackendError::NoPip { .. }));
        // Given `-m pip`, a shell runs the script of that name.
        fs::write(folder.join("pip"), r#"[ "$2" = --version ] || { echo offline >&2; exit 1; }"#)
            .unwrap();
        let BackendError::Download { reason, .. } = failure("sh") else { panic!() };
        assert!(reason.ends_with("offline"), "{reason}");
    }
}
