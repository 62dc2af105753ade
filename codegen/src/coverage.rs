//! The status of every schema. It comes from the same model as the code, so the two cannot disagree.

use crate::model::{Backward, Entry, Registry, Strategy};
use crate::schema::{Schema, aten};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};

/// What becomes of each op under one registry.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Coverage {
    /// The version of PyTorch whose schemas these are.
    pub pytorch: String,
    /// Every ATen overload and every op with a stated schema, by full name.
    pub ops: BTreeMap<String, OpCoverage>,
}

/// What becomes of one overload.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct OpCoverage {
    /// Where it runs.
    pub status: Status,
    /// Whether it belongs to Core ATen.
    pub core: bool,
    /// Whether PyTorch expands it before a device sees it. An archive keeps it.
    pub composite: bool,
    /// The file and line of its entry.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// The entry's op, if this is a form derived from it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub derived_from: Option<String>,
    /// Why it reaches the host, or why it is excluded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The ops through which it reaches the host, ending with the one that runs there.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub chain: Vec<String>,
    /// Whether its way to the host can lead to PyTorch's own kernel.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_python: bool,
    /// Its own gradient, if it is a composite op that has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub backward: Option<Backward>,
}

/// Where an op runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// On XLA, by its own lowering.
    Lowered,
    /// On XLA, through other entries.
    Decomposed,
    /// It only changes geometry.
    View,
    /// It gives a number, from metadata or one computed value.
    Read,
    /// On the host for some arguments.
    Partial,
    /// On the host.
    Host,
    /// Left out on purpose.
    Excluded,
    /// It has no entry.
    Missing,
}

impl Status {
    /// Every status, from the best to the worst.
    pub const ALL: &[Self] = &[
        Self::Lowered,
        Self::Decomposed,
        Self::View,
        Self::Read,
        Self::Partial,
        Self::Host,
        Self::Excluded,
        Self::Missing,
    ];
}

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl OpCoverage {
    /// An op of which nothing is known.
    pub fn missing() -> Self {
        let (source, derived_from, reason, chain, backward) = Default::default();
        Self {
            status: Status::Missing,
            core: false,
            composite: false,
            needs_python: false,
            source,
            derived_from,
            reason,
            chain,
            backward,
        }
    }
}

impl Coverage {
    /// The coverage of `registry`.
    pub fn of(registry: &Registry) -> Self {
        let owned = registry
            .entries
            .iter()
            .flat_map(|entry| schemas(entry).map(move |schema| (schema.name.to_string(), entry)));
        let mut tracer = Tracer { owners: owned.collect(), ops: BTreeMap::new() };
        for schema in registry.entries.iter().flat_map(schemas) {
            tracer.trace(&schema.name.to_string());
        }
        let mut ops = tracer.ops;
        for dumped in aten().iter() {
            let name = dumped.schema.name.to_string();
            let reason = registry.excluded.get(&name).cloned();
            let status = if reason.is_some() { Status::Excluded } else { Status::Missing };
            let op =
                ops.entry(name).or_insert(OpCoverage { status, reason, ..OpCoverage::missing() });
            (op.core, op.composite) = (dumped.is_core(), dumped.composite);
        }
        Self { pytorch: aten().pytorch_version.to_owned(), ops }
    }
}

fn schemas(entry: &Entry) -> impl Iterator<Item = &Schema> {
    [&entry.schema].into_iter().chain(entry.forms.iter().map(|form| &form.schema))
}

/// Follows calls down to the host. The registry has no cycles.
struct Tracer<'a> {
    owners: HashMap<String, &'a Entry>,
    ops: BTreeMap<String, OpCoverage>,
}

impl Tracer<'_> {
    fn trace(&mut self, op: &str) -> OpCoverage {
        if let Some(known) = self.ops.get(op) {
            return known.clone();
        }
        let Some(&entry) = self.owners.get(op) else { return OpCoverage::missing() };
        let own = entry.schema.name.to_string();
        let coverage = if own == op {
            self.entry(entry)
        } else {
            let mut form = self.trace(&own);
            if form.reason.is_some() {
                form.chain.insert(0, own.clone());
            }
            OpCoverage { derived_from: Some(own), backward: None, ..form }
        };
        self.ops.insert(op.to_owned(), coverage.clone());
        coverage
    }

    fn entry(&mut self, entry: &Entry) -> OpCoverage {
        let status = match (&entry.strategy, &entry.host) {
            (None, _) => Status::Host,
            (_, Some(_)) => Status::Partial,
            (Some(Strategy::Lower { .. }), _) => Status::Lowered,
            (Some(Strategy::Decompose(_)), _) => Status::Decomposed,
            (Some(Strategy::View { .. }), _) => Status::View,
            (Some(Strategy::Read(_)), _) => Status::Read,
        };
        let mut coverage = OpCoverage {
            status,
            source: Some(entry.source.clone()),
            reason: entry.host.as_ref().map(|host| host.reason.clone()),
            needs_python: entry.host.as_ref().is_some_and(|host| host.kernel.is_none()),
            backward: entry.backward.clone(),
            ..OpCoverage::missing()
        };
        for call in entry.strategy.iter().flat_map(|strategy| &strategy.formula().calls) {
            let callee = self.trace(&call.op);
            coverage.needs_python |= callee.needs_python;
            let reached = if call.is_conditional {
                callee.status.min(Status::Partial)
            } else {
                callee.status
            };
            if reached >= Status::Partial && reached > coverage.status {
                coverage.chain = [call.op.clone()].into_iter().chain(callee.chain).collect();
                (coverage.status, coverage.reason) = (reached, callee.reason);
            }
        }
        coverage
    }
}
