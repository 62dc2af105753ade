//! Checks the calls between entries: each callee must have an entry, and none may lead back.

use super::Checked;
use super::forms::Owners;
use crate::base::Inheritance;
use crate::formula::OpCall;

/// `is_incomplete` means that some entries could not be read, so an op may only seem to have none.
pub(super) fn check(
    entries: &[Checked],
    owners: &Owners,
    inherited: &Inheritance,
    is_incomplete: bool,
) {
    let has_entry = |op: &str| owners.contains_key(op) || inherited.contains_key(op);
    for checked in entries.iter().filter(|_| !is_incomplete) {
        for call in calls(checked).iter().filter(|call| !has_entry(&call.op)) {
            fault(
                checked,
                call,
                &format!("`{}` has no entry", call.op),
                "add one, or call another op",
            );
        }
        let backward = checked.entry.as_ref().and_then(|entry| entry.backward.as_ref());
        if let Some(backward) = backward.filter(|backward| !has_entry(&backward.op)) {
            checked
                .loaded
                .place
                .at("backward")
                .at("op")
                .fault(format!("`{}` has no entry", backward.op), "add one");
        }
    }
    let mut search =
        CycleSearch { entries, owners, path: Vec::new(), is_done: vec![false; entries.len()] };
    (0..entries.len()).for_each(|index| search.visit(index));
}

pub(super) fn calls<'a>(checked: &'a Checked) -> &'a [OpCall] {
    let strategy = checked.entry.as_ref().and_then(|entry| entry.strategy.as_ref());
    strategy.map_or(&[], |strategy| &strategy.formula().calls)
}

fn fault(checked: &Checked, call: &OpCall, message: &str, help: &str) {
    let text = checked.loaded.written.decompose.as_deref().unwrap_or_default();
    checked.loaded.place.at("decompose").fault_within(text, call.bytes.clone(), message, help);
}

struct CycleSearch<'a> {
    entries: &'a [Checked<'a>],
    owners: &'a Owners,
    path: Vec<usize>,
    is_done: Vec<bool>,
}

impl CycleSearch<'_> {
    fn visit(&mut self, index: usize) {
        if self.is_done[index] {
            return;
        }
        self.path.push(index);
        let entries = self.entries;
        for call in calls(&entries[index]) {
            let Some(&callee) = self.owners.get(&call.op) else { continue };
            let Some(start) = self.path.iter().position(|&open| open == callee) else {
                self.visit(callee);
                continue;
            };
            let chain = itertools::join(
                self.path[start..].iter().map(|&open| &entries[open].schema.name),
                " -> ",
            );
            let message = format!("the decompositions go round: {chain} -> {}", call.op);
            fault(&entries[index], call, &message, "lower one of them");
        }
        self.path.pop();
        self.is_done[index] = true;
    }
}
