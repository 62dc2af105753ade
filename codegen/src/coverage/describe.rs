//! What the dump and the checked model say of each op, before any call is followed.

use super::{Callee, EntrySummary, OpCoverage, Status};
use crate::model::{Entry, Exemption, Registry, Strategy};
use crate::samples::SampleArg;
use crate::schema::{Schema, aten};
use itertools::Itertools;
use std::collections::BTreeMap;

pub(super) fn ops(registry: &Registry) -> BTreeMap<String, OpCoverage> {
    let mut ops = BTreeMap::new();
    ops.extend(registry.entries.iter().flat_map(served).map(|op| (op.name.clone(), op)));
    for dumped in aten().iter() {
        let op = ops.entry(dumped.schema.name.to_string()).or_insert_with_key(|name| {
            let op = OpCoverage::missing(name);
            match registry.without_entries.get(name).cloned() {
                Some(Exemption { status, reason, bridge }) => {
                    OpCoverage { status, reason: Some(reason), bridge, ..op }
                }
                None => op,
            }
        });
        // A derived form has no entry of its own in which to name a kernel.
        op.bridge = op.bridge.or_else(|| registry.without_entries.get(&op.name)?.bridge);
        // An entry's own schema differs under `optional`.
        op.schema = Some(dumped.schema.to_string());
        (op.core, op.composite) = (dumped.is_core(), dumped.composite);
    }
    ops
}

fn declared(schema: &Schema) -> OpCoverage {
    OpCoverage { schema: Some(schema.to_string()), ..OpCoverage::missing(&schema.name.to_string()) }
}

/// The entry's own op, and each of its forms.
fn served(entry: &Entry) -> Vec<OpCoverage> {
    let arguments = entry.samples.iter().flat_map(|sample| sample.args.iter().flatten());
    let sampled = arguments.flat_map(SampleArg::tensors).map(|tensor| tensor.dtype).unique();
    let sampled = sampled.sorted_by_key(|&dtype| dtype as u8).map(|dtype| dtype.to_string());
    let sampled = sampled.collect_vec();
    let op = |schema| OpCoverage {
        dtypes: entry.rules.dtypes.clone(),
        sampled_dtypes: sampled.clone(),
        samples: entry.samples.len(),
        source: Some(entry.source.clone()),
        family: Some(entry.family.clone()),
        ..declared(schema)
    };
    let derived_from = Some(entry.schema.name.to_string());
    let form = |schema| OpCoverage { derived_from: derived_from.clone(), ..op(schema) };
    let (backward, summary) = (entry.backward.clone(), Some(summary(entry)));
    let own = OpCoverage {
        backward,
        expansion: entry.expansion.clone(),
        bridge: entry.bridge,
        entry: summary,
        ..op(&entry.schema)
    };
    entry.forms.iter().map(|each| form(&each.schema)).chain([own]).collect()
}

fn summary(entry: &Entry) -> EntrySummary {
    let calls = entry.strategy.iter().flat_map(|strategy| &strategy.formula().calls);
    let calls = calls.map(|call| Callee { op: call.op.clone(), conditional: call.is_conditional });
    EntrySummary {
        strategy: match entry.strategy {
            Some(Strategy::Lower { .. }) => Status::Lowered,
            Some(Strategy::Decompose(_)) => Status::Decomposed,
            Some(Strategy::View { .. }) => Status::View,
            Some(Strategy::Read(_)) => Status::Read,
            None => Status::Host,
        },
        host_reason: entry.host.as_ref().map(|host| host.reason.clone()),
        pytorch_kernel: entry.host.as_ref().is_some_and(|host| host.kernel.is_none()),
        calls: calls.unique().collect(),
        functions: entry
            .functions()
            .map(|each| (each.name.clone(), each.source()))
            .unique()
            .collect(),
        signature: super::signature::lines(entry),
        rules: super::rules::sentences(entry),
        samples: entry.samples.iter().map(|sample| sample.text.clone()).collect(),
        rejects: entry.rejects.iter().map(|sample| sample.text.clone()).collect(),
        yaml: entry.text.clone(),
    }
}
