//! Records PyTorch's answers to the registry's samples.

use clap::Parser;
use opwright_tests::{Entry, record};
use std::process::ExitCode;

/// Records PyTorch's answers to the registry's samples in tests/recorded.
///
/// PYTHON names the interpreter, which needs the registry's version of PyTorch.
#[derive(Parser)]
struct Arguments {
    /// The entries to record. With none, all are.
    #[arg(value_name = "OP or FAMILY")]
    targets: Vec<String>,
}

fn main() -> ExitCode {
    let Arguments { targets } = Arguments::parse();
    let recorded = Entry::load_all().and_then(|entries| record(&entries, &targets));
    let Err(error) = recorded else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}
