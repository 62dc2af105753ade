//! An archive as a contender in `bench/compare.py`: `timed_steps MODEL.pt2`.
//!
//! It says when it is ready. Then each line on standard input names a file of inputs and one for the
//! outputs, and is answered with the seconds that the step took.

use anyhow::{Context, Result};
use opwright::Options;
use std::io::{self, Write};
use std::time::Instant;

fn main() -> Result<()> {
    let model = std::env::args_os().nth(1).context("usage: timed_steps MODEL.pt2")?;
    opwright::fetch_plugin(|notice| eprintln!("{notice}"))?;
    let mut options = Options::default();
    options.strict = true;
    let model = opwright::open(model)?.load(&opwright::start(options)?)?;
    writeln!(io::stdout(), "0")?;
    for line in io::stdin().lines() {
        let line = line?;
        let (source, target) = line.split_once('\t').context("a line needs two paths")?;
        let inputs = opwright::read_tensors(source)?;
        let start = Instant::now();
        let outputs = model.run(inputs)?;
        let seconds = start.elapsed().as_secs_f64();
        opwright::write_outputs(target, &outputs)?;
        writeln!(io::stdout(), "{seconds}")?;
    }
    Ok(())
}
