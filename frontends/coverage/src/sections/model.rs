//! The report of one model: what will not stay on XLA, and from where it is called.

use super::{FACTS, facts, matches, title_of_table, way_to_host};
use crate::document::{Block, Line, Section, counted, figure, name, paragraph, table, text};
use crate::model::{Model, Outcome, Site};
use crate::{CoverageReport, OpCoverage, Status};
use itertools::Itertools;
use std::cmp::Reverse;

const ABOUT_MISSING: &str = "An archive cannot run with these. Under Python they take PyTorch's CPU kernel, \
    unless their status is `python`.";

pub(crate) fn model(report: &CoverageReport, model: &Model) -> Vec<Section> {
    let with = |outcome| Block::List(calls_with(outcome, report, model));
    let row = |op: &OpCoverage| [vec![figure(model.calls(&op.name))], facts(op)].concat();
    let needs_python = report.ops().any(|op| {
        op.needs_python && model.sites[&op.name].iter().any(|site| site.outcome != Outcome::OnXla)
    });
    let python = needs_python.then(|| paragraph("An archive cannot run a call that needs Python."));
    let blocks =
        [paragraph(model.verdict())].into_iter().chain(python).chain(matches(report)).collect();
    vec![
        Section { title: vec![text("Coverage of "), name(&model.name)], blocks },
        Section::new("Missing", [with(Outcome::Missing), paragraph(ABOUT_MISSING)]),
        Section::new("Will fall back to the host", [with(Outcome::FallsBack)]),
        Section::new("May fall back, depending on the arguments", [with(Outcome::MayFallBack)]),
        Section::new(
            "Partial, but on XLA with the arguments that they have here",
            [with(Outcome::OnXla)],
        ),
        Section::new(
            title_of_table(report),
            [table(["calls"].iter().chain(&FACTS), report.shown().map(row))],
        ),
    ]
}

/// Each op that has calls with this outcome, the most called first. On XLA, only a partial one is news.
fn calls_with(outcome: Outcome, report: &CoverageReport, model: &Model) -> Vec<(Line, Vec<Line>)> {
    let ops = report.shown().filter(|op| outcome != Outcome::OnXla || op.status == Status::Partial);
    let item = |op: &OpCoverage| {
        let sites = model.sites[&op.name].iter().filter(|site| site.outcome == outcome);
        let places = sites.map(place).collect_vec();
        let (first, reason) = way_to_host(op);
        match outcome {
            _ if places.is_empty() => None,
            Outcome::OnXla => Some((vec![name(&op.name)], vec![])),
            _ => Some((first, [reason, places].concat())),
        }
    };
    ops.sorted_by_key(|op| Reverse(model.calls(&op.name))).filter_map(item).collect()
}

fn place(Site { module, line, calls, .. }: &Site) -> Line {
    let line = line.iter().flat_map(|line| [text(" from "), name(line)]);
    let module = module.iter().flat_map(|module| [text(" in "), name(module)]);
    [text(counted(*calls, "call"))].into_iter().chain(line).chain(module).collect()
}
