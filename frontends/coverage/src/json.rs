//! The report as JSON: what a [`Baseline`] reads, and more beside it. docs/coverage.md lists the keys.

use crate::baseline::Change;
use crate::model::Site;
use crate::reach::Reach;
use crate::totals::{self, Group};
use crate::usage::{self, Usage};
use crate::{Baseline, CoverageReport, OpCoverage, Status};
use serde::Serialize;
use std::fmt;

#[derive(Serialize)]
pub(crate) struct Report<'a> {
    format_version: u64,
    pytorch: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    changes: Option<&'a [Change]>,
    totals: Vec<Group>,
    families: Vec<Group>,
    missing_by_use: Vec<&'a str>,
    ops: Vec<Op<'a>>,
}

#[derive(Serialize)]
struct Op<'a> {
    #[serde(flatten)]
    coverage: &'a OpCoverage,
    usage: Option<Usage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reach: Option<Reach>,
    #[serde(skip_serializing_if = "Option::is_none")]
    calls: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sites: Option<&'a Vec<Site>>,
}

pub(crate) fn report(report: &CoverageReport) -> Report<'_> {
    let model = report.model.as_ref();
    let ops = report.ops().map(|op| Op {
        coverage: op,
        usage: Usage::of(&op.name),
        reach: (op.status == Status::Missing).then(|| Reach::of(&op.name)),
        calls: model.map(|model| model.calls(&op.name)),
        sites: model.and_then(|model| model.sites.get(&op.name)),
    });
    Report {
        format_version: Baseline::FORMAT_VERSION,
        pytorch: &report.coverage.pytorch,
        model: model.map(|model| &*model.name),
        changes: report.changes.as_deref(),
        totals: totals::overall(report),
        families: totals::families(report),
        missing_by_use: usage::ranked(report.ops()).iter().map(|op| &*op.name).collect(),
        ops: ops.collect(),
    }
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string_pretty(self).map_err(|_| fmt::Error)?)
    }
}
