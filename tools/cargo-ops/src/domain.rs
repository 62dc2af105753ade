//! Picks the domain of a new op, and the most similar entry in it.

use crate::{draft, similarity};
use itertools::Itertools;
use opwright_codegen::OutlinedEntry;
use opwright_codegen::schema::{BaseType, Schema, aten};
use std::path::Path;

/// So many of the most similar entries must lie in one domain, if the schema does not tell it.
const QUORUM: usize = 3;

/// The entries that a new op could stand beside, each of another domain, the most similar first.
/// There is only one if its domain is clear.
pub fn neighbours<'a>(schema: &Schema, entries: &'a [OutlinedEntry]) -> Vec<&'a OutlinedEntry> {
    let ranked = similarity::ranked(schema, entries);
    let namesake = ranked.iter().find(|entry| stem(&entry.schema) == stem(schema));
    let in_domain = |domain| ranked.iter().find(|entry| folder(entry).ends_with(domain));
    match namesake.or_else(|| told_by_schema(schema).into_iter().find_map(in_domain)) {
        Some(entry) => vec![entry],
        None => ranked.iter().copied().take(QUORUM).unique_by(|entry| folder(entry)).collect(),
    }
}

/// The folder of an entry's family.
pub fn folder(entry: &OutlinedEntry) -> &Path {
    Path::new(&entry.source).parent().unwrap_or(Path::new(""))
}

/// What an op's name has in common with those of its gradients.
fn stem(schema: &Schema) -> &str {
    schema.name.base.split("_backward").next().unwrap_or_default().trim_matches('_')
}

/// The domains that fit its name, its tags and its types, the surest first.
fn told_by_schema(schema: &Schema) -> Vec<&'static str> {
    let words = schema.name.base.split('_').filter(|word| !word.is_empty()).collect_vec();
    let tags = aten().get(&schema.name.to_string()).map_or(&[][..], |op| &op.tags);
    let has = |name| schema.position(name).is_some();
    let is_layer = has("kernel_size") || has("query") || (has("input") && has("weight"));
    let takes_tensor = schema.args.iter().any(|arg| arg.ty.base == BaseType::Tensor);
    let gives_tensor = schema.returns.iter().any(|result| result.ty.base == BaseType::Tensor);
    let signs = [
        ("optimizer", words.contains(&"foreach") || has("lr")),
        ("linalg", words.contains(&"linalg")),
        ("fft", words.contains(&"fft") || has("window_length")),
        ("loss", words.contains(&"loss") || (has("target") && has("reduction"))),
        ("view", draft::is_view(schema)),
        ("nn", is_layer),
        ("random", tags.contains(&"nondeterministic_seeded")),
        ("pointwise", tags.contains(&"pointwise")),
        ("reduction", tags.contains(&"reduction") || has("keepdim")),
        ("factory", gives_tensor && (!takes_tensor || has("pin_memory"))),
        ("scalar", !gives_tensor && !schema.returns.is_empty()),
    ];
    signs.into_iter().filter(|(_, fits)| *fits).map(|(domain, _)| domain).collect()
}
