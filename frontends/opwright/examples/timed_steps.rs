//! opwright's side of `bench/compare.py`: `timed_steps MODEL.pt2 INPUT OUTPUT`.
//!
//! For each line on standard input, it runs one step and prints the seconds that it took. When the
//! input ends, it writes the last step's outputs.

use anyhow::{Result, bail};
use opwright::Options;
use std::io::{self, Write};
use std::time::Instant;

fn main() -> Result<()> {
    let [model, input, output] = &std::env::args_os().skip(1).collect::<Vec<_>>()[..] else {
        bail!("usage: timed_steps MODEL.pt2 INPUT.safetensors OUTPUT.safetensors");
    };
    opwright::fetch_plugin(|notice| eprintln!("{notice}"))?;
    let mut options = Options::default();
    options.strict = true;
    let mut model = opwright::open(model)?.load(&opwright::start(options)?)?;
    let inputs = opwright::read_tensors(input)?;

    let mut outputs = Vec::new();
    for line in io::stdin().lines() {
        line?;
        let start = Instant::now();
        outputs = model.run(inputs.clone())?;
        writeln!(io::stdout(), "{}", start.elapsed().as_secs_f64())?;
    }
    Ok(opwright::write_outputs(output, &outputs)?)
}
