//! Builds a registry's tests, and shows rustc's errors at the YAML that they come from.

use crate::diagnostic::{Diagnostic, Maps};
use crate::project::Project;
use anyhow::{Context, Result, bail};
use itertools::Itertools;
use opwright_codegen::render;
use serde::Deserialize;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// One line of cargo's `--message-format=json`.
#[derive(Deserialize)]
struct CargoMessage {
    message: Option<Diagnostic>,
    executable: Option<PathBuf>,
    manifest_path: Option<PathBuf>,
    target: Option<CargoTarget>,
}

#[derive(Deserialize)]
struct CargoTarget {
    name: String,
    kind: Vec<String>,
}

/// The command that runs the project's tests, once they are built.
pub fn suite(project: &Project) -> Result<Command> {
    let test = if project.is_built_in { "aten" } else { "samples" };
    // With no package named, this shares its build with a plain `cargo test` in that folder.
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()))
        .args([
            "test",
            "--no-run",
            "--message-format=json-diagnostic-rendered-ansi",
            "--test",
            test,
        ])
        .current_dir(Path::new(".").join(project.folder()))
        .stdout(Stdio::piped())
        .spawn()
        .context("cannot run cargo")?;
    let (mut suite, mut faults, mut maps) = (None, Vec::new(), Maps::new());
    for line in BufReader::new(cargo.stdout.take().context("cargo has no output")?).lines() {
        let message: CargoMessage = serde_json::from_str(&line?)?;
        if let Some(diagnostic) = &message.message {
            match diagnostic.fault(&mut maps) {
                Some(fault) => faults.push(fault),
                None => anstream::eprint!("{}", diagnostic.rendered().unwrap_or_default()),
            }
        }
        suite = message.test_command(test).or(suite);
    }
    if cargo.wait()?.success() {
        return suite.context("cargo built no test");
    }
    // A `let` is emitted into several functions, so rustc reports its error several times.
    let faults = faults
        .into_iter()
        .unique_by(|fault| (fault.path.clone(), fault.line, fault.message.clone()));
    anstream::eprint!("{}", render(&faults.collect_vec(), true));
    bail!("{}: the tests do not build", project.root.display())
}

impl CargoMessage {
    /// The command that runs the test `name`, if this message announces its executable.
    fn test_command(self, name: &str) -> Option<Command> {
        self.target.filter(|target| target.name == name && target.kind == ["test"])?;
        let mut command = Command::new(self.executable?);
        command.current_dir(self.manifest_path?.parent()?);
        Some(command)
    }
}
