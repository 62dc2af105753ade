//! `cargo ops functions`: the reference of what formulas can call, read from the source as it stands.

use crate::project::Project;
use anyhow::{Result, ensure};
use itertools::Itertools;
use opwright_codegen::Definition;
use std::io::{self, Write};

pub fn execute(project: &Project, word: Option<&str>) -> Result<()> {
    let (vocabulary, word) = (project.vocabulary()?, word.unwrap_or_default());
    let mut found = vocabulary.definitions();
    found.retain(|each| mentions(each, word));
    ensure!(!found.is_empty(), "no function has `{word}` in its name, file or comment");
    let out = &mut io::stdout().lock();
    for (file, members) in &found.into_iter().chunk_by(|each| &each.file) {
        writeln!(out, "# {file}\n")?;
        for each in members {
            writeln!(out, "## `{}`, line {}\n", each.path(), each.line)?;
            writeln!(out, "```rust\n{}\n```\n", each.signature)?;
            if !each.doc.is_empty() {
                writeln!(out, "{}\n", each.doc)?;
            }
            if !each.aliases.is_empty() {
                writeln!(out, "In PyTorch: `{}`.\n", each.aliases.join("`, `"))?;
            }
        }
    }
    Ok(())
}

fn mentions(definition: &Definition, word: &str) -> bool {
    let path = definition.path();
    let mut texts =
        [&path, &definition.file, &definition.doc].into_iter().chain(&definition.aliases);
    texts.any(|text| text.to_lowercase().contains(&word.to_lowercase()))
}
