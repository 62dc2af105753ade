//! Reads text as editors and shells save it, and writes files so that nothing is lost.

use crate::limits::in_words;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

/// A file of at most `limit` bytes, in UTF-8 or as its byte-order mark says. A byte that is no
/// text becomes U+FFFD.
pub fn read(path: &Path, limit: usize) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        let message = format!("the file is larger than the limit of {}", in_words(limit));
        return Err(io::Error::new(ErrorKind::FileTooLarge, message));
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// Writes a file beside `path` and renames it, so that a failure leaves the earlier file.
pub fn replace(path: &Path, bytes: impl AsRef<[u8]>) -> io::Result<()> {
    let earlier = fs::metadata(path).ok();
    let path = match &earlier {
        // A device or a pipe, such as /dev/null, must stay what it is.
        Some(earlier) if !earlier.is_file() => return fs::write(path, bytes),
        // So must a symbolic link.
        Some(_) => path.canonicalize()?,
        None => std::path::absolute(path)?,
    };
    // Unlike a temporary file, one from `create_new` gets the permissions that the user expects.
    // A process that is killed leaves it behind, so its name is not a hidden one.
    let mut file = tempfile::Builder::new()
        .prefix("opwright-")
        .suffix(".partial")
        .make_in(path.parent().unwrap_or(&path), |path| File::create_new(path))?;
    if let Some(earlier) = earlier {
        file.as_file().set_permissions(earlier.permissions())?;
    }
    file.write_all(bytes.as_ref())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
