//! `opwright coverage`: where each op runs, for the whole registry or for one model.

use crate::coverage::{self, Baseline};
use crate::pt2::Archive;
use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use std::io::{self, Write};
use std::path::PathBuf;

#[derive(Args)]
pub struct Arguments {
    /// An archive, to report only the ops that it calls, and from where
    #[arg(value_name = "MODEL.pt2")]
    model: Option<PathBuf>,
    /// The form of the report
    #[arg(long, default_value = "text")]
    format: Format,
    /// An earlier report in JSON. Shows what changed, and exits with 1 if an op got worse
    #[arg(long, value_name = "OLD.json")]
    baseline: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// A line for each op, and then the totals
    Text,
    /// For tools, baselines and build scripts
    Json,
    /// For a repository or a pull request
    Markdown,
    /// One page with a chart, search, and each op's entry and Rust. It needs no network
    Html,
}

pub fn execute(Arguments { model, format, baseline }: &Arguments) -> Result<()> {
    let baseline = baseline.as_ref().map(Baseline::read).transpose()?;
    let mut report = coverage::built_in();
    if let Some(path) = model {
        let calls = coverage::calls(&Archive::open(path)?, &crate::default_ops());
        report = report.for_model(&path.file_name().unwrap_or_default().to_string_lossy(), calls);
    }
    if let Some(baseline) = &baseline {
        report = report.against(baseline);
    }
    let format = match format {
        Format::Text if wants_colour() => coverage::Format::ColouredText,
        Format::Text => coverage::Format::Text,
        Format::Json => coverage::Format::Json,
        Format::Markdown => coverage::Format::Markdown,
        Format::Html => coverage::Format::Html,
    };
    // A reader that stops early must not turn a regression into a success.
    let written = io::stdout().write_all(report.render(format).as_bytes());
    let worse = report.regressions().count();
    ensure!(
        worse == 0,
        "{worse} {} worse than in the baseline",
        if worse == 1 { "op is" } else { "ops are" }
    );
    Ok(written?)
}

/// Whether standard output is a terminal, and `NO_COLOR` and its like allow it.
pub fn wants_colour() -> bool {
    anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never
}
