//! Reading a baseline, and what counts as worse.

use crate::registries::{BASE, read, report};
use opwright_coverage::{Call, CoverageReport, Format};

fn against(new: CoverageReport, old: &CoverageReport) -> CoverageReport {
    new.against(&read(old.render(Format::Json)).unwrap())
}

/// The entries that get worse when `from` is replaced with `to`.
fn worse(from: &str, to: &str) -> Vec<String> {
    assert!(BASE.contains(from));
    let report = against(report(&BASE.replace(from, to)), &report(BASE));
    let is_entry = |name: &&str| report.ops().any(|op| op.name == *name && op.entry.is_some());
    report.regressions().filter(is_entry).map(|name| name.replace("aten::", "")).collect()
}

#[test]
fn an_op_is_worse_if_fewer_calls_stay_on_xla() {
    assert_eq!(worse("lower: sin(self)", "host: {reason: No.}"), ["cos", "sin", "tan"]);
    assert_eq!(
        worse("if self.rank() == 0 { erf(self) } else { sin(self) }", "erf(self)"),
        ["erfc"]
    );
    assert_eq!(worse("[float]", "[f32, bf16]"), ["sin"]);
    assert_eq!(worse("[float]", "[float, complex]"), [""; 0]);
    assert_eq!(worse("decompose: sin(self)", "kind: pointwise\n  lower: cos(self)"), [""; 0]);
    assert_eq!(worse("host: {reason: Only PyTorch has it.}", "lower: self"), [""; 0]);
}

#[test]
fn every_kind_of_change_is_shown() {
    let old = r#"{"format_version": 1, "ops": [
        {"name": "aten::sin", "status": "decomposed", "dtypes": ["float", "c64"]},
        {"name": "aten::cos", "status": "host", "needs_python": true},
        {"name": "aten::erf", "status": "host"},
        {"name": "aten::erfc", "status": "lowered"},
        {"name": "aten::exp", "status": "lowered"},
        {"name": "aten::tan", "status": "lowered"},
        {"name": "aten::cudnn_convolution", "status": "missing"},
        {"name": "gone::op", "status": "host"},
        {"name": "gone::never", "status": "missing"}
    ]}"#;
    insta::assert_snapshot!(report(BASE).against(&read(old).unwrap()).render(Format::Text));
}

#[test]
fn a_model_is_worse_if_it_starts_to_call_an_op_that_leaves_xla() {
    let registry = report(BASE);
    let model = |ops: &[&str]| {
        registry.clone().for_model("net", ops.iter().map(|op| Call::new(format!("aten::{op}"))))
    };
    let changed = against(model(&["cos", "erf", "erfc", "exp"]), &model(&["sin", "erf"]));
    assert_eq!(changed.regressions().collect::<Vec<_>>(), ["aten::erfc", "aten::exp"]);

    // Only the ops that both list are compared between a model and a registry.
    for report in [against(model(&["erf"]), &registry), against(registry.clone(), &model(&["erf"]))]
    {
        assert!(report.render(Format::Text).ends_with("No op changed.\n"));
    }
}

#[test]
fn a_baseline_is_read_as_editors_and_shells_save_it() {
    let report = report(BASE).for_model("réseau", [Call::new("aten::erf")]);
    let json = report.render(Format::Json).replace('\n', "\r\n");
    let marked = format!("\u{feff}{json}");
    let saved = [
        json.clone().into_bytes(),
        marked.clone().into_bytes(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        json.chars().map(|latin_1| latin_1 as u8).collect(),
    ];
    for bytes in saved {
        let text = report.clone().against(&read(bytes).unwrap()).render(Format::Text);
        assert!(text.ends_with("No op changed.\n"), "{text}");
    }
}

#[test]
fn what_is_no_baseline_is_refused_with_the_cause() {
    let twice = r#"{"format_version": 1, "ops": [{"name": "a", "status": "host"}, {"name": "a", "status": "view"}]}"#;
    let cases = [
        ("", "the file is empty"),
        ("# Coverage", "not a coverage report in JSON"),
        ("{}", "missing field `format_version`"),
        (r#"{"format_version": 1, "ops": [{"name": "a"#, "cut short"),
        (r#"{"format_version": 1, "ops": [{"name": "a"}]}"#, "missing field `status`"),
        (
            r#"{"ops": {"laid": "out anew"}, "format_version": 2}"#,
            "format 2, which is newer than the format 1",
        ),
        (twice, "\"a\" is listed twice"),
    ];
    for (text, cause) in cases {
        let message = read(text).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}

/// The first release wrote this file, which is cut to an op of each status. It is never refreshed.
#[test]
fn the_first_releases_report_opens_whole() {
    let baseline = read(include_str!("frozen.json")).unwrap();
    let each = baseline
        .ops
        .iter()
        .map(|op| format!("{} {} {} {}", op.name, op.status, op.needs_python, op.dtypes.join("+")));
    let expected = [
        "aten::_linalg_eigvals host true f32+f64+c64+c128",
        "aten::_nnpack_available excluded false ",
        "aten::_print missing false ",
        "aten::_standard_gamma lowered false f32+f64",
        "aten::ger decomposed false ",
        "aten::linalg_lstsq partial true f32+f64+c64+c128",
        "aten::numpy_T view false ",
        "aten::sym_numel read false ",
    ];
    assert_eq!(each.collect::<Vec<_>>(), expected);
}

#[test]
fn a_key_that_is_not_compared_can_hold_anything() {
    let op =
        r#"{"name": "aten::sin", "status": "host", "storage": "new", "entry": [1], "next": 2}"#;
    let baseline = read(format!(r#"{{"format_version": 1, "pytorch": 3, "ops": [{op}]}}"#));
    assert_eq!(baseline.unwrap().ops[0].name, "aten::sin");
}
