//! The zip file around an archive. An entry's name is only ever a key, and never a path on disk.

use crate::{Cause, limits, other_files};
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::path::Path;
use zip::ZipArchive;
use zip::read::{ArchiveOffset, Config};

/// The entry that marks the root of every archive.
pub(crate) const MARKER: &str = "archive_format";

pub(crate) struct Container {
    zip: ZipArchive<BufReader<File>>,
    /// The position in the zip file of each entry, by its path from the archive's root.
    entries: BTreeMap<String, usize>,
    pub file_bytes: u64,
}

impl Container {
    pub fn open(path: &Path) -> Result<Self, Cause> {
        let mut file = BufReader::new(File::open(path)?);
        let file_bytes = file.get_ref().metadata()?.len();
        let mut head = Vec::new();
        file.by_ref().take(64).read_to_end(&mut head)?;
        file.rewind()?; // A pipe fails here, and is not taken for a damaged file.
        limits::ENTRIES.check("the zip file", stated_entries(&mut file).unwrap_or(0))?;
        // An archive holds other zip files, and one that is cut short must not open as those.
        let config = Config { archive_offset: ArchiveOffset::Known(0) };
        let zip = ZipArchive::with_config(config, file);
        let zip = zip.map_err(|error| other_files::explain_bytes(&head, &error))?;
        limits::ENTRIES.check("the zip file", zip.len() as u64)?;

        // Some Windows tools write backslashes.
        let names: Vec<String> = zip.file_names().map(|name| name.replace('\\', "/")).collect();
        let root = find_root(&names)?;
        let entries = names.iter().enumerate();
        let entries = entries.filter_map(|(at, name)| Some((name.strip_prefix(root)?.into(), at)));
        Ok(Self { entries: entries.collect(), zip, file_bytes })
    }

    /// The paths of the entries, from the archive's root.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    pub fn contains(&self, name: &str) -> bool {
        self.entries.contains_key(name)
    }

    /// The length in bytes that an entry says it unzips to. No more of it is ever read.
    pub fn length(&mut self, name: &str) -> Result<u64, Cause> {
        Ok(self.entry(name)?.size())
    }

    pub fn read_text(&mut self, name: &str) -> Result<String, Cause> {
        let (length, quoted) = (self.length(name)?, format!("`{name}`"));
        limits::TEXT_BYTES.check(&quoted, length)?;
        limits::check_unzipped(&quoted, length, self.file_bytes)?;
        let mut text = String::new();
        text.try_reserve_exact(length as usize).map_err(io::Error::from)?;
        self.read(name, |entry| entry.read_to_string(&mut text).map(drop))?;
        Ok(text)
    }

    pub fn read_json<T: DeserializeOwned>(&mut self, name: &str) -> Result<T, Cause> {
        serde_json::from_str(&self.read_text(name)?).map_err(|error| unreadable(name, error))
    }

    /// Fills `bytes` from the start of an entry.
    pub fn read_into(&mut self, name: &str, bytes: &mut [u8]) -> Result<(), Cause> {
        self.read(name, |entry| entry.read_exact(bytes))
    }

    /// Lets `reader` have the start of an entry, and verifies the length and checksum of the whole.
    fn read(
        &mut self,
        name: &str,
        reader: impl FnOnce(&mut dyn Read) -> io::Result<()>,
    ) -> Result<(), Cause> {
        let entry = self.entry(name)?;
        let length = entry.size();
        let mut entry = entry.take(length.saturating_add(1));
        let outcome = reader(&mut entry).and_then(|()| io::copy(&mut entry, &mut io::sink()));
        let fault = match (entry.limit(), outcome) {
            (1, Ok(_)) => return Ok(()),
            (0, _) => "longer",
            (_, Err(error)) if error.kind() != ErrorKind::UnexpectedEof => {
                return Err(unreadable(name, error));
            }
            _ => "shorter",
        };
        Err(Cause::Damaged(format!("`{name}` is {fault} than the {length} bytes that it states")))
    }

    fn entry(&mut self, name: &str) -> Result<zip::read::ZipFile<'_, BufReader<File>>, Cause> {
        let absent = || Cause::Damaged(format!("it has no `{name}`"));
        let index = *self.entries.get(name).ok_or_else(absent)?;
        self.zip.by_index(index).map_err(|error| match error {
            zip::result::ZipError::UnsupportedArchive(reason) => Cause::Unsupported(format!(
                "`{name}` cannot be unzipped ({reason}). Zip the archive with deflate or with no \
                 compression, and with no password."
            )),
            other => unreadable(name, other),
        })
    }
}

pub(crate) fn unreadable(name: &str, error: impl std::fmt::Display) -> Cause {
    Cause::Damaged(format!("`{name}` cannot be read: {error}"))
}

/// The count in a 64-bit zip file's last records. Reading that many names would take a while.
fn stated_entries(file: &mut BufReader<File>) -> Option<u64> {
    let mut tail = [0; 98];
    file.seek(SeekFrom::End(-98)).and_then(|_| file.read_exact(&mut tail)).ok()?;
    let count = *tail[32..].first_chunk()?;
    tail.starts_with(b"PK\x06\x06").then_some(u64::from_le_bytes(count))
}

/// The folder that holds the marker, with its slash. It is empty if the marker is at the top.
fn find_root(names: &[String]) -> Result<&str, Cause> {
    let roots = names.iter().filter_map(|name| name.strip_suffix(MARKER));
    let roots: Vec<&str> = roots.filter(|root| root.is_empty() || root.ends_with('/')).collect();
    match roots[..] {
        [root] => Ok(root),
        [] => Err(Cause::NotAnArchive(other_files::explain_zip(names))),
        _ => Err(Cause::NotAnArchive(format!(
            "it holds several, under {}. Zip one alone.",
            roots.join(" and ")
        ))),
    }
}
