//! From the names on a command line to ops and entries.

use anyhow::{Result, bail};
use itertools::Itertools;
use opwright_codegen::schema::aten;
use opwright_codegen::{Outline, suggest};

/// The full name of an op as people paste it: `add`, `aten.add.Tensor`, `torch.ops.aten.add.default`.
pub fn full_name(pasted: &str) -> String {
    let name = match pasted.strip_prefix("torch.ops.") {
        Some(qualified) => qualified.replacen('.', "::", 1),
        None if pasted.contains("::") => pasted.to_owned(),
        None => format!("aten::{}", pasted.trim_start_matches("aten.")),
    };
    name.trim_end_matches(".default").to_owned()
}

/// An op's name as an entry writes it.
pub fn short_name(op: &str) -> &str {
    op.trim_start_matches("aten::")
}

/// Whether `name` is the full name of `op`, or lacks only its overload.
pub fn names(name: &str, op: &str) -> bool {
    op.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// The ops of the entries that `targets` name, by family, by domain (`nn/`), or by any op that they serve.
pub fn entries(outline: &Outline, targets: &[String]) -> Result<Vec<String>> {
    let mut chosen = Vec::new();
    for target in targets {
        let name = full_name(target);
        // Within a registry, its own namespace can be left out too.
        let is_named = |op: &String| {
            names(&name, op) || op.split_once("::").is_some_and(|(_, bare)| names(target, bare))
        };
        let domain = target.ends_with('/').then(|| format!("ops/{target}"));
        let is_in_domain =
            |source: &str| domain.as_ref().is_some_and(|domain| source.starts_with(domain));
        let found = outline.entries.iter().filter(|entry| {
            entry.family == *target || is_in_domain(&entry.source) || entry.ops.iter().any(is_named)
        });
        let found = found.map(|entry| entry.schema.name.to_string()).collect_vec();
        if found.is_empty() {
            if aten().iter().any(|op| names(&name, &op.schema.name.to_string())) {
                bail!("`{target}` has no entry; start one with `cargo ops new {target}`");
            }
            let ops = outline.entries.iter().flat_map(|entry| &entry.ops).map(|op| short_name(op));
            let known = ops.chain(outline.families.keys().map(String::as_str));
            let families = format!("the families are {}", outline.families.keys().join(", "));
            bail!("no entry or family is named `{target}`; {}", suggest(target, known, &families));
        }
        chosen.extend(found);
    }
    Ok(chosen)
}
