//! Cases that failed, and how they are shown: each cause once.

use crate::case::{Case, CaseRole};
use itertools::Itertools;

/// How many further cases are named under a cause.
const NAMED: usize = 3;

pub struct FailedCase {
    label: String,
    sample: String,
    role: CaseRole,
    /// How it was run, a line each.
    circumstances: Vec<String>,
    cause: String,
}

impl FailedCase {
    pub fn new(case: &Case, circumstances: Vec<String>, error: &anyhow::Error) -> Self {
        let (label, sample) = (case.label(), case.sample.to_owned());
        Self { label, sample, role: case.role, circumstances, cause: format!("{error:#}") }
    }

    /// Whether this has the cause of `other`, or is a form of a sample that fails by itself.
    fn repeats(&self, other: &Self) -> bool {
        let is_its_form = (self.role, other.role) == (CaseRole::Derived, CaseRole::Sample);
        self.cause == other.cause || (is_its_form && self.sample == other.sample)
    }
}

/// A paragraph for each cause, which shows its first case in full and names the others.
pub fn by_cause(failures: &[FailedCase]) -> Vec<String> {
    let mut groups: Vec<Vec<&FailedCase>> = Vec::new();
    for failure in failures.iter().sorted_by_key(|failure| failure.role == CaseRole::Derived) {
        match groups.iter_mut().find(|group| group.iter().any(|other| failure.repeats(other))) {
            Some(group) => group.push(failure),
            None => groups.push(vec![failure]),
        }
    }
    let groups = groups.iter().filter_map(|group| group.split_first());
    groups.map(|(first, others)| paragraph(first, others)).collect()
}

fn paragraph(first: &FailedCase, others: &[&FailedCase]) -> String {
    let own = [&first.label].into_iter().chain(&first.circumstances).chain([&first.cause]);
    let named = others.iter().take(NAMED).map(|other| format!("also {}", other.label));
    let rest = (others.len() > NAMED).then(|| format!("and {} more", others.len() - NAMED));
    own.cloned().chain(named).chain(rest).join("\n").replace('\n', "\n  ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failure(op: &str, sample: &str, role: CaseRole, cause: &str) -> FailedCase {
        let (label, circumstances) = (format!("{op}: {sample}"), Vec::new());
        FailedCase { label, sample: sample.into(), role, circumstances, cause: cause.into() }
    }

    #[test]
    fn each_cause_is_shown_once() {
        let failures = [
            failure("f.out", "f32[1]", CaseRole::Derived, "`out` differs"),
            failure("f", "f32[1]", CaseRole::Sample, "it differs"),
            failure("f", "f32[2]", CaseRole::Sample, "it differs"),
            failure("f_", "f32[3]", CaseRole::Derived, "it is accepted"),
        ];
        let first = "f: f32[1]\n  it differs\n  also f: f32[2]\n  also f.out: f32[1]";
        assert_eq!(by_cause(&failures), [first, "f_: f32[3]\n  it is accepted"]);
    }
}
