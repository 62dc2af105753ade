//! What each kind of report says, the most important first, and the words that they share.

mod changes;
mod model;
mod registry;

pub(crate) use changes::changes;
pub(crate) use model::model;
pub(crate) use registry::registry;

use crate::document::{Block, Line, Span, figure, name, paragraph, text};
use crate::{CoverageReport, OpCoverage};

/// The titles of [`facts`].
const FACTS: [&str; 6] = ["op", "status", "storage", "dtypes", "samples", "source"];

/// How many ops passed the filter, if there is one.
fn matches(report: &CoverageReport) -> Option<Block> {
    let (shown, all) = (report.selection.as_ref()?.len(), report.ops().count());
    Some(paragraph(format!("The filter matches {shown} of {all} ops.")))
}

fn title_of_table(report: &CoverageReport) -> &'static str {
    if report.selection.is_some() { "Every op that matches" } else { "Every op" }
}

/// An op's cells in a table.
fn facts(op: &OpCoverage) -> Vec<Span> {
    let has_entry = op.source.is_some();
    vec![
        name(&op.name),
        Span::Status(op.status),
        text(op.storage.map(|storage| storage.to_string()).unwrap_or_default()),
        text(if has_entry { dtypes(op) } else { String::new() }),
        figure(if has_entry { op.samples.to_string() } else { String::new() }),
        name(op.source.as_deref().unwrap_or_default()),
    ]
}

/// The entry's limit on dtypes. Without one, a decomposition has those of what it calls.
pub(crate) fn dtypes(op: &OpCoverage) -> String {
    if op.dtypes.is_empty() { "not limited".into() } else { op.dtypes.join(", ") }
}

/// An op's way to the host with its status, and under it the reason.
fn way_to_host(op: &OpCoverage) -> (Line, Vec<Line>) {
    let mut first = vec![name(&op.name)];
    first.extend(op.chain.iter().flat_map(|step| [text(" -> "), name(step)]));
    let python = if op.needs_python && op.status.reaches_host() { ", needs Python)" } else { ")" };
    first.extend([text(" ("), Span::Status(op.status), text(python)]);
    (first, op.reason.iter().map(|reason| vec![text(reason)]).collect())
}
