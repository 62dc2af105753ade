//! Which functions may call which. It follows names and not types, so it may have too many edges.

use super::callees::{callees, parameters};
use super::names::owner_of;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// The builder's function through which every check is made.
const CHECK: &str = "add_check";

/// The methods of `Meta` that tell where a tensor lies in its storage.
const OFFSET: [&str; 4] = [".offset", ".extent", "Meta::offset", "Meta::extent"];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct CallGraph {
    /// What each function calls, public or not. A method stands as `.name` too.
    pub(super) callees: BTreeMap<String, BTreeSet<String>>,
    /// The functions that may reach a check.
    checking: BTreeSet<String>,
    /// Those that may ask for a tensor's offset.
    locating: BTreeSet<String>,
}

impl CallGraph {
    /// Whether `formula` may reach a check. If not, the runtime need not trace its calls to find out.
    pub fn may_check(&self, formula: &syn::Block) -> bool {
        !callees(formula, Vec::new(), "").is_disjoint(&self.checking)
    }

    /// Whether `formula` may ask for a tensor's offset. If not, that stays out of a graph's key.
    pub fn may_read_offset(&self, formula: &syn::Block) -> bool {
        !callees(formula, Vec::new(), "").is_disjoint(&self.locating)
    }

    pub(super) fn add<'a>(&mut self, items: impl Iterator<Item = &'a syn::Item>) {
        for (owner, signature, body) in items.flat_map(functions) {
            let callees = callees(body, parameters(signature), owner.as_deref().unwrap_or(""));
            for name in names(owner, signature) {
                self.callees.entry(name).or_default().extend(callees.iter().cloned());
            }
        }
    }

    /// Takes these functions to do anything, since they may call code that is not read.
    pub(super) fn assume_the_worst<'a>(&mut self, items: impl Iterator<Item = &'a syn::Item>) {
        let functions = items.flat_map(functions);
        for name in functions.flat_map(|(owner, signature, _)| names(owner, signature)) {
            self.checking.insert(name.clone());
            self.locating.insert(name);
        }
    }

    /// Finds every function that may reach a check or an offset, once all have been added.
    pub(super) fn propagate(&mut self) {
        self.checking.insert(CHECK.to_owned());
        self.locating.extend(OFFSET.map(str::to_owned));
        add_callers(&mut self.checking, &self.callees);
        add_callers(&mut self.locating, &self.callees);
    }
}

/// Adds to `reached` each function that may call one of them, however indirectly.
fn add_callers(reached: &mut BTreeSet<String>, callees: &BTreeMap<String, BTreeSet<String>>) {
    loop {
        let is_new = |(name, callees): &(&String, &BTreeSet<String>)| {
            !reached.contains(*name) && !callees.is_disjoint(reached)
        };
        let more: Vec<String> =
            callees.iter().filter(is_new).map(|(name, _)| name.clone()).collect();
        if more.is_empty() {
            return;
        }
        reached.extend(more);
    }
}

/// The functions that `item` defines, each with the type that it belongs to.
fn functions(item: &syn::Item) -> Vec<(Option<String>, &syn::Signature, &syn::Block)> {
    match item {
        syn::Item::Fn(function) => vec![(None, &function.sig, &function.block)],
        syn::Item::Impl(block) => {
            let members = block.items.iter().filter_map(|member| match member {
                syn::ImplItem::Fn(function) => Some(function),
                _ => None,
            });
            members.map(|function| (owner_of(block), &function.sig, &function.block)).collect()
        }
        _ => Vec::new(),
    }
}

/// The names by which a function is called.
fn names(owner: Option<String>, signature: &syn::Signature) -> impl Iterator<Item = String> {
    let name = &signature.ident;
    let path = owner.map_or_else(|| name.to_string(), |owner| format!("{owner}::{name}"));
    signature.receiver().map(|_| format!(".{name}")).into_iter().chain([path])
}
