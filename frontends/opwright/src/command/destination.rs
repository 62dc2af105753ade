//! Checks that the output file can be written, before any time is spent on the run.

use anyhow::{Result, anyhow};
use std::fs::OpenOptions;
use std::path::Path;

/// Refuses an `output` that cannot be written, or that is one of the files in `sources`.
pub fn check<'a>(output: &Path, sources: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    let resolved = output.canonicalize().ok();
    let is_output = |source: &&Path| resolved.is_some() && source.canonicalize().ok() == resolved;
    let fault = match sources.into_iter().find(is_output) {
        Some(source) => Err(format!("it would replace {}. Choose another name.", source.display())),
        None => probe(resolved.as_deref().unwrap_or(output)),
    };
    fault.map_err(|reason| anyhow!("{}: cannot write the output: {reason}", output.display()))
}

fn probe(output: &Path) -> Result<(), String> {
    if output.is_dir() || output.to_string_lossy().ends_with(std::path::is_separator) {
        return Err("it is a folder. Name a file.".into());
    }
    if output.is_file() {
        OpenOptions::new().append(true).open(output).map_err(|error| error.to_string())?;
    } else if output.exists() {
        return Ok(()); // A device or a pipe is written in place.
    }
    let folder = output.parent().filter(|folder| *folder != Path::new("")).unwrap_or(".".as_ref());
    match tempfile::tempfile_in(folder) {
        Ok(_) => Ok(()),
        Err(_) if !folder.is_dir() => Err(format!("there is no folder {}.", folder.display())),
        Err(error) => Err(error.to_string()),
    }
}
