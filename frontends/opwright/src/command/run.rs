//! `opwright run`: runs an archive, writes its outputs, and sums up.

use super::backend::Choice;
use super::destination;
use super::job::{ArchiveRun, Finished};
use crate::{Fallbacks, OpTable, Options};
use anyhow::Result;
use clap::Args;
use indicatif::DecimalBytes;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// A model with a key-value cache has hundreds of outputs, and the summary has to stay short.
const OUTPUTS_SHOWN: usize = 10;

#[derive(Args)]
pub struct Arguments {
    /// The archive
    #[arg(value_name = "MODEL.pt2")]
    model: PathBuf,
    /// The inputs, under the export's names for them. A model that takes no tensors needs none
    #[arg(long, value_name = "IN.safetensors")]
    input: Option<PathBuf>,
    /// Where to write the outputs, as output_0, output_1 and so on
    #[arg(long, value_name = "OUT.safetensors")]
    output: PathBuf,
    /// Fail rather than run an op on the host
    #[arg(long)]
    strict: bool,
    /// The seed of the model's random ops
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    backend: Choice,
}

pub fn execute(arguments: &Arguments, ops: OpTable) -> Result<()> {
    let Arguments { model, input, output, strict, seed, backend } = arguments;
    let mut job = ArchiveRun::new(model, input.as_deref(), ops)?;
    job.seed = *seed;
    destination::check(output, input.as_deref().into_iter().chain([model.as_path()]))?;

    let mut options = Options::default();
    options.strict = *strict;
    let finished = job.run(backend.config()?, options, |_| {})?;
    crate::write_outputs(output, &finished.outputs)?;
    Ok(summarize(&mut io::stdout(), output, &finished)?)
}

fn summarize(out: &mut impl Write, path: &Path, finished: &Finished) -> io::Result<()> {
    let Finished { outputs, report, loading, running } = finished;
    writeln!(out, "Wrote {}", path.display())?;
    for (number, output) in outputs.iter().enumerate().take(OUTPUTS_SHOWN) {
        match output {
            Some(tensor) => {
                writeln!(out, "  output_{number}: {}{:?}", tensor.dtype(), tensor.sizes())
            }
            None => writeln!(out, "  output_{number} is no tensor or number, and is left out"),
        }?;
    }
    if outputs.len() > OUTPUTS_SHOWN {
        writeln!(out, "  and {} more", outputs.len() - OUTPUTS_SHOWN)?;
    }

    let (built, compiling) = (report.compiles - report.disk_hits, report.compile_time);
    let graphs = match report.disk_hits {
        0 => count(built, "graph"),
        hits => format!("{} and took {hits} from the cache", count(built, "graph")),
    };
    let running = running.saturating_sub(compiling);
    writeln!(
        out,
        "Loaded in {loading:.1?}, compiled {graphs} in {compiling:.1?}, ran in {running:.1?}"
    )?;

    for (op, Fallbacks { reason, count: calls, time, bytes, .. }) in &report.fallbacks {
        let (times, moved) = (count(*calls, "time"), DecimalBytes(*bytes));
        writeln!(out, "{op} ran on the host {times} ({time:.1?}, {moved} moved)\n  {reason}")?;
    }
    if report.fallbacks.is_empty() {
        writeln!(out, "No op ran on the host")?;
    }
    Ok(())
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
