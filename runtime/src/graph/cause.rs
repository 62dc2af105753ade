//! Says why a graph had to be compiled, by comparing it with the most similar recent one.

use super::LazyOpKind;
use super::schedule::Schedule;
use opwright_ir::{Arg, Meta, OpDef};
use std::collections::VecDeque;

const REMEMBERED_GRAPHS: usize = 16;

type CallSummary = (&'static OpDef, Vec<Arg<Meta>>);

/// The op calls of the most recently compiled graphs.
#[derive(Default)]
pub(super) struct CompileHistory(VecDeque<Vec<CallSummary>>);

impl CompileHistory {
    /// Remembers `schedule`, and says what is new in it.
    pub fn add(&mut self, schedule: &Schedule) -> String {
        let calls = schedule.kinds().filter_map(|kind| match kind {
            LazyOpKind::Call(call) => Some((call.op, call.args.clone())),
            _ => None,
        });
        let calls: Vec<CallSummary> = calls.collect();
        let nearest = self.0.iter().max_by_key(|old| {
            let shared = shared_ops(old, &calls);
            (shared, shared == old.len())
        });
        let cause = difference(nearest.map_or(&[], Vec::as_slice), &calls);
        if self.0.len() == REMEMBERED_GRAPHS {
            self.0.pop_front();
        }
        self.0.push_back(calls);
        cause
    }
}

fn shared_ops(old: &[CallSummary], new: &[CallSummary]) -> usize {
    old.iter().zip(new).take_while(|(old, new)| std::ptr::eq(old.0, new.0)).count()
}

fn difference(old: &[CallSummary], new: &[CallSummary]) -> String {
    let shared = shared_ops(old, new);
    if shared == 0 {
        return "a new graph".into();
    }
    old.iter().zip(new).take(shared).find_map(changed_argument).unwrap_or_else(|| {
        match (old.get(shared), new.get(shared)) {
            (None, None) => {
                "the same ops as before, on other views or with other results kept".into()
            }
            (Some(_), None) => format!("the first {shared} ops of an earlier graph"),
            (_, Some((op, _))) => {
                format!("it departs from an earlier graph after {shared} ops, at {}", op.name)
            }
        }
    })
}

fn changed_argument(((op, old), (_, new)): (&CallSummary, &CallSummary)) -> Option<String> {
    let texts = old.iter().zip(new).map(|(old, new)| (old.to_string(), new.to_string()));
    let (param, (old, new)) = op.params.iter().zip(texts).find(|(_, (old, new))| old != new)?;
    Some(format!("`{}` of {} changed from {old} to {new}", param.name, op.name))
}
