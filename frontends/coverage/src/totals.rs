//! Counts ops by status, each group with what its denominator is.

use crate::{CoverageReport, OpCoverage, Status};
use itertools::Itertools;
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Serialize)]
pub(crate) struct Group {
    pub name: String,
    /// What `total` counts.
    pub of: &'static str,
    pub total: usize,
    /// How many have a status that never leaves XLA.
    pub on_xla: usize,
    pub statuses: BTreeMap<Status, usize>,
}

impl Group {
    fn new(name: &str, of: &'static str, counts: impl Iterator<Item = (Status, usize)>) -> Self {
        let mut statuses: BTreeMap<_, _> = Status::ALL.iter().map(|&status| (status, 0)).collect();
        counts.for_each(|(status, count)| *statuses.entry(status).or_default() += count);
        let on_xla = statuses.iter().filter(|(status, _)| status.stays_on_device());
        let on_xla = on_xla.map(|(_, count)| count).sum();
        Self { name: name.into(), of, total: statuses.values().sum(), on_xla, statuses }
    }
}

fn once(op: &OpCoverage) -> (Status, usize) {
    (op.status, 1)
}

/// Core ATen and the other parts of the whole, or for a model its ops and its calls.
pub(crate) fn overall(report: &CoverageReport) -> Vec<Group> {
    if let Some(model) = &report.model {
        let calls = report.ops().map(|op| (op.status, model.calls(&op.name)));
        return vec![
            Group::new("Ops", "overloads that the model calls", report.ops().map(once)),
            Group::new("Calls", "calls of them", calls),
        ];
    }
    let aten = |op: &OpCoverage| op.name.starts_with("aten::");
    let group = |name, of, has: &dyn Fn(&OpCoverage) -> bool| {
        Group::new(name, of, report.ops().filter(|op| has(op)).map(once))
    };
    let groups = [
        group("Core ATen", "overloads that PyTorch tags as core", &|op| op.core),
        group("Not composite", "ATen overloads that a device can be given", &|op| {
            aten(op) && !op.composite
        }),
        group(
            "Composite",
            "ATen overloads that PyTorch expands for a device, but an archive keeps",
            &|op| op.composite,
        ),
        group("All of ATen", "overloads in the aten namespace, excluded ones too", &aten),
        group("Outside ATen", "overloads whose schemas a registry states", &|op| !aten(op)),
    ];
    groups.into_iter().filter(|group| group.total > 0).collect()
}

/// An op with no entry has no family, so these say where a family's ops run, and not what it lacks.
pub(crate) fn families(report: &CoverageReport) -> Vec<Group> {
    let ops = report.ops().filter_map(|op| Some((op.family.as_deref()?, once(op))));
    let families = ops.into_group_map().into_iter().sorted();
    let of = "overloads that the family's entries serve, derived forms included";
    families.map(|(name, ops)| Group::new(name, of, ops.into_iter())).collect()
}
