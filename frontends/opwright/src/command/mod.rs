//! The `opwright` command. Each subcommand is a module with its arguments and an `execute`.

mod backend;
mod check;
mod completions;
mod coverage;
mod destination;
mod doctor;
mod explain;
mod export;
mod job;
mod lower;
mod new;
mod progress;
mod run;

use crate::registry::{self, Registry};
use clap::{CommandFactory, Parser, Subcommand};
use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

/// Runs PyTorch models on XLA, from a checked registry of ops.
#[derive(Parser)]
#[command(name = "opwright", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a model that torch.export.save wrote
    Run(run::Arguments),
    /// Write a model as one StableHLO module, with its weights and a manifest
    Export(export::Arguments),
    /// Print the StableHLO of each graph that a model compiles to
    Lower(lower::Arguments),
    /// Report every fault of a registry
    Check(check::Arguments),
    /// Show which ops are lowered, which run on the host and why, and which are missing
    Coverage(coverage::Arguments),
    /// Show one op's schema, status, rules, entry and generated Rust
    Explain(explain::Arguments),
    /// Start a crate of your own ops, with a library, this command and a Python package
    New(new::Arguments),
    /// Check the XLA plugin, its versions and devices, and the cache, and try a compile
    Doctor(backend::Choice),
    /// Print a script with which a shell completes this command
    Completions(completions::Arguments),
}

/// Runs a command line, and gives its exit status. The Python package gives pip's `direct_url.json`.
pub fn run_with(
    arguments: impl IntoIterator<Item = OsString>,
    registries: &[Registry],
    direct_url: Option<&str>,
) -> u8 {
    let arguments: Vec<_> = arguments.into_iter().collect();
    // An outside crate's command has a name of its own.
    let own_name = arguments.first().filter(|_| !registries.is_empty());
    let name =
        own_name.and_then(|path| Path::new(path).file_name()?.to_str()).unwrap_or("opwright");
    let ops = || Ok::<_, anyhow::Error>(registry::ops(registries)?);
    let outcome = match Cli::parse_from(&arguments).command {
        Command::Run(arguments) => ops().and_then(|ops| run::execute(&arguments, ops)),
        Command::Export(arguments) => ops().and_then(|ops| export::execute(&arguments, ops)),
        Command::Lower(arguments) => ops().and_then(|ops| lower::execute(&arguments, ops)),
        Command::Check(arguments) => check::execute(&arguments),
        Command::Coverage(arguments) => coverage::execute(&arguments, registries),
        Command::Explain(arguments) => explain::execute(&arguments, registries),
        Command::New(arguments) => new::execute(&arguments, direct_url),
        Command::Doctor(choice) => doctor::execute(&choice),
        Command::Completions(arguments) => completions::execute(&arguments, Cli::command(), name),
    };
    match outcome {
        Err(error) if !is_closed_pipe(&error) => {
            // There is nowhere left to report a failure of this write.
            writeln!(io::stderr(), "error: {error}").ok();
            1
        }
        _ => 0,
    }
}

/// A closed pipe, as with `| head`, is not an error.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
}
