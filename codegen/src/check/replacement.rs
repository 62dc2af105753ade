//! Checks a registry against its bases: an entry that takes the place of one of theirs must say so.

use super::CheckedEntry;
use super::forms::Owners;
use crate::base::Inheritance;
use crate::formula::op_name;
use crate::limits::CALL_DEPTH;
use std::collections::HashSet;

pub(super) fn check(entries: &[CheckedEntry], owners: &Owners, inherited: &Inheritance) {
    for (index, checked) in entries.iter().enumerate() {
        check_statement(checked, inherited);
        if checked.loaded.written.replaces {
            check_cycles(index, &Calls { entries, owners, inherited });
        }
    }
}

fn check_statement(checked: &CheckedEntry, inherited: &Inheritance) {
    let (written, place) = (&checked.loaded.written, &checked.loaded.place);
    let own = checked.schema.name.to_string();
    let listed = place.at("also").items(&written.also).map(|(name, place)| (op_name(name), place));
    let named = [(own.clone(), place.at("op"))].into_iter().chain(listed);
    let taken: Vec<_> = named.filter(|(op, _)| inherited.contains_key(op.as_str())).collect();
    if written.replaces && taken.is_empty() && !inherited.is_empty() {
        let message = format!("`{own}` has no other entry to replace");
        place.at("replaces").key_fault(message, "remove `replaces`");
    }
    for (op, place) in taken.iter().filter(|_| !written.replaces) {
        let message = format!("`{op}` has an entry already, at {}", inherited[op.as_str()].source);
        place.fault(message, "to take its place, add `replaces: true`");
    }
    let original = inherited.get(own.as_str()).and_then(|op| op.schema.as_ref());
    if let Some(original) = original.filter(|text| **text != checked.schema.to_string()) {
        let help = format!("its callers expect {original}");
        place.at("schema").fault("a replacement must keep the op's schema", help);
    }
}

/// A base's decompositions call the replacement, so it must not call them.
fn check_cycles(index: usize, calls: &Calls) {
    let checked = &calls.entries[index];
    let mut path = vec![checked.schema.name.to_string()];
    let leads_back = calls.lead_to(index, &mut path, &mut HashSet::new());
    // A cycle within the registry has been reported already.
    if leads_back && path.iter().any(|op| !calls.owners.contains_key(op)) {
        let message = format!("the decompositions go round: {}", path.join(" -> "));
        let help = "every call of the op reaches its replacement: lower it, or call other ops";
        checked.loaded.place.at("decompose").key_fault(message, help);
    }
}

/// The calls among a registry's ops and those of its bases.
struct Calls<'a> {
    entries: &'a [CheckedEntry<'a>],
    owners: &'a Owners,
    inherited: &'a Inheritance<'a>,
}

impl Calls<'_> {
    fn of(&self, op: &str) -> Vec<String> {
        match self.owners.get(op) {
            Some(&index) => super::calls::calls(&self.entries[index])
                .iter()
                .map(|call| call.op.clone())
                .collect(),
            None => self.inherited.get(op).map(|op| op.calls.clone()).unwrap_or_default(),
        }
    }

    /// Extends `path` to an op of the entry `target`, if any calls lead there.
    fn lead_to(&self, target: usize, path: &mut Vec<String>, seen: &mut HashSet<String>) -> bool {
        let last = path.last().filter(|_| path.len() <= CALL_DEPTH);
        for callee in last.map(|op| self.of(op)).unwrap_or_default() {
            let arrives = self.owners.get(&callee) == Some(&target);
            path.push(callee.clone());
            if arrives || (seen.insert(callee) && self.lead_to(target, path, seen)) {
                return true;
            }
            path.pop();
        }
        false
    }
}
