//! Finds each entry's module in the Rust that was generated, and compiled.

use itertools::Itertools;
use std::borrow::Cow;
use std::collections::HashMap;

/// The modules of some registries, by the names of their ops.
pub(crate) struct Modules<'a>(HashMap<&'a str, &'a str>);

impl<'a> Modules<'a> {
    /// Of two modules for one op, the later file's is kept.
    pub fn index(files: &'a [Cow<'static, str>]) -> Self {
        Self(files.iter().flat_map(|file| modules(file)).collect())
    }

    pub fn get(&self, op: &str) -> Option<String> {
        let lines = self.0.get(op)?.lines();
        Some(lines.map(|line| line.strip_prefix("    ").unwrap_or(line)).join("\n"))
    }
}

/// Each stands one level deep, under a comment with its entry's place and schema.
fn modules(file: &str) -> impl Iterator<Item = (&str, &str)> {
    const END: &str = "\n    }\n";
    file.match_indices("\n    /// ").filter_map(|(start, _)| {
        let rest = &file[start + 1..];
        let (_, schema) = rest.lines().next()?.split_once(": `")?;
        Some((schema.split_once('(')?.0, &rest[..rest.find(END)? + END.len()]))
    })
}
