//! `opwright coverage`: where each op runs, for the whole registry or for one model.

use crate::coverage::{self, Baseline, OpCoverage, Status};
use crate::pt2::Archive;
use crate::registry::{self, Registry};
use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use itertools::Itertools;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::LazyLock;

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
    /// Exit with 1 if an op of the model is missing, or will or may fall back
    #[arg(long, requires = "model")]
    strict: bool,
    /// List only the ops that have one of these statuses, such as missing,host
    #[arg(long, value_delimiter = ',', value_parser = status_parser(), conflicts_with = "baseline")]
    status: Vec<Status>,
    /// List only the ops whose name or family has this in it
    #[arg(long, value_name = "TEXT", conflicts_with = "baseline")]
    filter: Option<String>,
}

fn status_parser() -> impl TypedValueParser<Value = Status> {
    static NAMES: LazyLock<Vec<String>> =
        LazyLock::new(|| Status::ALL.iter().map(Status::to_string).collect());
    let names = PossibleValuesParser::new(NAMES.iter().map(String::as_str));
    names.try_map(|name| serde_json::from_value(name.into()))
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// The totals, what is missing or leaves XLA, and then a line for each op
    Text,
    /// For tools, baselines and build scripts
    Json,
    /// For a repository or a pull request
    Markdown,
    /// One page with a chart, search, and each op's entry and Rust. It needs no network
    Html,
}

pub fn execute(arguments: &Arguments, registries: &[Registry]) -> Result<()> {
    let Arguments { model, format, baseline, strict, status, filter } = arguments;
    let baseline = baseline.as_ref().map(Baseline::read).transpose()?;
    let mut report = registry::report(registries)?;
    if let Some(path) = model {
        let calls = coverage::calls(&Archive::open(path)?, &registry::ops(registries)?);
        report = report.for_model(&path.file_name().unwrap_or_default().to_string_lossy(), calls);
    }
    if let Some(baseline) = &baseline {
        report = report.against(baseline);
    }
    if !status.is_empty() || filter.is_some() {
        let is_prose = matches!(format, Format::Text | Format::Markdown);
        ensure!(
            is_prose,
            "--status and --filter are for text and Markdown. JSON and HTML have every op."
        );
        report = report.filtered(|op| matches(op, status, filter.as_deref().unwrap_or_default()));
    } else if io::stdout().is_terminal() {
        report = report.brief();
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
    let off_xla = report.off_xla().join(", ");
    ensure!(
        !strict || off_xla.is_empty(),
        "--strict forbids ops that do not stay on XLA: {off_xla}"
    );
    Ok(written?)
}

/// `aten.add` and `torch.ops.aten.add` match as `aten::add` does.
fn matches(op: &OpCoverage, statuses: &[Status], text: &str) -> bool {
    let plain =
        |name: &str| name.trim_start_matches("torch.ops.").replace("::", ".").to_lowercase();
    (statuses.is_empty() || statuses.contains(&op.status))
        && op.family.iter().chain([&op.name]).any(|name| plain(name).contains(&plain(text)))
}

/// Whether standard output is a terminal, and `NO_COLOR` and its like allow it.
pub fn wants_colour() -> bool {
    anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never
}
