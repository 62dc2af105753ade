//! Replay must be able to fail: each test falsifies one fact in a true recording.

use crate::outcome::{Item, RecordedOutcome, RecordedTensor, Returned, Values};
use crate::recording::{RecordedCase, Recordings};
use crate::{SampledEntry, TestSubject};
use opwright_codegen::samples::Listing;
use opwright_generated::{OPS, SAMPLES};
use std::sync::LazyLock;

static ENTRIES: LazyLock<Vec<SampledEntry>> = LazyLock::new(|| {
    let listings: Vec<Listing> = serde_json::from_str(SAMPLES).unwrap();
    listings.iter().map(|listing| SampledEntry::parse(listing).unwrap()).collect()
});

static SUBJECT: LazyLock<TestSubject> = LazyLock::new(|| TestSubject::on_xla(&[OPS]).unwrap());

/// Replays `op` without its forms after `tamper`, which must make it fail with `message`.
fn fails(op: &str, message: &str, tamper: impl FnOnce(&mut SampledEntry, &mut Vec<RecordedCase>)) {
    let mut entry = ENTRIES.iter().find(|entry| entry.name() == op).unwrap().clone();
    entry.forms.clear();
    let mut lines = Recordings("../tests/recorded".into()).read(&entry.family).unwrap();
    lines.retain(|line| line.case.starts_with(&format!("{op}: ")));
    tamper(&mut entry, &mut lines);
    let error = format!("{:#}", SUBJECT.replay(&entry, &lines).unwrap_err());
    assert!(error.starts_with(&entry.source) && error.contains(message), "{error}");
}

/// The first recorded result that is a matrix or more, with no axis shorter than 2.
fn result(lines: &mut [RecordedCase]) -> &mut RecordedTensor {
    let mut results = lines.iter_mut().filter_map(|line| match &mut line.outcome {
        RecordedOutcome::Returned(Returned { results, .. }) => match results.first_mut() {
            Some(Item::Tensor(tensor)) => Some(tensor),
            _ => None,
        },
        RecordedOutcome::Raised(_) => None,
    });
    results
        .find(|tensor| tensor.sizes.len() > 1 && tensor.sizes.iter().all(|&size| size > 1))
        .unwrap()
}

#[test]
fn other_values_fail() {
    fails("permute", "and PyTorch's is 77", |_, lines| {
        let Some(Values::Elements(text)) = &mut result(lines).values else { panic!("no elements") };
        *text = format!("77 {}", text.split_once(' ').unwrap().1);
    });
}

#[test]
fn other_metadata_fails() {
    fails("permute", "PyTorch's is u16", |_, lines| result(lines).dtype = "u16".to_owned());
    fails("permute", "the strides of", |_, lines| result(lines).strides[0] += 1);
}

#[test]
fn other_aliasing_fails() {
    fails("permute", "PyTorch's is a new tensor", |_, lines| result(lines).alias = None);
    fails("permute", "at offset 99", |_, lines| result(lines).alias.as_mut().unwrap().offset = 99);
}

#[test]
fn accepting_what_pytorch_refuses_fails() {
    fails("permute", "it is accepted", |_, lines| {
        lines[0].outcome = RecordedOutcome::Raised(String::new())
    });
}

#[test]
fn an_undeclared_fallback_fails() {
    fails("nonzero", "ran on the host", |entry, _| entry.reaches_host = false);
}

#[test]
fn a_stale_recording_names_the_command_that_mends_it() {
    let command = "cargo ops test permute";
    fails("permute", command, |_, lines| lines.clear());
    fails("permute", command, |entry, _| entry.samples.swap(0, 1));
    fails("permute", command, |entry, _| drop(entry.rejects.pop()));
}
