//! Builds a registry's tests, and shows rustc's errors at the YAML that they come from.

use crate::project::Project;
use anyhow::{Context, Result, bail};
use itertools::Itertools;
use opwright_codegen::{Fault, render};
use serde::Deserialize;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// One line of cargo's `--message-format=json`.
#[derive(Deserialize)]
struct Message {
    message: Option<Diagnostic>,
    executable: Option<PathBuf>,
    manifest_path: Option<PathBuf>,
    target: Option<Target>,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    kind: Vec<String>,
}

#[derive(Deserialize)]
#[allow(dead_code)]
struct Diagnostic {
    level: String,
    message: String,
    spans: Vec<Span>,
    children: Vec<Diagnostic>,
    rendered: Option<String>,
}

#[derive(Deserialize)]
#[allow(dead_code)]
struct Span {
    file_name: PathBuf,
    byte_start: usize,
    byte_end: usize,
    is_primary: bool,
    label: Option<String>,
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
    let (mut suite, mut faults) = (None, Vec::new());
    for line in BufReader::new(cargo.stdout.take().context("cargo has no output")?).lines() {
        let message: Message = serde_json::from_str(&line?)?;
        if let Some(diagnostic) = &message.message {
            let located = diagnostic.faults();
            if located.is_empty() {
                anstream::eprint!("{}", diagnostic.rendered.as_deref().unwrap_or_default());
            }
            faults.extend(located);
        }
        suite = message.test_command(test).or(suite);
    }
    if cargo.wait()?.success() {
        return suite.context("cargo built no test");
    }
    // A `let` stands in several functions, and fails in each.
    let faults = faults
        .into_iter()
        .unique_by(|fault| (fault.path.clone(), fault.line, fault.message.clone()));
    anstream::eprint!("\n{}\n", render(&faults.collect_vec(), true));
    bail!("{}: the tests do not build", project.root.display())
}

impl Message {
    /// How cargo would run the test `name`, if this says that it is built.
    fn test_command(self, name: &str) -> Option<Command> {
        self.target.filter(|target| target.name == name && target.kind == ["test"])?;
        let mut command = Command::new(self.executable?);
        command.current_dir(self.manifest_path?.parent()?);
        Some(command)
    }
}

impl Diagnostic {
    fn faults(&self) -> Vec<Fault> {
        Vec::new()
    }
}
