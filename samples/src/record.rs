//! Records entries: asks PyTorch for each case of their plans, and rewrites their families' files.

use crate::SampledEntry;
use crate::entry::short_name;
use crate::plan::CaseList;
use crate::pytorch::PyTorch;
use crate::recording::{RecordedCase, Recordings};
use crate::replay::recorded_cases;
use crate::request::TorchRequest;
use crate::summary::summarize;
use anyhow::{Result, ensure};
use itertools::Itertools;
use opwright_codegen::samples::Listing;

/// Which recordings are made anew.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Renew {
    /// Those that are missing, or no longer fit their entries
    Stale,
    /// Every one
    All,
}

/// Records `entries`, and returns the names of those that failed, whose earlier lines are kept.
/// Each file is written in the order of `listings`, without the lines of entries that no longer
/// exist.
pub fn record(
    recordings: &Recordings,
    listings: &[Listing],
    entries: &[SampledEntry],
    renew: Renew,
) -> Result<Vec<String>> {
    let (mut pytorch, mut failed) = (None, Vec::new());
    for (family, members) in &entries.iter().chunk_by(|entry| &entry.family) {
        let earlier = recordings.read(family)?;
        let mut groups = earlier.iter().cloned().into_group_map_by(|line| line.entry.clone());
        let is_due =
            |entry: &&SampledEntry| renew == Renew::All || recorded_cases(entry, &earlier).is_err();
        for entry in members.filter(is_due) {
            match record_entry(PyTorch::running(&mut pytorch)?, entry) {
                Ok(lines) => {
                    eprintln!("Recorded {} cases of {}", lines.len(), entry.name());
                    groups.insert(entry.name(), lines);
                }
                Err(error) => {
                    eprintln!("error: {}: {}\n{error:#}\n", entry.source, entry.name());
                    failed.push(entry.name());
                }
            }
        }
        let members = listings.iter().filter(|listing| listing.family == *family);
        let lines = members.filter_map(|listing| groups.remove(&short_name(&listing.op))).concat();
        // The header names the PyTorch that was asked, even if no answer has changed.
        if lines != earlier || (renew == Renew::All && !lines.is_empty()) {
            recordings.write(family, &lines)?;
        }
    }
    Ok(failed)
}

fn record_entry(pytorch: &mut PyTorch, entry: &SampledEntry) -> Result<Vec<RecordedCase>> {
    let mut lines = Vec::new();
    let plan = CaseList::new(entry, &mut |case| {
        let request = TorchRequest::new(entry, case)?;
        let outcome = summarize(entry, case, pytorch.call(&request)?)?;
        let (entry, digest) = (entry.name(), request.digest(entry, case.role)?);
        lines.push(RecordedCase { entry, case: case.label(), digest, outcome: outcome.clone() });
        Ok(outcome)
    });
    ensure!(plan.faults.is_empty(), "{}", plan.faults.join("\n"));
    Ok(lines)
}
