//! Finds an op by its name as people paste it.

use crate::{Coverage, OpCoverage};
use itertools::Itertools;

/// A name that is no op's.
#[derive(Debug, thiserror::Error)]
#[error("no op is named `{}`. {}", name.escape_debug(), hint(similar))]
#[non_exhaustive]
pub struct UnknownOp {
    /// The name as it was given.
    pub name: String,
    /// The full names of the ops that may have been meant.
    pub similar: Vec<String>,
}

fn hint(similar: &[String]) -> String {
    match similar {
        [] => "`opwright coverage` lists them all.".into(),
        _ => format!("Did you mean {}?", similar.iter().map(|op| format!("`{op}`")).format(" or ")),
    }
}

/// The op that `pasted` names. A name with no overload stands for the most usual one.
pub(crate) fn resolve<'a>(
    pasted: &str,
    coverage: &'a Coverage,
) -> Result<&'a OpCoverage, UnknownOp> {
    let name = full_name(pasted, coverage);
    let usual = || {
        let rank =
            |op: &&OpCoverage| (!op.name.ends_with(".Tensor"), op.entry.is_none(), op.status);
        overloads(&name, coverage).filter(|_| !name.contains('.')).min_by_key(rank)
    };
    let found = coverage.ops.get(&name).or_else(usual);
    found.ok_or_else(|| UnknownOp { name: pasted.into(), similar: similar(&name, coverage) })
}

/// Every overload of the op that `name` is one of.
pub(crate) fn overloads<'a>(
    name: &str,
    coverage: &'a Coverage,
) -> impl Iterator<Item = &'a OpCoverage> {
    coverage.ops.values().filter(move |op| base(&op.name) == base(name))
}

fn base(name: &str) -> &str {
    name.split_once('.').map_or(name, |(base, _)| base)
}

fn full_name(pasted: &str, coverage: &Coverage) -> String {
    // A schema or a call has its arguments after the name, and a message has quotes around it.
    let name = pasted.split('(').next().unwrap_or_default();
    let name = name.trim_matches(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let name = ["torch.ops.", "torch._ops.", "torch."]
        .iter()
        .find_map(|prefix| name.strip_prefix(prefix))
        .unwrap_or(name);
    let name = name.strip_suffix(".default").unwrap_or(name);
    if name.contains("::") {
        return name.into();
    }
    let elsewhere = coverage.ops.keys().filter_map(|op| Some(op.split_once("::")?.0)).dedup();
    let readings = [format!("aten::{name}"), name.replacen('.', "::", 1)];
    let mut readings =
        readings.into_iter().chain(elsewhere.map(|namespace| format!("{namespace}::{name}")));
    let known = readings.find(|reading| overloads(reading, coverage).next().is_some());
    known.unwrap_or_else(|| format!("aten::{}", name.trim_start_matches("aten.")))
}

fn similar(name: &str, coverage: &Coverage) -> Vec<String> {
    let bare = |name: &str| name.rsplit("::").next().unwrap_or_default().to_lowercase();
    let distance = |other: &str| strsim::osa_distance(&bare(name), &bare(other));
    let overloads = overloads(name, coverage).map(|op| &*op.name).collect_vec();
    let candidates = if overloads.is_empty() {
        let is_close = |other: &&str| {
            let wanted = bare(base(name));
            strsim::osa_distance(&wanted, &bare(other)) <= wanted.len().div_ceil(4)
        };
        coverage.ops.keys().map(|op| base(op)).unique().filter(is_close).collect()
    } else {
        overloads
    };
    candidates
        .into_iter()
        .sorted_by_key(|other| distance(other))
        .take(3)
        .map(String::from)
        .collect()
}
