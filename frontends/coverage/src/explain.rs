//! All that is known of one op, or of one function that formulas call.

use crate::code::Modules;
use crate::document::{Block, Section, Span, counted, name, paragraph, table, text};
use crate::reach::Reach;
use crate::usage::Usage;
use crate::{CoverageReport, OpCoverage, Status, names, sections};
use itertools::Itertools;
use opwright_codegen::Definition;

/// How many of a function's callers are named.
const CALLERS: usize = 8;

pub(crate) fn sections(report: &CoverageReport, op: &OpCoverage) -> Vec<Section> {
    let owner = report.owner(op);
    let facts = standing(op).into_iter().chain(entry_facts(report, op));
    let facts = facts.filter_map(|(label, fact)| Some(vec![text(label), fact?]));
    let others = names::overloads(&op.name, &report.coverage).filter(|other| other.name != op.name);
    let others = others.map(|other| vec![name(&other.name), Span::Status(other.status)]);
    let mut sections = vec![
        Section::new(op.schema.as_ref().unwrap_or(&op.name), [table(["", ""], facts)]),
        Section::new("Other overloads", [table(["", ""], others)]),
    ];
    if let Some(entry) = &owner.entry {
        let rules = entry.rules.iter().map(|rule| (vec![text(rule)], vec![]));
        let rust = Modules::index(&report.code).get(&owner.name);
        if !entry.signature.is_empty() {
            sections.push(Section::new("Sizes", [Block::Listing(entry.signature.join("\n"))]));
        }
        sections.push(Section::new("Rules", [Block::List(rules.collect())]));
        let functions =
            entry.functions.iter().map(|(function, source)| vec![name(function), name(source)]);
        sections.push(Section::new("Functions", [table(["", ""], functions)]));
        sections.push(Section::new("Entry", [Block::Listing(entry.yaml.clone())]));
        sections.extend(rust.map(|rust| Section::new("Generated Rust", [Block::Listing(rust)])));
    }
    sections
}

/// A function's signature, place and comment, and the entries that call it.
pub(crate) fn function(report: &CoverageReport, definition: &Definition) -> Section {
    let key = (definition.name.clone(), definition.source());
    let calls_it =
        |op: &&OpCoverage| op.entry.as_ref().is_some_and(|entry| entry.functions.contains(&key));
    let callers = report.coverage.ops.values().filter(calls_it).map(|op| &op.name).collect_vec();
    let mut blocks = vec![Block::Listing(definition.signature.clone())];
    blocks.extend((!definition.doc.is_empty()).then(|| Block::Listing(definition.doc.clone())));
    if !callers.is_empty() {
        let first = callers.iter().take(CALLERS).join(", ");
        let others = callers.len().saturating_sub(CALLERS);
        let rest = if others > 0 { format!(" and {others} more") } else { String::new() };
        blocks.push(paragraph(format!("Called by {first}{rest}.")));
    }
    Section::new(format!("The function {}, at {}", definition.path(), definition.source()), blocks)
}

/// What can be said of an op whether or not it has an entry.
fn standing(op: &OpCoverage) -> Vec<(&'static str, Option<Span>)> {
    let usage = Usage::of(&op.name).map(|Usage { dispatched, exported, opinfo }| {
        text(format!("workloads that dispatch it: {dispatched}, that export it: {exported}; OpInfo entries: {opinfo}"))
    });
    let composite = "PyTorch expands it for a device, but an archive keeps it";
    vec![
        ("status", Some(Span::Status(op.status))),
        ("storage", op.storage.map(text)),
        ("reason", op.reason.as_ref().map(text)),
        ("through", (!op.chain.is_empty()).then(|| text(op.chain.join(" -> ")))),
        (
            "needs Python",
            op.status.reaches_host().then(|| text(if op.needs_python { "yes" } else { "no" })),
        ),
        ("Core ATen", op.core.then(|| text("yes"))),
        ("composite", op.composite.then(|| text(composite))),
        ("use", usage),
        (
            "reached through",
            Reach::of(&op.name).through.filter(|_| op.status == Status::Missing).map(text),
        ),
    ]
}

fn entry_facts(report: &CoverageReport, op: &OpCoverage) -> Vec<(&'static str, Option<Span>)> {
    let Some(entry) = &report.owner(op).entry else {
        let start = format!("cargo ops new {}", op.name.trim_start_matches("aten::"));
        return vec![("to add it", Some(name(start)))];
    };
    let list = |names: Vec<String>| (!names.is_empty()).then_some(Span::Names(names));
    let forms =
        report.coverage.ops.values().filter(|form| form.derived_from.as_ref() == Some(&op.name));
    let mut samples = format!("{}, and {}", op.samples, counted(entry.rejects.len(), "reject"));
    if !op.sampled_dtypes.is_empty() {
        samples += &format!("; on {}", op.sampled_dtypes.join(", "));
    }
    vec![
        ("source", op.source.as_ref().map(name)),
        ("derived from", op.derived_from.as_ref().map(name)),
        ("calls", list(entry.calls.iter().map(|call| call.op.clone()).unique().collect())),
        ("backward", op.backward.as_ref().map(|backward| name(&backward.op))),
        ("dtypes", Some(text(sections::dtypes(op)))),
        ("samples", Some(text(samples))),
        ("derived forms", list(forms.map(|form| form.name.clone()).collect())),
    ]
}
