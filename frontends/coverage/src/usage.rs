//! How much each op is used, by which missing ops are ranked. data/usage.tsv has the figures.

use crate::reach::Reach;
use crate::{OpCoverage, Status};
use itertools::Itertools;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::LazyLock;

pub(crate) const MEANING: &str = "Use is counted in the 8 workloads of the benchmark, as how many \
    dispatch the op and how many hold it in their export, and then in PyTorch's OpInfo tests, as \
    how many of the 671 entries that run on float32 reach it.";

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(crate) struct Usage {
    pub dispatched: u32,
    pub exported: u32,
    pub opinfo: u32,
}

impl Usage {
    pub fn of(op: &str) -> Option<Self> {
        static FIGURES: LazyLock<HashMap<&str, Usage>> =
            LazyLock::new(|| rows().filter_map(parse).collect());
        FIGURES.get(op).copied()
    }
}

/// The missing ops, the most used first. Where use is equal, the easiest to reach comes first.
pub(crate) fn ranked<'a>(ops: impl Iterator<Item = &'a OpCoverage>) -> Vec<&'a OpCoverage> {
    let rank = |op: &&OpCoverage| {
        let (used, reach) = (Usage::of(&op.name).unwrap_or_default(), Reach::of(&op.name));
        let use_of = (used.dispatched + used.exported, used.opinfo, op.core);
        // Few programs give an op the tensor for its result.
        let has_out = op.schema.as_ref().is_some_and(|schema| schema.contains("!) out"));
        (Reverse(use_of), reach.way, has_out, Reverse(reach.callers))
    };
    ops.filter(|op| op.status == Status::Missing).sorted_by_cached_key(rank).collect()
}

fn rows() -> impl Iterator<Item = &'static str> {
    include_str!("../data/usage.tsv").lines().filter(|line| !line.starts_with('#')).skip(1)
}

fn parse(row: &str) -> Option<(&str, Usage)> {
    let (op, figures) = row.split_once('\t')?;
    let [dispatched, exported, opinfo] =
        figures.split('\t').flat_map(str::parse).collect_array()?;
    Some((op, Usage { dispatched, exported, opinfo }))
}

#[test]
fn every_row_has_figures_for_an_op_that_exists() {
    for row in rows() {
        let (op, _) = parse(row).expect(row);
        assert!(
            opwright_codegen::schema::aten().get(op).is_some() || !op.starts_with("aten::"),
            "{op}"
        );
    }
}
