//! Status and storage, within one registry and across several.

use crate::registries::{BASE, compile, report};
use opwright_coverage::{CoverageReport, OpCoverage, Status, Storage};

fn op<'a>(report: &'a CoverageReport, name: &str) -> &'a OpCoverage {
    report.ops().find(|op| op.name == format!("aten::{name}")).unwrap()
}

#[test]
fn storage_is_the_most_that_any_callee_assumes() {
    let report = report(BASE);
    let storages = ["sin_", "cos", "alias", "tan", "erf", "erfc.out", "exp"]
        .map(|name| op(&report, name).storage);
    let [none, geometry, host] = [Storage::None, Storage::Geometry, Storage::HostMemory].map(Some);
    assert_eq!(storages, [none, none, geometry, geometry, host, host, None]);
}

#[test]
fn a_later_registry_changes_the_status_of_what_calls_its_ops() {
    let family = "- {op: sin, kind: pointwise, host: {reason: Mine is better.}, samples: ['f32[2]']}\n\
                  - {op: erf, kind: pointwise, lower: self, samples: ['f32[2]']}";
    let (coverage, rust) = compile("mine.yaml", family);
    let report = report(BASE).with(coverage, rust);

    let tan = op(&report, "tan_");
    assert_eq!(
        (tan.status, tan.storage, tan.needs_python),
        (Status::Host, Some(Storage::HostMemory), true)
    );
    assert_eq!(tan.chain, ["aten::tan", "aten::cos", "aten::sin"]);
    assert_eq!(tan.reason.as_deref(), Some("Mine is better."));
    assert_eq!(op(&report, "erfc").chain, ["aten::sin"]);
    assert_eq!((op(&report, "erf").status, &op(&report, "erf").reason), (Status::Lowered, &None));
    assert_eq!(op(&report, "alias").status, Status::View);
    assert!(report.explain("sin", false).unwrap().contains("/// ops/mine.yaml:1:"));
}

#[test]
fn a_cycle_between_registries_is_no_way_to_run() {
    let family = "- {op: sin, decompose: cos(self), samples: ['f32[2]']}\n\
                  - {op: cos, kind: pointwise, lower: cos(self), samples: ['f32[2]']}";
    let (mut coverage, rust) = compile("mine.yaml", family);
    coverage.ops.retain(|name, _| name == "aten::sin");
    let report = report(BASE).with(coverage, rust);
    for name in ["sin", "cos", "tan"] {
        assert_eq!(op(&report, name).status, Status::Missing);
        assert!(op(&report, name).reason.as_ref().unwrap().contains("go round"));
    }
}
