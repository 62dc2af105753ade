//! One test for each registry entry, named `family::op`: its samples give PyTorch's answers on XLA.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use libtest_mimic::{Arguments, Completion, Failed, Trial};
use opwright_tests::{Entry, Subject, Verdict, recording};
use std::process::ExitCode;
use std::sync::Arc;

fn main() -> Result<ExitCode> {
    let arguments = Arguments::from_args();
    let entries = Entry::load_all()?;
    let subject = Arc::new(Subject::on_xla(opwright_generated::OPS)?);

    let mut trials = Vec::new();
    for (family, members) in &entries.iter().chunk_by(|entry| &entry.family) {
        let lines = recording::read(&recording::path_of(family));
        let lines = Arc::new(lines.with_context(|| recording::advice(family)).map_err(failed));
        for entry in members {
            let (subject, lines, entry) = (Arc::clone(&subject), Arc::clone(&lines), entry.clone());
            trials.push(Trial::ignorable_test(format!("{family}::{}", entry.name()), move || {
                let lines = lines.as_deref().map_err(Failed::clone)?;
                Ok(match subject.replay(&entry, lines).map_err(failed)? {
                    Verdict::Passed => Completion::Completed,
                    Verdict::NeedsPython => Completion::ignored_with("its kernel is PyTorch's own"),
                })
            }));
        }
    }
    trials.push(Trial::test("every_recording_has_its_entry", move || {
        no_leftovers(&entries).map_err(failed)
    }));
    Ok(libtest_mimic::run(&arguments, trials).exit_code())
}

fn failed(error: anyhow::Error) -> Failed {
    format!("{error:#}").into()
}

fn no_leftovers(entries: &[Entry]) -> Result<()> {
    for file in std::fs::read_dir(recording::folder())? {
        let path = file?.path();
        if path.extension().is_none_or(|extension| extension != "jsonl") {
            continue;
        }
        let members =
            entries.iter().filter(|entry| recording::path_of(&entry.family) == path).collect_vec();
        let family = &members
            .first()
            .with_context(|| format!("{} is of no family; delete it", path.display()))?
            .family;
        for name in recording::read(&path)?.into_iter().map(|line| line.entry).dedup() {
            let is_entry = members.iter().any(|entry| entry.name() == name);
            ensure!(is_entry, "{family} no longer has `{name}`; {}", recording::advice(family));
        }
    }
    Ok(())
}
