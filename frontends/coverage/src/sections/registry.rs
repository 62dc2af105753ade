//! The report of whole registries.

use super::{FACTS, facts, matches, title_of_table, way_to_host};
use crate::document::{Block, Section, Span, figure, name, paragraph, table, text};
use crate::reach::{Reach, Way};
use crate::totals::{self, Group};
use crate::usage::{self, Usage};
use crate::{CoverageReport, Format, OpCoverage, Status};
use itertools::Itertools;

/// How many missing ops of each group text shows, so that they stay near the totals.
const RANKED_IN_TEXT: usize = 10;

const MORE: &str = "--status and --filter list the ops that they match. Into a pipe or a file, \
    this report goes on with the families and a line for each op.";

pub(crate) fn registry(report: &CoverageReport, format: Format) -> Vec<Section> {
    let (is_page, is_whole) = (format == Format::Markdown, report.selection.is_none());
    let mut sections = vec![overall(report)];
    sections
        .extend(missing(report, if is_whole && !is_page { RANKED_IN_TEXT } else { usize::MAX }));
    if report.is_brief && is_whole && !is_page {
        sections.push(Section::new("More", [paragraph(MORE)]));
        return sections;
    }
    sections.push(on_host(report));
    sections.extend(is_whole.then(|| families(report)));
    sections.extend([
        by_reason("Only under Python, with no fallback", Status::Python, report, is_page),
        by_reason("Excluded", Status::Excluded, report, is_page),
    ]);
    sections.push(match is_page {
        true => entries(report),
        false => Section::new(title_of_table(report), [table(FACTS, report.shown().map(facts))]),
    });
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
    let title = format!("Coverage of PyTorch {}", report.coverage.pytorch);
    Section::new(title, matches(report).map_or_else(|| blocks.into(), |count| vec![count]))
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

/// A section for each way in which a program can reach a missing op, with the first `limit` of its ops.
fn missing(report: &CoverageReport, limit: usize) -> [Section; 4] {
    let ranked = usage::ranked(report.shown());
    Way::ALL.map(|way| {
        let ops = ranked.iter().copied().filter(|op| Reach::of(&op.name).way == way).collect_vec();
        let is_used = ops.iter().any(|op| Usage::of(&op.name).is_some());
        let columns = ["op", "dispatched", "exported", "OpInfo"].into_iter().take(if is_used {
            4
        } else {
            1
        });
        let columns = columns.chain([if way == Way::None { "" } else { "through" }, ""]);
        let rows = ops.iter().take(limit).map(|op| missing_row(op, is_used));
        let mut blocks = vec![table(columns, rows)];
        blocks.extend(is_used.then(|| paragraph(usage::MEANING)));
        let more = ops.len().checked_sub(limit).filter(|&more| more > 0);
        blocks
            .extend(more.map(|more| paragraph(format!("And {more} more, with --status missing."))));
        Section::new(format!("Missing, {} ({})", way.words(), ops.len()), blocks)
    })
}

fn missing_row(op: &OpCoverage, with_use: bool) -> Vec<Span> {
    let Usage { dispatched, exported, opinfo } = Usage::of(&op.name).unwrap_or_default();
    let used = [dispatched, exported, opinfo].map(figure).into_iter().filter(|_| with_use);
    let kinds = [(op.core, "core"), (op.composite, "composite")].into_iter().filter(|(is, _)| *is);
    let through = Reach::of(&op.name).through.unwrap_or_default();
    let last = [text(through), text(kinds.map(|(_, word)| word).join(", "))];
    [name(&op.name)].into_iter().chain(used).chain(last).collect()
}

fn on_host(report: &CoverageReport) -> Section {
    let entries = report.shown().filter(|op| op.entry.is_some() && !op.status.stays_on_device());
    Section::new("Entries that can leave XLA", [Block::List(entries.map(way_to_host).collect())])
}

/// The ops that have this status in place of an entry.
fn by_reason(title: &str, status: Status, report: &CoverageReport, with_names: bool) -> Section {
    let ops = report.shown().filter(|op| op.status == status);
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
    let entries = report.shown().filter(|op| op.entry.is_some()).sorted_by_key(|op| &op.family);
    let rows = entries
        .map(|op| [facts(op), vec![names(forms.remove(&op.name).unwrap_or_default())]].concat());
    Section::new("Entries", [table(FACTS.iter().chain(&["derived forms"]), rows)])
}

fn names<'a>(ops: impl IntoIterator<Item = &'a OpCoverage>) -> Span {
    Span::Names(ops.into_iter().map(|op| op.name.clone()).collect())
}
