//! Compares XLA with a live PyTorch on variations of the samples, to find what to add to them.

use anyhow::{Result, ensure};
use clap::Parser;
use opwright_tests::{Entry, Subject};

/// Looks for calls near the samples on which opwright and PyTorch differ.
#[derive(Parser)]
struct Arguments {
    /// Ops or families [default: all]
    targets: Vec<String>,
    /// How many calls to try for each entry
    #[arg(long, default_value_t = 40)]
    count: usize,
    /// Another seed gives other calls
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

fn main() -> Result<()> {
    let Arguments { targets, count, seed } = Arguments::parse();
    let (entries, mut differences) = (Entry::load_all()?, 0);
    let subject = Subject::on_xla(opwright_generated::OPS)?;
    subject.explore(Entry::named(&entries, &targets)?, (seed, count), |entry, difference| {
        differences += 1;
        println!("{}: {difference}\n", entry.source);
    })?;
    ensure!(differences == 0, "{differences} calls differ");
    Ok(())
}
