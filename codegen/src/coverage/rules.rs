//! An entry's rules in words, with what its keys leave to their defaults spelt out.

use crate::load::{Kind, PromoteTo};
use crate::model::{Entry, Promotion};
use itertools::Itertools;

pub(super) fn sentences(entry: &Entry) -> Vec<String> {
    let rules = &entry.rules;
    let kind = rules.kind.map(|kind| match kind {
        Kind::Pointwise => "Pointwise: the tensors are broadcast.",
        Kind::Reduction => "A reduction of the first tensor.",
        Kind::Like => "The result is laid out like the first tensor.",
        Kind::Factory => "A factory: `size` gives the result's sizes.",
    });
    let widens = rules.widens.then_some("f16 and bf16 are computed in f32, and rounded once.");
    let same_dtype = rules.same_dtype.iter().map(|&position| &entry.schema.args[position].name);
    let same_dtype = (!rules.same_dtype.is_empty())
        .then(|| format!("These have one dtype: `{}`.", same_dtype.format("`, `")));
    let requirements = rules.requirements.iter().map(|required| match &required.message {
        Some(message) => message.text.clone(),
        None => format!("It is checked by `{}`.", required.formula.origin.text.trim()),
    });
    let mutates = entry.terms.mutates.iter().map(|name| format!("It may write to `{name}`."));
    (kind.map(String::from).into_iter())
        .chain(rules.promotion.as_ref().and_then(|rule| promotion(entry, rule)))
        .chain(widens.map(String::from))
        .chain(same_dtype)
        .chain(requirements)
        .chain(mutates)
        .chain(entry.is_itemwise.then(|| "It takes the items of its lists in turn.".into()))
        .collect()
}

fn promotion(entry: &Entry, promotion: &Promotion) -> Option<String> {
    let name = |&position: &usize| format!("`{}`", entry.schema.args[position].name);
    let names = promotion.positions.iter().map(name).join(", ");
    let integers = match promotion.to {
        Some(PromoteTo::Float) => ", and integers become the default float",
        Some(PromoteTo::I64) => ", and integers become i64",
        None => "",
    };
    (!names.is_empty()).then(|| format!("The dtype is promoted from {names}{integers}."))
}
