//! Cuts a registry down to the entries that certain ops need.

use super::requirement::{explain, unknown};
use crate::{Coverage, Error, Registry};
use itertools::Itertools;
use std::collections::BTreeSet;

/// Leaves the entries of `registry` that `ops` can reach, by the calls of all the registries in `coverage`.
pub(super) fn keep(
    registry: &mut Registry,
    coverage: &Coverage,
    ops: &[String],
) -> Result<(), Error> {
    let absent = ops.iter().filter_map(|name| absence(name, coverage)).collect_vec();
    if !absent.is_empty() {
        return Err(Error::NoEntries(absent));
    }
    let reached = reached_from(ops, coverage);
    registry.entries.retain(|entry| reached.contains(&*entry.schema.name.to_string()));
    Ok(())
}

fn absence(name: &str, coverage: &Coverage) -> Option<String> {
    let why = match coverage.ops.get(name) {
        Some(op) if op.is_registered() => return None,
        Some(op) => explain(op),
        None => unknown(name, coverage),
    };
    Some(format!("{} {why}", name.escape_debug()))
}

fn reached_from<'a>(ops: &'a [String], coverage: &'a Coverage) -> BTreeSet<&'a str> {
    let (mut reached, mut pending) = (BTreeSet::new(), ops.iter().collect_vec());
    while let Some(name) = pending.pop() {
        if let Some(op) = coverage.ops.get(name).filter(|_| reached.insert(name.as_str())) {
            let calls = op.entry.iter().flat_map(|entry| &entry.calls);
            pending.extend(calls.map(|call| &call.op).chain(&op.derived_from));
        }
    }
    reached
}

/// Names each entry whose Rust is behind a feature that is off. rustc would only miss a function.
pub(super) fn check_features(registry: &Registry, features: &[String]) -> Result<(), Error> {
    let lacks = registry.entries.iter().flat_map(|entry| {
        let needed = entry.functions().filter_map(|function| function.feature.as_ref());
        let absent = needed.filter(|feature| !features.contains(feature)).unique();
        absent.map(|feature| format!("{} needs opwright's feature `{feature}`", entry.schema.name))
    });
    match lacks.format("\n  ").to_string() {
        lacks if lacks.is_empty() => Ok(()),
        lacks => Err(Error::Setup(format!("error: Cargo.toml must turn a feature on\n  {lacks}"))),
    }
}
