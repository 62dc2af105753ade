//! From a place in generated code back to the YAML that it was made from.

use crate::Fault;
use crate::formula::Role;
use crate::load::SourceFile;
use serde::{Deserialize, Serialize};
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};

/// A line and a column, both from 1, as rustc counts them.
type Position = (usize, usize);

/// Where the code of one `ops.rs` was written. It lies beside that file, as `ops.map`.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct SourceMap {
    pub(crate) entries: Vec<MappedEntry>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct MappedEntry {
    /// Those of its module.
    pub lines: RangeInclusive<usize>,
    pub path: PathBuf,
    /// The bytes of its op's name.
    pub op: Range<usize>,
    pub tokens: Vec<MappedToken>,
}

/// Where a token is printed, the role of its formula, and its bytes in the YAML.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct MappedToken(pub Position, pub Option<Role>, pub Range<usize>);

impl SourceMap {
    /// The map of a Rust file, if the generator wrote that file.
    pub fn of(rust: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(rust.with_extension("map")).ok()?).ok()
    }

    /// What rustc says of `span`, as a fault of the entry that has that code. Its help says which
    /// types the formula there works with.
    pub fn fault(&self, span: Range<Position>, message: &str) -> Option<Fault> {
        let entry = self.entries.iter().find(|entry| entry.lines.contains(&span.start.0))?;
        let mut tokens = entry.tokens.iter().filter(|token| span.contains(&token.0));
        let file = SourceFile::read(&entry.path, Path::new("")).ok()?;
        let Some(MappedToken(_, role, first)) = tokens.next() else {
            return Some(file.fault(
                entry.op.clone(),
                message,
                "this is in the code that the entry's keys make",
            ));
        };
        let join = |all: Range<usize>, MappedToken(.., next): &MappedToken| {
            all.start.min(next.start)..all.end.max(next.end)
        };
        let bytes = file.with_closing_brackets(tokens.fold(first.clone(), join));
        Some(file.fault(bytes, message, types_in(*role)))
    }
}

fn types_in(role: Option<Role>) -> &'static str {
    match role {
        Some(Role::Lower) => {
            "in `lower`, a tensor is a `Value`, and so is a `Scalar` or a `float` that is not `static`"
        }
        Some(Role::Decompose | Role::Read) => "in this formula, a tensor is a `&Tensor`",
        Some(Role::Rule | Role::Shape) => {
            "in this formula, a tensor is a `&Meta`, and a size an `i64`"
        }
        None => {
            "a kernel takes the arguments in the schema's order, with a tensor as a `&HostTensor`"
        }
    }
}
