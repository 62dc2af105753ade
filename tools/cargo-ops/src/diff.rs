//! `cargo ops diff`: what another version of PyTorch would change.
//!
//! The dumps are compared as text, since a new version may have types that the generator cannot parse.

use crate::project::Project;
use anyhow::{Context, Result, ensure};
use itertools::{EitherOrBoth, Itertools};
use opwright_codegen::schema::{ATEN, Argument, Schema};
use opwright_codegen::{Coverage, OpCoverage, Status};
use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

/// The lines of a dump.
struct SchemaTable<'a> {
    version: &'a str,
    columns: Vec<&'a str>,
    /// The cells of each op, by its full name. The first is its schema.
    rows: BTreeMap<&'a str, Vec<&'a str>>,
}

impl<'a> SchemaTable<'a> {
    fn parse(text: &'a str) -> Result<Self> {
        let mut lines = text.trim_start_matches('\u{feff}').lines();
        let version = lines.next().and_then(|line| line.strip_prefix("pytorch\t"));
        let version = version.context("its first line names no version of PyTorch")?;
        let columns = lines.next().unwrap_or_default().split('\t').collect_vec();
        let mut rows = BTreeMap::new();
        for (line, number) in lines.zip(3..).filter(|(line, _)| !line.is_empty()) {
            let cells = line.split('\t').collect_vec();
            ensure!(
                cells.len() == columns.len(),
                "line {number} has not {} columns",
                columns.len()
            );
            let (name, _) =
                cells[0].split_once('(').with_context(|| format!("line {number} has no schema"))?;
            ensure!(rows.insert(name, cells).is_none(), "line {number} repeats `{name}`");
        }
        ensure!(!rows.is_empty(), "it has no schemas");
        Ok(Self { version, columns, rows })
    }
}

pub fn execute(project: &Project, path: &Path) -> Result<()> {
    let text = fs::read_to_string(path).with_context(|| path.display().to_string())?;
    let no_dump = || format!("{} is not as tools/dump_schemas.py writes it", path.display());
    let (old, new) = (SchemaTable::parse(ATEN)?, SchemaTable::parse(&text).with_context(no_dump)?);
    ensure!(
        old.columns == new.columns,
        "{}: its columns are not {}",
        no_dump(),
        old.columns.join(", ")
    );
    let coverage = Coverage::of(&project.load()?);

    let (mut added, mut removed, mut changed) = (Vec::new(), Vec::new(), Vec::new());
    for pair in old.rows.iter().merge_join_by(&new.rows, |a, b| a.0.cmp(b.0)) {
        match pair {
            EitherOrBoth::Left((op, row)) => removed.push(item(row[0], affected(op, &coverage))),
            EitherOrBoth::Right((op, row)) => {
                added.push(item(row[0], unreadable(row[0]).into_iter().chain(kin(op, &coverage))));
            }
            EitherOrBoth::Both((op, before), (_, after)) if before != after => {
                let details =
                    changes(&old.columns, before, after).into_iter().chain(unreadable(after[0]));
                changed.push(item(op, details.chain(affected(op, &coverage))));
            }
            EitherOrBoth::Both(..) => {}
        }
    }

    let out = &mut io::stdout();
    let lists = [("added", added), ("removed", removed), ("changed", changed)];
    let counts = lists.iter().map(|(title, items)| format!("{} {title}", items.len())).join(", ");
    writeln!(out, "From PyTorch {} to {}: {counts}.", old.version, new.version)?;
    for (title, items) in lists.iter().filter(|(_, items)| !items.is_empty()) {
        writeln!(out, "\nOps {title}\n{}", items.join("\n"))?;
    }
    Ok(())
}

fn item(head: &str, details: impl IntoIterator<Item = String>) -> String {
    [format!("  {head}")].into_iter().chain(details).join("\n    ")
}

/// What differs in each column.
fn changes(columns: &[&str], before: &[&str], after: &[&str]) -> Vec<String> {
    let cells = itertools::izip!(columns, before, after).filter(|(_, old, new)| old != new);
    let lines = cells.flat_map(|(&column, old, new)| {
        let parts = match column {
            "schema" => changed_arguments(old, new),
            "tags" => Some(changed_items("tag", &tags(old), &tags(new))),
            _ => None,
        };
        parts.unwrap_or_else(|| changed_items(column, &[old], &[new]))
    });
    lines.collect()
}

