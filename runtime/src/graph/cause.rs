//! Says why a graph had to be compiled, by comparing it with the most similar recent one.

use super::LazyOpKind;
use super::schedule::Schedule;
use opwright_ir::{Arg, Meta, OpDef};
use std::collections::{BTreeSet, VecDeque};

const REMEMBERED_GRAPHS: usize = 16;

/// A few lengths of batch, and a last one that is short, are not yet a program that keeps compiling.
const MOST_CHANGES: usize = 12;

type CallSummary = (&'static OpDef, Vec<Arg<Meta>>);

/// The op calls of the most recently compiled graphs.
#[derive(Default)]
pub(super) struct CompileHistory {
    graphs: VecDeque<Vec<CallSummary>>,
    /// How many compiles were for the ops of an earlier graph, with an argument or a loop's length changed.
    changes: usize,
}

impl CompileHistory {
    /// Remembers `schedule`, and says what is new in it. Once, it also gives a warning that the compiles go on.
    pub fn add(&mut self, schedule: &Schedule) -> (String, Option<String>) {
        let calls = schedule.kinds().filter_map(|kind| match kind {
            LazyOpKind::Call(call) => Some((call.op, call.args.clone())),
            _ => None,
        });
        let calls: Vec<CallSummary> = calls.collect();
        let nearest = self.graphs.iter().max_by_key(|old| {
            let shared = shared_ops(old, &calls);
            (shared, shared == old.len())
        });
        let nearest = nearest.map_or(&[][..], Vec::as_slice);
        let shared = shared_ops(nearest, &calls);
        let change = nearest.iter().zip(&calls).take(shared).find_map(changed_argument);
        // Unrelated graphs often begin alike.
        let is_same = shared == nearest.len().max(calls.len());
        let resized = if is_same { change.clone() } else { changed_length(nearest, &calls) };
        self.changes += usize::from(resized.is_some());
        let warning = resized.filter(|_| self.changes == MOST_CHANGES).map(|change| {
            let place = schedule.site.as_ref().map(|site| format!(", at {site}")).unwrap_or_default();
            format!("XLA keeps compiling, once for each set of sizes. This time {change}{place}. Pad the inputs to a few sizes.")
        });
        let cause = change.unwrap_or_else(|| difference(nearest, &calls));
        if self.graphs.len() == REMEMBERED_GRAPHS {
            self.graphs.pop_front();
        }
        self.graphs.push_back(calls);
        (cause, warning)
    }
}

fn shared_ops(old: &[CallSummary], new: &[CallSummary]) -> usize {
    old.iter().zip(new).take_while(|(old, new)| std::ptr::eq(old.0, new.0)).count()
}

/// Graphs of the same ops in other numbers come from a loop whose length changes.
fn changed_length(old: &[CallSummary], new: &[CallSummary]) -> Option<String> {
    let names = |calls: &[CallSummary]| BTreeSet::from_iter(calls.iter().map(|(op, _)| op.name));
    (old.len() != new.len() && names(old) == names(new))
        .then(|| format!("the number of ops changed from {} to {}", old.len(), new.len()))
}

fn difference(old: &[CallSummary], new: &[CallSummary]) -> String {
    let shared = shared_ops(old, new);
    match (old.get(shared), new.get(shared)) {
        _ if shared == 0 => "a new graph".into(),
        (None, None) => "the same ops as before, on other views or with other results kept".into(),
        (Some(_), None) => format!("the first {shared} ops of an earlier graph"),
        (_, Some((op, _))) => {
            format!("it departs from an earlier graph after {shared} ops, at {}", op.name)
        }
    }
}

fn changed_argument(((op, old), (_, new)): (&CallSummary, &CallSummary)) -> Option<String> {
    let texts = old.iter().zip(new).map(|(old, new)| (old.to_string(), new.to_string()));
    let (param, (old, new)) = op.params.iter().zip(texts).find(|(_, (old, new))| old != new)?;
    Some(format!("`{}` of {} changed from {old} to {new}", param.name, op.name))
}
