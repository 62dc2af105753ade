//! Records entries: asks PyTorch for each case of their plans, and rewrites their families' files.

use crate::Entry;
use crate::plan::Plan;
use crate::pytorch::PyTorch;
use crate::recording::{self, Line};
use crate::request::Request;
use crate::summary::summarize;
use anyhow::{Result, ensure};
use itertools::Itertools;

/// Records the entries that `targets` name by op or by family, or all if there are no targets.
/// An entry with a fault keeps its earlier lines, and the others are still recorded.
pub fn record(entries: &[Entry], targets: &[String]) -> Result<()> {
    let chosen = Entry::named(entries, targets)?;
    let mut pytorch = PyTorch::start()?;
    let mut failed = Vec::new();
    for family in chosen.iter().map(|entry| &entry.family).unique() {
        let members = entries.iter().filter(|entry| entry.family == *family);
        let mut fresh = Vec::new();
        for entry in chosen.iter().filter(|entry| entry.family == *family) {
            match record_entry(&mut pytorch, entry) {
                Ok(lines) => fresh.extend(lines),
                Err(error) => {
                    eprintln!("{}: {}\n{error:#}\n", entry.source, entry.name());
                    failed.push(entry.name());
                }
            }
            if !pytorch.is_running() {
                pytorch = PyTorch::start()?;
            }
        }
        update(family, members, fresh)?;
    }
    ensure!(failed.is_empty(), "these were not recorded: {}", failed.join(" "));
    Ok(())
}

fn record_entry(pytorch: &mut PyTorch, entry: &Entry) -> Result<Vec<Line>> {
    let mut lines = Vec::new();
    let plan = Plan::new(entry, &mut |case| {
        let request = Request::new(entry, case)?;
        let outcome = summarize(entry, case, pytorch.call(&request)?)?;
        let (entry, digest) = (entry.name(), request.digest(entry, case.role)?);
        lines.push(Line { entry, case: case.label(), digest, outcome: outcome.clone() });
        Ok(outcome)
    });
    ensure!(plan.faults.is_empty(), "{}", plan.faults.join("\n"));
    Ok(lines)
}

/// Writes a family's lines in the order of its entries, and drops those of entries that are gone.
fn update<'a>(
    family: &str,
    members: impl Iterator<Item = &'a Entry>,
    fresh: Vec<Line>,
) -> Result<()> {
    let path = recording::path_of(family);
    let earlier = recording::read(&path).unwrap_or_else(|error| {
        eprintln!("Discarding the earlier recording: {error:#}");
        Vec::new()
    });
    let count = fresh.len();
    let by_entry =
        |lines: Vec<Line>| lines.into_iter().into_group_map_by(|line| line.entry.clone());
    let mut groups = by_entry(earlier);
    groups.extend(by_entry(fresh));
    let lines = members.filter_map(|entry| groups.remove(&entry.name())).concat();
    recording::write(&path, &lines)?;
    println!("Recorded {count} cases in {}", path.display());
    Ok(())
}