fn tags(cell: &str) -> Vec<&str> {
    cell.split(',').filter(|&tag| tag != "-").collect()
}

/// The arguments that only one schema has, if nothing else differs. A schema can fill four lines.
fn changed_arguments(old: &str, new: &str) -> Option<Vec<String>> {
    let (old, new) = (Schema::parse(old).ok()?, Schema::parse(new).ok()?);
    let shared = |own: &Schema, other: &Schema| {
        own.args.iter().filter(|arg| other.args.contains(arg)).cloned().collect_vec()
    };
    if old.returns != new.returns || shared(&old, &new) != shared(&new, &old) {
        return None;
    }
    let only_in = |sign: char, own: &Schema, other: &Schema| {
        let line = |(arg, place): (&Argument, usize)| {
            let manner = if arg.keyword_only { ", by keyword" } else { "" };
            format!("{sign} argument {place} of {}{manner}: {arg}", own.args.len())
        };
        own.args
            .iter()
            .zip(1..)
            .filter(|(arg, _)| !other.args.contains(arg))
            .map(line)
            .collect_vec()
    };
    Some([only_in('-', &old, &new), only_in('+', &new, &old)].concat())
}

fn changed_items<T: PartialEq + Display>(title: &str, old: &[T], new: &[T]) -> Vec<String> {
    let only_in = |sign: char, own: &[T], other: &[T]| {
        let items = own.iter().filter(|item| !other.contains(item));
        items.map(|item| format!("{sign} {title}: {item}")).collect_vec()
    };
    [only_in('-', old, new), only_in('+', new, old)].concat()
}

fn unreadable(schema: &str) -> Option<String> {
    let error = Schema::parse(schema).err()?;
    Some(format!("the generator cannot read this schema: {error}"))
}

/// The entries that serve `op`, call it or name it for their gradient, and the root if that lists it.
fn affected(op: &str, coverage: &Coverage) -> Vec<String> {
    let own = coverage.ops.get(op);
    let is_listed = own.is_some_and(|own| own.status == Status::Python);
    let calls = |other: &&OpCoverage| {
        other.entry.iter().flat_map(|entry| &entry.calls).any(|call| call.op == op)
    };
    let differentiates = |other: &&OpCoverage| {
        let backward = other.backward.as_ref();
        backward
            .is_some_and(|backward| backward.op == op || backward.forward.as_deref() == Some(op))
    };
    let lines = itertools::chain!(
        own.and_then(|own| entry("served by", own)),
        is_listed.then(|| "listed under `python` in ops.yaml".to_owned()),
        coverage.ops.values().filter(calls).filter_map(|other| entry("called by", other)),
        coverage
            .ops
            .values()
            .filter(differentiates)
            .filter_map(|other| entry("in the `backward` of", other)),
    );
    let lines = lines.collect_vec();
    if !lines.is_empty() {
        return lines;
    }
    let excluded = own.filter(|own| own.status == Status::Excluded);
    vec![match excluded.and_then(|own| own.reason.as_ref()) {
        Some(reason) => format!("affects no entry, and is excluded: {reason}"),
        None => "affects no entry".into(),
    }]
}

/// The entries from which a new op may derive, or that may take it under `also`.
fn kin(op: &str, coverage: &Coverage) -> Vec<String> {
    let stem = |op: &str| {
        let base = op.split('.').next().unwrap_or(op).trim_end_matches('_');
        base.trim_end_matches("_copy").replacen("::_foreach_", "::", 1)
    };
    let wanted = stem(op);
    let entries =
        coverage.ops.values().filter(|other| other.entry.is_some() && stem(&other.name) == wanted);
    entries.filter_map(|other| entry("may belong to", other)).collect()
}

/// A line about the entry that serves `op`, if it has one.
fn entry(relation: &str, op: &OpCoverage) -> Option<String> {
    let (name, source) = (op.derived_from.as_ref().unwrap_or(&op.name), op.source.as_ref()?);
    Some(format!("{relation} {name}, at {source}"))
}
