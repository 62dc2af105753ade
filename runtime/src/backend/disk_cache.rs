//! Keeps serialized executables in a folder that any number of processes may share.
//!
//! A file is named after its key, and holds a checksum and then the executable. XLA verifies
//! nothing, and one flipped bit can give wrong answers. Files are renamed into place, and so need
//! no lock. They need no `fsync` either, since the checksum detects a file that a power cut has
//! truncated.

use super::Notify;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::Once;
use std::time::SystemTime;

const EXTENSION: &str = ".xla";
const CHECKSUM_BYTES: usize = 32;

/// A process measures the folder again each time it has written 1/`RECOUNTS` of the limit.
const RECOUNTS: u64 = 16;

/// Where compiled executables are kept between processes. They are machine code, so the folder must
/// be one that only trusted users can write to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DiskCache {
    /// The folder, which is made when it is first needed.
    pub folder: PathBuf,
    /// The most bytes to keep. The entries that were used longest ago go first.
    pub limit: u64,
}

struct CacheFile {
    used: SystemTime,
    bytes: u64,
    path: PathBuf,
}

impl DiskCache {
    /// A cache of at most `limit` bytes in `folder`.
    pub fn new(folder: impl Into<PathBuf>, limit: u64) -> Self {
        Self { folder: folder.into(), limit }
    }

    /// How many executables it holds, and their bytes.
    #[doc(hidden)]
    pub fn usage(&self) -> (usize, u64) {
        let entries = self.entries();
        (entries.len(), entries.iter().map(|entry| entry.bytes).sum())
    }

    /// The cache's files, including those of interrupted writes. Other files in the folder are
    /// ignored.
    fn entries(&self) -> Vec<CacheFile> {
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let ours = files.filter(|file| file.file_name().to_string_lossy().ends_with(EXTENSION));
        let entry = |file: fs::DirEntry| {
            let metadata = file.metadata().ok()?;
            Some(CacheFile {
                used: metadata.modified().ok()?,
                bytes: metadata.len(),
                path: file.path(),
            })
        };
        ours.filter_map(entry).collect()
    }

    /// Removes the oldest entries until at most `bytes` are left.
    fn shrink_to(&self, bytes: u64) {
        let mut entries = self.entries();
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.used));
        let mut total = 0;
        for entry in entries {
            total += entry.bytes;
            if total > bytes {
                // Another process may have removed it already.
                _ = fs::remove_file(entry.path);
            }
        }
    }
}

/// The disk cache's entries for one compiler: one plugin, with one set of options, on one kind of
/// CPU.
pub struct CompilerCache {
    cache: DiskCache,
    /// A hash of everything that determines an executable, except the module.
    compiler: Sha256,
    /// The bytes that may be written before the folder is counted again.
    room: Mutex<u64>,
    notify: Notify,
    warning: Once,
}

impl CompilerCache {
    /// `compiler` tells this build of XLA, its options and this machine from every other.
    pub fn new(cache: DiskCache, compiler: &str, notify: Notify) -> Self {
        let compiler = Sha256::new_with_prefix(Sha256::digest(compiler));
        Self { cache, compiler, room: Mutex::new(0), notify, warning: Once::new() }
    }

    /// The executable for `module`, if it is there and whole.
    pub fn load(&self, module: &str) -> Option<Vec<u8>> {
        let key = self.key(module);
        let mut file = File::open(self.path(&key)).ok()?;
        let (mut stated, mut executable) = ([0; CHECKSUM_BYTES], Vec::new());
        file.read_exact(&mut stated).ok()?;
        (&file).take(self.cache.limit).read_to_end(&mut executable).ok()?;
        // This fails in a read-only cache, which can still be used.
        _ = file.set_modified(SystemTime::now());
        (checksum(&key, &executable) == stated).then_some(executable)
    }

    /// Keeps the executable for `module`. The first failure is a warning, and the others are silent.
    pub fn save(&self, module: &str, executable: Result<Vec<u8>, impl Display>) {
        let failure = match executable.map(|bytes| self.write(&self.key(module), &bytes)) {
            Ok(Ok(())) => return,
            Ok(Err(error)) => format!("{error}. Set OPWRIGHT_CACHE_DIR to another folder, or"),
            Err(error) => format!("{error}. Set"),
        };
        self.warning.call_once(|| {
            (self.notify)(&format!(
                "warning: Compiled graphs are not being kept in {}: {failure} \
                 OPWRIGHT_CACHE_SIZE to 0 to do without.",
                self.cache.folder.display()
            ));
        });
    }

    fn write(&self, key: &str, executable: &[u8]) -> io::Result<()> {
        let bytes = (CHECKSUM_BYTES + executable.len()) as u64;
        if bytes > self.cache.limit {
            return Ok(());
        }
        let mut room = self.room.lock();
        if bytes > *room {
            *room = bytes.max(self.cache.limit / RECOUNTS);
            self.cache.shrink_to(self.cache.limit - *room);
        }
        *room -= bytes;
        fs::create_dir_all(&self.cache.folder)?;
        let mut file = tempfile::NamedTempFile::with_suffix_in(EXTENSION, &self.cache.folder)?;
        file.write_all(&checksum(key, executable))?;
        file.write_all(executable)?;
        // The file system's own clock is too coarse to put quick uses in order.
        file.as_file().set_modified(SystemTime::now())?;
        match file.persist(self.path(key)) {
            // Another process has evicted it already.
            Err(failure) if failure.error.kind() == io::ErrorKind::NotFound => Ok(()),
            result => Ok(result.map(drop)?),
        }
    }

    fn key(&self, module: &str) -> String {
        format!("{:x}", self.compiler.clone().chain_update(module).finalize())
    }

    fn path(&self, key: &str) -> PathBuf {
        self.cache.folder.join(format!("{key}{EXTENSION}"))
    }
}

/// Covers the key too, so that an intact file under the wrong name is refused.
fn checksum(key: &str, executable: &[u8]) -> [u8; CHECKSUM_BYTES] {
    Sha256::new_with_prefix(key).chain_update(executable).finalize().into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::Arc;

    /// With its checksum, each entry takes 100 bytes.
    const EXECUTABLE: [u8; 68] = [7; 68];

    fn store(folder: &tempfile::TempDir, limit: u64) -> CompilerCache {
        let notify = Arc::new(|warning: &str| panic!("{warning}"));
        CompilerCache::new(DiskCache::new(folder.path(), limit), "a compiler", notify)
    }

    fn save(store: &CompilerCache, module: &str) {
        store.save(module, Ok::<_, String>(EXECUTABLE.to_vec()));
    }

    #[test]
    fn what_was_used_longest_ago_goes_first() {
        let folder = tempfile::tempdir().unwrap();
        let store = store(&folder, 300);
        ["a", "b", "c"].iter().for_each(|module| save(&store, module));
        assert_eq!(store.load("a").unwrap(), EXECUTABLE);
        save(&store, "d");
        let kept = ["a", "b", "c", "d"].map(|module| store.load(module).is_some());
        assert_eq!(kept, [true, false, true, true]);
    }

    #[test]
    fn the_limit_holds_after_every_write_and_spares_other_files() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("notes.txt"), [0; 9000]).unwrap();
        let store = store(&folder, 5000);
        for number in 0..200 {
            save(&store, &number.to_string());
            assert!(store.cache.usage().1 <= 5000);
        }
        store.save("too large", Ok::<_, String>(vec![0; 5000]));
        assert!((4500..=5000).contains(&store.cache.usage().1));
        assert!(folder.path().join("notes.txt").exists());
    }
}
