//! The `opwright` command. Each subcommand is a module with its arguments and an `execute`.

mod backend;
mod check;
mod completions;
mod coverage;
mod destination;
mod doctor;
mod explain;
mod job;
mod lower;
mod progress;
mod run;

use clap::{CommandFactory, Parser, Subcommand};
use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};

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
    /// Print the StableHLO of each graph that a model compiles to
    Lower(lower::Arguments),
    /// Report every fault of a registry
    Check(check::Arguments),
    /// Show which ops are lowered, which run on the host and why, and which are missing
    Coverage(coverage::Arguments),
    /// Show one op's schema, status, rules, entry and generated Rust
    Explain(explain::Arguments),
    /// Check the XLA plugin, its versions and devices, and the cache, and try a compile
    Doctor(backend::Choice),
    /// Print a script with which a shell completes this command
    Completions(completions::Arguments),
}

/// Runs a command line, for the binary and for the Python package, and gives its exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let outcome = match Cli::parse_from(arguments).command {
        Command::Run(arguments) => run::execute(&arguments),
        Command::Lower(arguments) => lower::execute(&arguments),
        Command::Check(arguments) => check::execute(&arguments),
        Command::Coverage(arguments) => coverage::execute(&arguments),
        Command::Explain(arguments) => explain::execute(&arguments),
        Command::Doctor(choice) => doctor::execute(&choice),
        Command::Completions(arguments) => completions::execute(&arguments, Cli::command()),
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
