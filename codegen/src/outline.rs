//! Which entries a registry has, and where. Tools can read this much of one that has faults.

use crate::load::{self, Faults};
use crate::schema::Schema;
use crate::{Error, check};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// A registry's families and entries, as far as they can be read. No formula is checked.
#[derive(Debug)]
#[non_exhaustive]
pub struct Outline {
    /// The root's `families`.
    pub patterns: Vec<String>,
    /// Each family's file.
    pub families: BTreeMap<String, PathBuf>,
    /// Those whose op is known.
    pub entries: Vec<OutlinedEntry>,
    /// Whether some file could not be read.
    pub is_incomplete: bool,
}

/// Where an entry stands, and what it serves.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OutlinedEntry {
    /// Its op's signature.
    pub schema: Schema,
    /// The stem of its file's name.
    pub family: String,
    /// Its file and line, from the registry's folder.
    pub source: String,
    /// The full names of its op and its forms.
    pub ops: Vec<String>,
}

impl Outline {
    /// Reads the ops.yaml at `path` and its families, and passes over their faults.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let loaded = load::load(path, &Faults::default())?;
        Ok(Self {
            patterns: loaded.root.families.iter().map(ToString::to_string).collect(),
            entries: check::outline(&loaded),
            is_incomplete: loaded.is_incomplete && !loaded.families.is_empty(),
            families: loaded.families,
        })
    }

    /// The entry that serves the op with this full name.
    pub fn entry_of(&self, op: &str) -> Option<&OutlinedEntry> {
        self.entries.iter().find(|entry| entry.ops.iter().any(|served| served == op))
    }
}
