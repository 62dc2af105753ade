//! `cargo ops`: the commands with which a contributor starts, checks and tests an entry.

mod build;
mod diagnostic;
mod diff;
mod domain;
mod draft;
mod functions;
mod new;
mod project;
mod selection;
mod similarity;

use anyhow::Result;
use clap::{Args, Parser, Subcommand};
use project::Project;
use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

/// Cargo passes the name of its subcommand first.
#[derive(Parser)]
#[command(bin_name = "cargo")]
enum Cargo {
    /// Starts, checks and tests the entries of a registry
    Ops {
        /// An ops.yaml, or its folder [default: the nearest, from here upwards]
        #[arg(long, global = true, value_name = "PATH")]
        registry: Option<PathBuf>,
        #[command(subcommand)]
        command: OpsCommand,
    },
}

#[derive(Subcommand)]
enum OpsCommand {
    /// Start an entry in the family where it fits, and show the op's schema
    New(new::NewArgs),
    /// Report every fault of the registry, without compiling it
    Check,
    /// Build the registry, record PyTorch's answers where they are stale, and compare XLA's
    Test {
        #[command(flatten)]
        targets: Targets,
        /// Record again even what is not stale
        #[arg(long)]
        record: bool,
    },
    /// Look for calls near the samples on which XLA and a live PyTorch differ
    Explore {
        #[command(flatten)]
        targets: Targets,
        /// How many calls to try for each entry
        #[arg(long, default_value_t = 40)]
        count: usize,
        /// Another seed gives other calls
        #[arg(long, default_value_t = 1)]
        seed: u64,
    },
    /// Print the reference of the functions that formulas can call, as Markdown
    Functions {
        /// Take only those with this in their name, file or comment
        word: Option<String>,
    },
    /// List the ops that another version of PyTorch adds, removes or changes, and the entries affected
    Diff {
        /// What tools/dump_schemas.py wrote under that version
        #[arg(value_name = "SCHEMAS.tsv")]
        schemas: PathBuf,
    },
}

#[derive(Args)]
struct Targets {
    /// Ops, families, or domains such as `nn/`. `add` stands for all its overloads [default: every entry]
    #[arg(value_name = "OP or FAMILY")]
    names: Vec<String>,
}

fn main() -> ExitCode {
    let Cargo::Ops { registry, command } = Cargo::parse();
    Project::find(registry).and_then(|project| execute(&project, command)).unwrap_or_else(|error| {
        let cause = error.downcast_ref::<io::Error>().map(io::Error::kind);
        if cause == Some(ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        // There is nowhere left to report a failure of this write.
        writeln!(io::stderr(), "error: {error:#}").ok();
        ExitCode::FAILURE
    })
}

fn execute(project: &Project, command: OpsCommand) -> Result<ExitCode> {
    match command {
        OpsCommand::New(arguments) => new::execute(project, &arguments)?,
        OpsCommand::Functions { word } => functions::execute(project, word.as_deref())?,
        OpsCommand::Diff { schemas } => diff::execute(project, &schemas)?,
        OpsCommand::Check => {
            let summary = project.load()?.summary();
            writeln!(io::stdout(), "{}: {summary}", project.root.display())?;
        }
        OpsCommand::Test { targets, record } => {
            return run_suite(
                project,
                &targets,
                &["--record", if record { "all" } else { "stale" }],
            );
        }
        OpsCommand::Explore { targets, count, seed } => {
            let options = ["--explore", &count.to_string(), "--seed", &seed.to_string()];
            return run_suite(project, &targets, &options);
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Builds the registry's `opwright_samples::Suite`, and runs it on the chosen entries.
fn run_suite(project: &Project, targets: &Targets, options: &[&str]) -> Result<ExitCode> {
    // The build would find the same faults, but more slowly, and buried in cargo's output.
    project.load()?;
    let entries = selection::entries(&project.outline()?, &targets.names)?;
    let mut suite = build::suite(project)?;
    suite.args(options).args(entries.iter().flat_map(|op| ["--entry", op]));
    Ok(if suite.status()?.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
