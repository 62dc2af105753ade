//! Fails a build unless certain ops stay on XLA.

use crate::fault::suggest;
use crate::{Coverage, Error, OpCoverage, Status};
use itertools::Itertools;

/// Names each of `ops` that is missing or can fall back, and says why.
pub(super) fn check(coverage: &Coverage, ops: &[String]) -> Result<(), Error> {
    let shortfall = |name: &String| {
        let why = match coverage.ops.get(name) {
            Some(op) if op.status.stays_on_device() => return None,
            Some(op) => explain(op),
            None => unknown(name, coverage),
        };
        Some(format!("{} {why}", name.escape_debug()))
    };
    let shortfalls = ops.iter().filter_map(shortfall).collect_vec();
    if shortfalls.is_empty() { Ok(()) } else { Err(Error::NotLowered(shortfalls)) }
}

pub(super) fn explain(op: &OpCoverage) -> String {
    let fate = match op.status {
        Status::Host => "falls back to the host",
        Status::Partial => "falls back to the host for some arguments",
        Status::Python => "has no entry, and runs only under Python",
        Status::Excluded => "is left out on purpose",
        _ => "is missing",
    };
    let chain = (!op.chain.is_empty()).then(|| format!(", through {}", op.chain.join(" -> ")));
    let source = op.source.as_ref().map(|source| format!(" ({source})"));
    let reason = op.reason.as_deref().unwrap_or("No registry has an entry for it.");
    format!("{fate}{}{}\n    {reason}", chain.unwrap_or_default(), source.unwrap_or_default())
}

pub(super) fn unknown(name: &str, coverage: &Coverage) -> String {
    let is_overload = |known: &&String| known.split('.').next() == Some(name);
    let overloads = coverage.ops.keys().filter(is_overload).join(", ");
    let help = match overloads.as_str() {
        "" => suggest(name, coverage.ops.keys(), "give it an entry with its `schema`"),
        _ => format!("name one of its overloads: {overloads}"),
    };
    format!("is missing\n    Neither ATen nor a registry declares it: {help}")
}
