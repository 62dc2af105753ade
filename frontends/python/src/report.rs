//! The runtime's report, as the dictionaries from which `opwright/_report.py` makes its own.

use opwright::Report;
use pyo3::prelude::*;
use std::collections::BTreeMap;

#[derive(IntoPyObject)]
pub struct ReportFields {
    fallback_details: Vec<FallbackFields>,
    interpreted: usize,
    interpreted_seconds: f64,
    compiled: usize,
    compiled_seconds: f64,
    lines: Vec<LineFields>,
    compiles: usize,
    compile_seconds: f64,
    compile_details: Vec<CompileFields>,
}

#[derive(IntoPyObject)]
struct FallbackFields {
    op: String,
    reason: String,
    count: usize,
    seconds: f64,
    bytes: u64,
    sites: BTreeMap<String, usize>,
}

#[derive(IntoPyObject)]
struct LineFields {
    site: String,
    runs: usize,
    seconds: f64,
}

#[derive(IntoPyObject)]
struct CompileFields {
    ops: usize,
    cause: String,
    site: Option<String>,
    seconds: f64,
    from_disk: bool,
}

impl From<Report> for ReportFields {
    fn from(report: Report) -> Self {
        let fallbacks = report.fallbacks.into_iter().map(|(op, each)| FallbackFields {
            op,
            reason: each.reason,
            count: each.count,
            seconds: each.time.as_secs_f64(),
            bytes: each.bytes,
            sites: each.sites.iter().map(|(site, &count)| (site.to_string(), count)).collect(),
        });
        let lines = report.sites.iter().map(|(site, runs)| LineFields {
            site: site.to_string(),
            runs: runs.count,
            seconds: runs.time.as_secs_f64(),
        });
        let compiles = report.compile_log.into_iter().map(|each| CompileFields {
            ops: each.ops,
            cause: each.cause,
            site: each.site.as_deref().map(String::from),
            seconds: each.time.as_secs_f64(),
            from_disk: each.is_from_disk,
        });
        Self {
            fallback_details: fallbacks.collect(),
            interpreted: report.interpreted.count,
            interpreted_seconds: report.interpreted.time.as_secs_f64(),
            compiled: report.compiled.count,
            compiled_seconds: report.compiled.time.as_secs_f64(),
            lines: lines.collect(),
            compiles: report.compiles,
            compile_seconds: report.compile_time.as_secs_f64(),
            compile_details: compiles.collect(),
        }
    }
}
