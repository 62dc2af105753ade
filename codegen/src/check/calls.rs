//! Checks the calls between entries: each callee must have an entry, and none may lead back or
//! too deep.

use super::CheckedEntry;
use super::forms::Owners;
use crate::base::Inheritance;
use crate::formula::OpCall;
use crate::limits::CALL_DEPTH;

/// `is_incomplete` means that some entries could not be read, so an op may only seem to have none.
pub(super) fn check(
    entries: &[CheckedEntry],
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
        let ops = backward.map(|each| [("op", Some(&each.op)), ("forward", each.forward.as_ref())]);
        for (key, op) in ops.into_iter().flatten() {
            if let Some(op) = op.filter(|op| !has_entry(op)) {
                let place = checked.loaded.place.at("backward").at(key);
                place.fault(format!("`{op}` has no entry"), "add one");
            }
        }
    }
    let mut search =
        CycleSearch { entries, owners, path: Vec::new(), depths: vec![None; entries.len()] };
    for index in 0..entries.len() {
        search.depth(index);
    }
}

pub(super) fn calls<'a>(checked: &'a CheckedEntry) -> &'a [OpCall] {
    let strategy = checked.entry.as_ref().and_then(|entry| entry.strategy.as_ref());
    strategy.map_or(&[], |strategy| &strategy.formula().calls)
}

fn fault(checked: &CheckedEntry, call: &OpCall, message: &str, help: &str) {
    let text = checked.loaded.written.decompose.as_deref().unwrap_or_default();
    checked.loaded.place.at("decompose").fault_within(text, call.bytes.clone(), message, help);
}

struct CycleSearch<'a> {
    entries: &'a [CheckedEntry<'a>],
    owners: &'a Owners,
    path: Vec<usize>,
    /// For each entry that is done, the length of its longest chain of calls.
    depths: Vec<Option<usize>>,
}

impl CycleSearch<'_> {
    fn depth(&mut self, index: usize) -> usize {
        if let Some(depth) = self.depths[index] {
            return depth;
        }
        self.path.push(index);
        let (caller, mut depth) = (&self.entries[index], 0);
        for call in calls(caller) {
            match self.follow(call) {
                Ok(below) => depth = depth.max(below + 1),
                Err(message) => fault(caller, call, &message, "lower one of them"),
            }
        }
        self.path.pop();
        self.depths[index] = Some(depth);
        depth
    }

    /// The depth of the op that the last entry of the path calls.
    fn follow(&mut self, call: &OpCall) -> Result<usize, String> {
        let Some(&callee) = self.owners.get(&call.op) else { return Ok(0) };
        if let Some(start) = self.path.iter().position(|&open| open == callee) {
            let round = self.path[start..].iter().map(|&open| &self.entries[open].schema.name);
            let chain = itertools::join(round, " -> ");
            return Err(format!("the decompositions go round: {chain} -> {}", call.op));
        }
        let depth = (self.path.len() <= CALL_DEPTH).then(|| self.depth(callee));
        let too_deep = || format!("decompositions nest at most {CALL_DEPTH} deep");
        depth.filter(|&depth| depth < CALL_DEPTH).ok_or_else(too_deep)
    }
}
