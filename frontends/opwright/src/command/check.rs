//! `opwright check`: reports every fault of a registry, without compiling anything.

use anstream::{AutoStream, ColorChoice};
use anyhow::{Result, bail};
use clap::Args;
use opwright_codegen::{Error, Registry, Vocabulary, render};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

#[derive(Args)]
pub struct Arguments {
    /// The registry's root
    #[arg(value_name = "OPS.yaml", default_value = "ops.yaml")]
    registry: PathBuf,
}

pub fn execute(Arguments { registry: path }: &Arguments) -> Result<()> {
    let mut vocabulary: Vocabulary = serde_json::from_str(opwright_vision::VOCABULARY)?;
    // The Rust beside the registry may be newer than this command, or a user's own.
    vocabulary.add_crate(path.parent().unwrap_or(Path::new("")), "crate")?;
    let registry = match Registry::load(path, &vocabulary) {
        Err(Error::Faults(faults)) => {
            let colour = AutoStream::choice(&io::stderr()) != ColorChoice::Never;
            writeln!(io::stderr(), "{}", render(&faults, colour)).ok();
            let plural = if faults.len() == 1 { "" } else { "s" };
            bail!("{}: the registry has {} fault{plural}", path.display(), faults.len());
        }
        loaded => loaded?,
    };
    Ok(writeln!(io::stdout(), "{}: {}", path.display(), registry.summary())?)
}
