//! Ranks entries by how similar they are to a new op.

use itertools::Itertools;
use opwright_codegen::OutlinedEntry;
use opwright_codegen::schema::{Schema, aten};
use std::collections::{BTreeMap, BTreeSet};

/// A word of an op's name says more than the name of an argument, or a tag.
const WEIGHT_OF_A_WORD: f64 = 2.0;

/// The entries, those first that share most features with `schema`. Rare features weigh more.
pub fn ranked<'a>(schema: &Schema, entries: &'a [OutlinedEntry]) -> Vec<&'a OutlinedEntry> {
    let all: Vec<_> = entries.iter().map(|entry| traits(&entry.schema)).collect();
    let mut holders = BTreeMap::new();
    all.iter().flatten().for_each(|found| *holders.entry(found).or_insert(0.0) += 1.0);
    let weight = |found: &Trait| {
        let rarity = (1.0 + entries.len() as f64 / holders.get(found).unwrap_or(&1.0)).ln();
        if matches!(found, Trait::Word(_)) { WEIGHT_OF_A_WORD * rarity } else { rarity }
    };
    let own = traits(schema);
    let likeness = |(entry, theirs): (&'a OutlinedEntry, &BTreeSet<Trait>)| {
        let shared: f64 = own.intersection(theirs).map(weight).sum();
        let spelling = strsim::sorensen_dice(&schema.name.base, &entry.schema.name.base);
        (entry, shared / own.union(theirs).map(weight).sum::<f64>() + spelling * spelling)
    };
    // Gradients have families of their own.
    let is_gradient = |schema: &Schema| schema.name.base.contains("_backward");
    let kin = entries
        .iter()
        .zip(&all)
        .filter(|(entry, _)| is_gradient(schema) || !is_gradient(&entry.schema));
    kin.map(likeness).sorted_by(|a, b| b.1.total_cmp(&a.1)).map(|(entry, _)| entry).collect()
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Trait<'a> {
    Word(&'a str),
    Argument(&'a str),
    Tag(&'a str),
    IsView,
}

fn traits(schema: &Schema) -> BTreeSet<Trait<'_>> {
    let words = schema.name.base.split(|c: char| c == '_' || c.is_ascii_digit());
    let words = words.filter(|word| word.len() > 1 && *word != "backward").map(Trait::Word);
    let arguments = schema.args.iter().map(|arg| Trait::Argument(&arg.name));
    let tags = aten().get(&schema.name.to_string()).into_iter().flat_map(|op| &op.tags);
    let tags = tags.filter(|tag| **tag != "core").map(|tag| Trait::Tag(tag));
    let view = crate::draft::is_view(schema).then_some(Trait::IsView);
    words.chain(arguments).chain(tags).chain(view).collect()
}
