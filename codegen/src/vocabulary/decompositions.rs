//! Decompositions that are too long for a formula: functions whose first parameter is a
//! `&Decomposing`. The ops that they name count as calls of each entry that uses them.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

type OpNames = BTreeSet<String>;

/// Each such function, public or not, with the ops that its own body names.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Decompositions(BTreeMap<String, OpNames>);

impl Decompositions {
    pub fn add<'a>(&mut self, items: impl Iterator<Item = &'a syn::Item>) {
        for item in items {
            if let syn::Item::Fn(function) = item
                && function.sig.inputs.first().is_some_and(is_context)
            {
                let ops = self.0.entry(function.sig.ident.to_string()).or_default();
                collect_ops(function.block.to_token_stream(), ops);
            }
        }
    }

    /// The ops that `function` can call, itself or through others. `None` if it is no such function.
    pub fn ops_of(&self, function: &str, callees: &BTreeMap<String, OpNames>) -> Option<OpNames> {
        let (mut ops, mut seen) = (self.0.get(function)?.clone(), BTreeSet::new());
        let mut open = vec![function];
        while let Some(caller) = open.pop() {
            for callee in callees.get(caller).into_iter().flatten() {
                if let Some(more) = self.0.get(callee).filter(|_| seen.insert(callee)) {
                    ops.extend(more.clone());
                    open.push(callee);
                }
            }
        }
        Some(ops)
    }
}

fn is_context(parameter: &syn::FnArg) -> bool {
    matches!(parameter, syn::FnArg::Typed(syn::PatType { ty, .. })
        if matches!(&**ty, syn::Type::Reference(to)
            if matches!(&*to.elem, syn::Type::Path(ty)
                if ty.path.segments.last().is_some_and(|last| last.ident == "Decomposing"))))
}

/// Adds each string that has the form of an op's full name.
fn collect_ops(tokens: TokenStream, ops: &mut OpNames) {
    for token in tokens {
        match token {
            TokenTree::Group(group) => collect_ops(group.stream(), ops),
            TokenTree::Literal(literal) => {
                let text = literal.to_string().replace('"', "");
                let is_name = text.chars().all(|c| c.is_ascii_alphanumeric() || "_.:".contains(c));
                ops.extend((is_name && text.contains("::")).then_some(text));
            }
            _ => {}
        }
    }
}
