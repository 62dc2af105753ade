//! `opwright coverage`: where each op runs, for the whole registry or for one model.

use anyhow::Result;
use clap::{Args, ValueEnum};
use itertools::Itertools;
use opwright::pt2::Archive;
use opwright_codegen::{Coverage, OpCoverage, Status};
use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

#[derive(Args)]
pub struct Arguments {
    /// An archive, to report only the ops that it uses
    #[arg(value_name = "MODEL.pt2")]
    model: Option<PathBuf>,
    /// The form of the report
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// Totals, and the ops that do not stay on XLA
    Text,
    /// Every op
    Json,
}

#[derive(serde::Serialize)]
struct Report {
    #[serde(flatten)]
    coverage: Coverage,
    /// For a model, how many nodes call each op.
    #[serde(skip_serializing_if = "Option::is_none")]
    calls: Option<BTreeMap<String, usize>>,
}

pub fn execute(Arguments { model, format }: &Arguments) -> Result<()> {
    let mut coverage: Coverage = serde_json::from_str(opwright_generated::COVERAGE)?;
    let calls = model.as_ref().map(Archive::open).transpose()?.map(|archive| archive.ops());
    if let Some(calls) = &calls {
        let mut of =
            |op: &String| coverage.ops.remove(op).unwrap_or_else(|| OpCoverage::missing(op));
        coverage.ops = calls.keys().map(|op| (op.clone(), of(op))).collect();
    }
    coverage.model = model.as_ref().map(|path| path.display().to_string());
    let out = &mut BufWriter::new(io::stdout().lock());
    match (format, &calls) {
        (Format::Json, _) => {
            let report = Report { coverage, calls };
            writeln!(out, "{}", serde_json::to_string_pretty(&report)?)?;
        }
        (Format::Text, Some(calls)) => write_model(out, &coverage, calls)?,
        (Format::Text, None) => write_registry(out, &coverage)?,
    }
    Ok(out.flush()?)
}

fn write_registry(out: &mut impl Write, coverage: &Coverage) -> io::Result<()> {
    let aten =
        || coverage.ops.iter().filter(|(name, _)| name.starts_with("aten::")).map(|(_, op)| op);
    // An archive keeps composite ops. PyTorch expands them before a device sees them.
    let groups = [
        ("Core ATen", aten().filter(|op| op.core).collect_vec()),
        ("Not composite", aten().filter(|op| !op.composite).collect()),
        ("Composite", aten().filter(|op| op.composite).collect()),
        ("All of ATen", aten().collect()),
    ];
    writeln!(out, "Overloads of PyTorch {}\n", coverage.pytorch)?;
    writeln!(out, "{:10}{:>15}", "", groups.iter().map(|(title, _)| title).format(""))?;
    for status in Status::ALL {
        let counts =
            groups.iter().map(|(_, ops)| ops.iter().filter(|op| op.status == *status).count());
        writeln!(out, "{status:10}{:>15}", counts.format(""))?;
    }
    writeln!(out, "{:10}{:>15}", "total", groups.iter().map(|(_, ops)| ops.len()).format(""))?;

    let entries = coverage.ops.iter().filter(|(_, op)| op.derived_from.is_none());
    write_section(
        out,
        "Entries that can reach the host",
        entries.filter(|(_, op)| reaches_host(op)),
    )?;
    let core = coverage.ops.iter().filter(|(_, op)| op.core && op.status >= Status::Excluded);
    write_section(out, "Core ATen with no entry", core)
}

fn write_model(
    out: &mut impl Write,
    coverage: &Coverage,
    calls: &BTreeMap<String, usize>,
) -> io::Result<()> {
    writeln!(out, "{:>6}  {:10}  op", "calls", "status")?;
    for ((name, op), count) in coverage.ops.iter().zip(calls.values()) {
        writeln!(out, "{count:6}  {:10}  {}", op.status, name.escape_debug())?;
    }
    let on_host = || coverage.ops.iter().filter(|(_, op)| reaches_host(op));
    let absent = || coverage.ops.iter().filter(|(_, op)| op.status >= Status::Excluded);
    write_section(out, "Can reach the host", on_host())?;
    write_section(out, "No entry, so the model cannot run", absent())?;
    let (total, on_host, absent) = (coverage.ops.len(), on_host().count(), absent().count());
    writeln!(out, "\nOps: {total}. That can reach the host: {on_host}. With no entry: {absent}.")
}

fn reaches_host(op: &OpCoverage) -> bool {
    matches!(op.status, Status::Partial | Status::Host)
}

/// Each op with its status and, where it has them, its way to the host and the reason.
fn write_section<'a>(
    out: &mut impl Write,
    title: &str,
    ops: impl Iterator<Item = (&'a String, &'a OpCoverage)>,
) -> io::Result<()> {
    for (index, (name, op)) in ops.enumerate() {
        if index == 0 {
            writeln!(out, "\n{title}:")?;
        }
        let chain =
            op.chain.iter().format_with("", |step, write| write(&format_args!(" -> {step}")));
        let python = if op.needs_python { ", needs Python" } else { "" };
        writeln!(out, "  {}{chain} ({}{python})", name.escape_debug(), op.status)?;
        op.reason.iter().try_for_each(|reason| writeln!(out, "    {reason}"))?;
    }
    Ok(())
}
