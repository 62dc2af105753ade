//! Reads text as editors and shells save it, and writes it so that nothing is lost.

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

/// Writes `text` beside `path` and renames it, so that a failure leaves the earlier file. That
/// file's permissions stay, and so does a symbolic link to it.
pub fn replace(path: &Path, text: &str) -> io::Result<()> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    // Unlike a temporary file, one from `create_new` leaves its permissions to the umask.
    let mut draft = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    if let Ok(earlier) = fs::metadata(&path) {
        draft.as_file().set_permissions(earlier.permissions())?;
    }
    draft.as_file_mut().write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    draft.persist(&path)?;
    Ok(())
}
