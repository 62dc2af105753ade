//! The report as one HTML page. Its script builds it from JSON, and only ever inserts text nodes.

use crate::code::Modules;
use crate::{CoverageReport, json, usage};
use serde_json::json;
use std::collections::BTreeMap;

pub(crate) fn render(report: &CoverageReport) -> String {
    let modules = Modules::index(&report.code);
    // A model can call a derived form, and not the op whose entry serves it.
    let owners: BTreeMap<_, _> =
        report.ops().map(|op| report.owner(op)).map(|op| (&op.name, op)).collect();
    let entries = owners.into_iter().filter_map(|(name, op)| {
        let entry = op.entry.as_ref()?;
        let (yaml, signature, rules) = (&entry.yaml, &entry.signature, &entry.rules);
        let rust = modules.get(name);
        Some((name, json!({"yaml": yaml, "signature": signature, "rules": rules, "rust": rust})))
    });
    let data = json!({
        "report": json::report(report),
        "entries": entries.collect::<BTreeMap<_, _>>(),
        "verdict": report.model.as_ref().map(|model| model.verdict()),
        "usage": usage::MEANING,
    });
    format!(
        include_str!("page.html"),
        style = include_str!("page.css"),
        script = include_str!("page.js"),
        // With no `<`, nothing in it can end the element that holds it.
        data = data.to_string().replace('<', "\\u003c"),
    )
}
