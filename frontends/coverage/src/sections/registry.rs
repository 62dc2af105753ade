//! The report of whole registries.

use super::{FACTS, facts, way_to_host};
use crate::document::{Block, Section, Span, figure, name, paragraph, table, text};
use crate::totals::{self, Group};
use crate::{CoverageReport, Format, OpCoverage, Status, usage};
use itertools::Itertools;

/// How many missing ops text ranks, so that they fit on a screen with the totals.
const RANKED_IN_TEXT: usize = 20;

pub(crate) fn registry(report: &CoverageReport, format: Format) -> Vec<Section> {
    let is_page = format == Format::Markdown;
    let mut sections = vec![
        overall(report),
        most_wanted(report, if is_page { usize::MAX } else { RANKED_IN_TEXT }),
        on_host(report),
        families(report),
        by_reason("Only under Python, with no fallback", Status::Python, report, is_page),
        by_reason("Excluded", Status::Excluded, report, is_page),
    ];
    if is_page {
        sections.extend([entries(report), other_missing(report)]);
    } else {
        sections.push(Section::new("Every op", [table(FACTS, report.ops().map(facts))]));
    }
    sections
}

fn overall(report: &CoverageReport) -> Section {
    let groups = totals::overall(report);
    let denominator = |group: &Group| {
        (vec![text(format!("{}: the {} {}.", group.name, group.total, group.of))], vec![])
    };
    let blocks = [
        counts(&groups),
        paragraph(
            "An op is on XLA if it is lowered, decomposed, a view or a read: no call of it reaches the host.",
        ),
        Block::List(groups.iter().map(denominator).collect()),
    ];
    Section::new(format!("Coverage of PyTorch {}", report.coverage.pytorch), blocks)
}

fn families(report: &CoverageReport) -> Section {
    let groups = totals::families(report);
    let denominator =
        groups.first().map(|group| paragraph(format!("Each total counts the {}.", group.of)));
    Section::new("Families", [counts(&groups)].into_iter().chain(denominator))
}

fn counts(groups: &[Group]) -> Block {
    let row = |group: &Group| {
        // Rounded down, so that 100% means all.
        let share =
            format!("{} of {} ({}%)", group.on_xla, group.total, 100 * group.on_xla / group.total);
        [text(&group.name), figure(share)]
            .into_iter()
            .chain(group.statuses.values().map(figure))
            .collect()
    };
    let statuses = Status::ALL.iter().map(Status::to_string);
    table(["".into(), "on XLA".into()].into_iter().chain(statuses), groups.iter().map(row))
}

fn most_wanted(report: &CoverageReport, limit: usize) -> Section {
    let ranked = usage::most_wanted(report);
    let rows = ranked.iter().take(limit).map(|(op, used)| {
        let kind =
            [(op.core, "core"), (op.composite, "composite")].into_iter().filter(|(is, _)| *is);
        let kind = text(kind.map(|(_, word)| word).join(", "));
        vec![
            name(&op.name),
            figure(used.dispatched),
            figure(used.exported),
            figure(used.opinfo),
            kind,
        ]
    });
    let more = (ranked.len() > limit)
        .then(|| paragraph(format!("The other formats rank {} more.", ranked.len() - limit)));
    let blocks =
        [table(["op", "dispatched", "exported", "OpInfo", ""], rows), paragraph(usage::MEANING)];
    Section::new("Missing, the most used first", blocks.into_iter().chain(more))
}

fn on_host(report: &CoverageReport) -> Section {
    let entries = report.ops().filter(|op| op.entry.is_some() && !op.status.stays_on_device());
    Section::new("Entries that can leave XLA", [Block::List(entries.map(way_to_host).collect())])
}

/// The ops that have this status in place of an entry.
fn by_reason(title: &str, status: Status, report: &CoverageReport, with_names: bool) -> Section {
    let ops = report.ops().filter(|op| op.status == status);
    let groups = ops.into_group_map_by(|op| op.reason.as_deref().unwrap_or_default());
    let items = groups.into_iter().sorted_by_key(|(reason, _)| *reason).map(|(reason, ops)| {
        let first = vec![text(format!("{reason} ({})", ops.len()))];
        (first, with_names.then(|| vec![names(ops)]).into_iter().collect())
    });
    Section::new(title, [Block::List(items.collect())])
}

/// A row for each entry. A derived form has its entry's facts, so it is only named.
fn entries(report: &CoverageReport) -> Section {
    let mut forms =
        report.ops().filter_map(|op| Some((op.derived_from.as_ref()?, op))).into_group_map();
    let entries = report.ops().filter(|op| op.entry.is_some()).sorted_by_key(|op| &op.family);
    let rows = entries
        .map(|op| [facts(op), vec![names(forms.remove(&op.name).unwrap_or_default())]].concat());
    Section::new("Entries", [table(FACTS.iter().chain(&["derived forms"]), rows)])
}

fn other_missing(report: &CoverageReport) -> Section {
    let is_unranked = |op: &&OpCoverage| !op.core && usage::Usage::of(&op.name).is_none();
    let missing = report.ops().filter(|op| op.status == Status::Missing).filter(is_unranked);
    let packets = missing.chunk_by(|op| op.name.split('.').next());
    let items = packets.into_iter().map(|(_, ops)| (vec![names(ops)], vec![]));
    Section::new("Missing, with no use counted", [Block::List(items.collect())])
}

fn names<'a>(ops: impl IntoIterator<Item = &'a OpCoverage>) -> Span {
    Span::Names(ops.into_iter().map(|op| op.name.clone()).collect())
}
