//! `opwright completions`: a script with which a shell completes this command.

use anyhow::Result;
use clap::{Args, Command};
use clap_complete::Shell;
use std::io::{self, Write};

#[derive(Args)]
pub struct Arguments {
    /// The shell that will read the script
    shell: Shell,
}

pub fn execute(Arguments { shell }: &Arguments, mut command: Command, name: &str) -> Result<()> {
    // `generate` would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(*shell, &mut command, name, &mut script);
    Ok(io::stdout().write_all(&script)?)
}
