//! The zip file around an archive: finds its root, and says what a file is when it has none.

use crate::Cause;
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::path::Path;
use zip::ZipArchive;

/// The entry that marks the root of every archive.
const MARKER: &str = "archive_format";

const HOW_TO_EXPORT: &str = "Build the model in PyTorch, and write it with \
    `torch.export.save(torch.export.export(model, example_inputs), \"model.pt2\")`.";

pub(crate) struct Container {
    zip: ZipArchive<BufReader<File>>,
    /// The position in the zip file of each entry, by its path from the archive's root.
    entries: BTreeMap<String, usize>,
}

impl Container {
    pub fn open(path: &Path) -> Result<Self, Cause> {
        let mut file = BufReader::new(File::open(path)?);
        let mut head = Vec::new();
        file.by_ref().take(64).read_to_end(&mut head)?;
        file.rewind()?;
        let zip = ZipArchive::new(file).map_err(|error| explain_other_file(&head, &error))?;

        // Some Windows tools write backslashes.
        let names: Vec<String> = (0..zip.len())
            .map(|index| zip.name_for_index(index).unwrap_or_default().replace('\\', "/"))
            .collect();
        let root = find_root(&names)?;
        let entries = names.iter().enumerate();
        let entries = entries.filter_map(|(at, name)| Some((name.strip_prefix(root)?.into(), at)));
        Ok(Self { entries: entries.collect(), zip })
    }

    /// The paths of the entries, from the archive's root.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    pub fn contains(&self, name: &str) -> bool {
        self.entries.contains_key(name)
    }

    /// An entry's length in bytes, once it is decompressed.
    pub fn length(&mut self, name: &str) -> Result<u64, Cause> {
        Ok(self.entry(name)?.size())
    }

    pub fn read_text(&mut self, name: &str) -> Result<String, Cause> {
        io::read_to_string(self.entry(name)?).map_err(|error| unreadable(name, error))
    }

    pub fn read_json<T: DeserializeOwned>(&mut self, name: &str) -> Result<T, Cause> {
        serde_json::from_str(&self.read_text(name)?).map_err(|error| unreadable(name, error))
    }

    /// Fills `bytes` from the start of an entry.
    pub fn read_into(&mut self, name: &str, bytes: &mut [u8]) -> Result<(), Cause> {
        let mut entry = self.entry(name)?;
        entry.read_exact(bytes).map_err(|error| unreadable(name, error))?;
        // The checksum is verified only when the entry's end is reached.
        io::copy(&mut entry, &mut io::sink()).map_err(|error| unreadable(name, error))?;
        Ok(())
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

/// The folder that holds the marker, with its slash. It is empty if the marker is at the top.
fn find_root(names: &[String]) -> Result<&str, Cause> {
    let roots = names.iter().filter_map(|name| name.strip_suffix(MARKER));
    let roots: Vec<&str> = roots.filter(|root| root.is_empty() || root.ends_with('/')).collect();
    match roots[..] {
        [root] => Ok(root),
        [] => Err(Cause::NotAnArchive(explain_other_zip(names))),
        _ => Err(Cause::NotAnArchive(format!(
            "it holds several, under {}. Zip one alone.",
            roots.join(" and ")
        ))),
    }
}

fn explain_other_zip(names: &[String]) -> String {
    let holds = |ending: &str| names.iter().find(|name| name.ends_with(ending));
    if holds("constants.pkl").is_some() {
        format!("it is a TorchScript file. {HOW_TO_EXPORT}")
    } else if holds("data.pkl").is_some() {
        format!("it is a state dict or another pickle from `torch.save`. {HOW_TO_EXPORT}")
    } else if holds("serialized_exported_program.json").is_some() {
        "it has an older PyTorch's layout. Export it again with PyTorch 2.9 or later.".into()
    } else if let Some(inner) = holds(".pt2") {
        format!("it is a zip file that holds `{inner}`. Unzip it, and name that file.")
    } else {
        format!("it is a zip file with no `{MARKER}` in it. {HOW_TO_EXPORT}")
    }
}

/// Tells from a file's first bytes why it did not open as a zip file.
fn explain_other_file(head: &[u8], error: &zip::result::ZipError) -> Cause {
    let reason = match head {
        [b'P', b'K', 3, 4, ..] => {
            return Cause::Damaged(format!("it seems to be truncated ({error})"));
        }
        [] => "it is empty.".into(),
        [_, _, _, _, 0, 0, 0, 0, b'{', ..] => {
            format!("it is a safetensors file, which holds no graph. {HOW_TO_EXPORT}")
        }
        [0x80, 2..=5, ..] => format!("it is a state dict or another pickle. {HOW_TO_EXPORT}"),
        _ if head.starts_with(b"version https://git-lfs") => {
            "it is a Git LFS pointer. Fetch the file itself with `git lfs pull`.".into()
        }
        _ => format!("it is not a zip file. {HOW_TO_EXPORT}"),
    };
    Cause::NotAnArchive(reason)
}
